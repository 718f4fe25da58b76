// The abstract values and memory of the host interpreter.
//
// Memory is a set of objects (variables and temporaries). A state maps parts of
// them to values. An integer that is not known gets a symbol named after its
// variable, so that later uses of it stay related:
//
//   int n = atoi(argv[1]);      // n: the symbol `n`
//   dim3 grid((n + 255) / 256); // grid.x: `(n + 255) / 256`
//   scanf("%d", &n);            // n: the new symbol `n'2`
//
// A symbol never changes its meaning. Whenever a place may have been
// overwritten, it is "forgotten", which gives it a new symbol.
//
// A symbol is either an input, which comes from outside the program, or lost:
// the source fixes its value in a way that was not followed. The verifier may
// make assumptions about an input only.
//
// Pointers to buffers (HostPointers.h) are kept for longer: only a write that
// is seen, or a call that is given their place, forgets them. They say which
// arguments overlap, and an overlap must not vanish because some unrelated call
// lies between. For the same reason they are also tracked on the heap.
#pragma once

#include "Frontend/Host/DeviceState.h"
#include "Frontend/Host/HostPointers.h"
#include "llvm/ADT/StringMap.h"

#include <set>

namespace clang {
class FunctionDecl;
} // namespace clang

namespace kopt::host {

/// An object, or a field or element of one.
struct Place {
  /// 0 for the heap, and for memory that is not tracked.
  unsigned object = 0;
  /// The fields and indices that lead to it, each followed by a slash:
  /// "gridDim/x/". Empty for the whole object. On the heap it starts with
  /// where the pointer leads: "*field/values/".
  std::string path;
  /// False if it is only known to lie somewhere under `path`.
  bool isExact = true;
  /// The pointer that leads to it, or with `isPart` to a struct around it.
  std::shared_ptr<const Address> address;
  bool isPart = false;
  /// If it is an element of the array at `path` and is not exact, its index.
  Expr index;
  /// With `isPart`, how far it lies beyond `address`, if that is known.
  Expr offsetBytes;

  /// The field or element of this place that `step` names.
  Place at(const Twine &step) const {
    return {object, isExact ? (path + step + "/").str() : path, isExact,
            address, /*isPart=*/true};
  }
  bool isHeap() const { return !object && path.starts_with('*'); }
  bool isWholePointee() const { return address && !isPart; }
  auto operator<=>(const Place &other) const {
    return std::tie(object, path, isExact) <=>
           std::tie(other.object, other.path, other.isExact);
  }
  bool operator==(const Place &other) const { return (*this <=> other) == 0; }
};

struct Value {
  enum class Kind {
    Unknown,
    Number,
    /// The address of a tracked place.
    Pointer,
    Function,
    /// Unknown but fixed, and called `name`. Stored in an aggregate, it also
    /// stands for each field that has no value of its own, as "name.field".
    Named,
    /// Zero-initialised. It covers the fields of an aggregate as Named does.
    Zero,
    /// A pointer to `address`, such as a device buffer. It has a name unless it
    /// is a choice. Equal names mean equal pointers.
    Handle,
    /// A floating-point constant that is no whole number.
    Real,
    /// An unsigned constant of 2^63 or more, whose bits are in `numerator`. It
    /// can be converted and passed on, but not computed with.
    Wide,
  };

  Value() = default;
  Value(const Expr &number, const Expr &denominator = 1)
      : kind(number.isKnown() && denominator.isKnown() ? Kind::Number
                                                       : Kind::Unknown),
        numerator(number), denominator(denominator) {}
  /// Unknown if `place` is not tracked.
  static Value pointerTo(const Place &place);
  static Value of(const clang::FunctionDecl *function);
  static Value zero();
  static Value input();
  /// Unknown if `address` is empty, and the number 0 if it is null.
  static Value handle(Address address);
  static Value ofReal(double real);
  static Value ofUnsigned(uint64_t number);

  /// Unknown unless it is a whole number.
  Expr integer() const;
  /// The same, but a Wide constant gives the signed value of its bits.
  Expr signedBits() const { return kind == Kind::Wide ? numerator : integer(); }
  /// Untracked unless it is a known pointer.
  Place pointee() const;
  /// Where it leads if it is a pointer to a buffer, or null. The caller knows
  /// that it has a pointer's type.
  Address targets() const;
  bool operator==(const Value &) const = default;

  Kind kind = Kind::Unknown;
  /// Floating-point values are kept as fractions, for `ceil(n / 256.0)`.
  Expr numerator, denominator;
  Place place;
  const clang::FunctionDecl *function = nullptr;
  std::string name;
  Address address;
  double real = 0;
  /// It is Unknown because it comes from outside the program.
  bool isInput = false;
};

/// What holds at one point of the program.
struct State {
  bool isReachable = true;
  std::map<Place, Value> memory;
  /// The path condition: what is true on every path to this point.
  std::vector<Expr> facts;
  /// Whether some path to this point has branched on a value that may be a
  /// property of the GPU, such as its shared memory size.
  bool dependsOnDevice = false;
  /// The objects whose address has escaped, so that code which the interpreter
  /// does not enter could change them.
  std::set<unsigned> escaped;
  /// The last work given to the device; null if that is not known.
  std::shared_ptr<const PreviousLaunch> lastLaunch;
  DeviceState device;

  /// Adds `condition` to the path condition. A false constant makes the state
  /// unreachable, and an unknown condition adds nothing.
  void assume(const Expr &condition);
  /// `value` with the symbols and comparisons that `facts` decide filled in.
  Expr simplify(const Expr &value) const;
};

/// What an array decays to.
inline Place firstElementOf(const Place &array) {
  if (array.isWholePointee())
    return array;
  Place first = array.at("0");
  first.offsetBytes = array.offsetBytes;
  return first;
}

/// The result of adding `offset` to a pointer to `place`. It is inexact unless
/// `place` is an array's element and `offset` is a constant.
Place advance(Place place, const Expr &offset);

/// Reads and writes states. It holds what all the states of one run share: the
/// list of objects, and the symbols that have been given out.
class Memory {
public:
  /// How often each name has been used for a symbol.
  using NameCounts = llvm::StringMap<unsigned>;

  /// A new object. If `name` is empty it gets no symbols, and is simply unknown
  /// once forgotten. A constant object survives forgetEscaped and forgetAll.
  Place allocate(StringRef name, bool isConstant = false);

  static Value read(const State &state, const Place &place);
  /// The pointer in an element of an array, whose index is not constant.
  static Value readPointerElement(const State &state, const Place &element);
  /// A write to an inexact place forgets all that it may reach, and one to
  /// untracked memory forgets every escaped object.
  void write(State &state, const Place &place, const Value &value);
  /// Copies a whole aggregate.
  void copy(State &state, const Place &to, const Place &from);

  /// Gives `place` a new symbol, since anything may now be there.
  void forget(State &state, const Place &place, bool isInput = false);
  /// As `write` and `forget`, for a place that is known to overlap no other.
  void replace(State &state, const Place &place, const Value &value) const;
  void rename(State &state, const Place &place, bool isInput = false);
  /// As `forget`, but the pointers to buffers that `other` has too are kept.
  void forgetAllButPointers(State &state, const Place &place,
                            const State &other);
  /// As `forgetAllButPointers`, for an object that probably stays as it is. Its
  /// constants become the likely values of its new symbols.
  void doubt(State &state, unsigned object);
  void forgetEscaped(State &state);
  void forgetAll(State &state);
  /// Drops the objects from `first` on, whose scope has ended.
  void release(State &state, unsigned first) const;
  unsigned nextObject() const { return objects.size(); }

  /// What holds after either state. `condition`, if known, is true exactly on
  /// the paths of `one`, and lets an integer that differs become `condition ? a
  /// : b`. Pointers to buffers always become a choice. Anything else that
  /// differs is forgotten.
  State join(State one, State other, const Expr &condition = {});
  /// The places of `before` that `after` gives another value.
  std::vector<Place> changes(const State &before, const State &after) const;

  /// Whether the symbol at `place` was made for its object, and not copied
  /// there.
  bool hasOwnName(const State &state, const Place &place) const;
  bool isLost(StringRef symbol) const;
  /// The constant that `symbol` probably is, or unknown.
  Expr likelyValueOf(StringRef symbol) const;

  /// Numbers on the heap are not tracked. But if all the stores to `place` that
  /// were seen give one constant, that is the likely value of a load.
  void noteHeapStore(const Place &place, const Value &value);
  /// A new name if `place` or one of its fields holds only constants, and else
  /// Unknown.
  Value loadHeapNumber(const Place &place);

  /// A symbol that has not been used, such as `name'2`.
  std::string freshName(StringRef name);
  /// Whether `text` has a symbol that was made after `older` was saved.
  bool isNewer(StringRef text, const NameCounts &older) const;
  /// Keeps new symbols distinct from `symbol`, which comes from another file.
  void reserveName(StringRef symbol);
  /// Takes back the last symbol made from `name`, which nothing may have read.
  void releaseName(StringRef name) { --nameCounts[name]; }
  /// These let a dry run give back the symbols that it has used.
  NameCounts saveNames() const { return nameCounts; }
  void restoreNames(NameCounts saved) { nameCounts = std::move(saved); }

private:
  struct Object {
    std::string name;
    bool isConstant = false;
  };

  /// What is known of the symbols that are made from one new name.
  struct Origin {
    bool isLost = false;
    /// By the symbol's suffix, such as ".x". Each also covers the fields under
    /// it, and is unknown if it has no likely value.
    std::map<std::string, Expr> likely;
  };

  Value freshValue(const Place &place, bool isInput = false);
  /// Whether all the numbers at `place` are inputs.
  bool holdsInputs(const State &state, const Place &place) const;

  /// Entry 0 stands for untracked memory.
  std::vector<Object> objects{1};
  NameCounts nameCounts;
  llvm::StringMap<Origin> origins;
  /// By path: the constant that is stored there, a symbol if there are several,
  /// and unknown if something else is stored too.
  std::map<std::string, Expr> heapNumbers;
};

} // namespace kopt::host
