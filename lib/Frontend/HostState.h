// The abstract values and memory of the host interpreter.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "llvm/ADT/StringMap.h"

#include <set>

namespace clang {
class FunctionDecl;
} // namespace clang

namespace kopt::host {

/// Part of an object. Each step of the path ends in a slash: "gridDim/x/".
struct Place {
  /// 0 for memory that is not tracked.
  unsigned object = 0;
  std::string path;
  /// False if it is only known to lie somewhere under `path`.
  bool isExact = true;

  Place at(const Twine &step) const {
    return isExact ? Place{object, (path + step + "/").str()} : *this;
  }
  auto operator<=>(const Place &) const = default;
};

struct Value {
  enum class Kind {
    Unknown,
    Number,
    Pointer,
    Function,
    /// Unknown but fixed, under `name`. Like Zero, it covers all parts of an
    /// aggregate that have no value of their own.
    Named,
    Zero,
    /// A pointer to memory that is not tracked, under `name`.
    Handle,
  };

  Value() = default;
  Value(const Expr &number, const Expr &denominator = 1)
      : kind(number.isKnown() && denominator.isKnown() ? Kind::Number
                                                       : Kind::Unknown),
        numerator(number), denominator(denominator) {}
  static Value pointerTo(const Place &place);
  static Value of(const clang::FunctionDecl *function);
  static Value zero();

  /// Unknown unless it is a whole number.
  Expr integer() const;
  /// Untracked unless it is a known pointer.
  Place pointee() const { return kind == Kind::Pointer ? place : Place(); }
  bool operator==(const Value &) const = default;

  Kind kind = Kind::Unknown;
  /// Floating-point values are kept as fractions, for `ceil(n / 256.0)`.
  Expr numerator, denominator;
  Place place;
  const clang::FunctionDecl *function = nullptr;
  std::string name;
};

/// What holds at one point of the program.
struct State {
  bool isReachable = true;
  std::map<Place, Value> memory;
  std::vector<Expr> facts;
  /// Whether the path so far has branched on what may be a fact about the
  /// device.
  bool dependsOnDevice = false;
  /// Objects that code we do not follow could change.
  std::set<unsigned> exposed;
  /// The last work given to the device; null if that is not known.
  std::shared_ptr<const PreviousLaunch> lastLaunch;
};

/// Operations on states, and the objects and symbol names that they share.
class Memory {
public:
  Place allocate(StringRef name, bool isConstant = false);

  Value read(const State &state, const Place &place) const;
  void write(State &state, const Place &place, const Value &value);
  /// Copies a whole aggregate.
  void copy(State &state, const Place &to, const Place &from);

  /// Gives `place` a new name, since anything may now be there.
  void forget(State &state, const Place &place);
  void forgetExposed(State &state);
  void forgetAll(State &state);
  /// Drops the objects from `first` on, whose scope has ended.
  void release(State &state, unsigned first) const;
  unsigned nextObject() const { return objects.size(); }

  /// What holds after either; `condition` says when it is `one`, if known.
  State join(State one, State other, const Expr &condition = {});
  /// The places of `before` that `after` gives another value.
  std::vector<Place> changes(const State &before, const State &after) const;

  /// How often each name has been given out.
  llvm::StringMap<unsigned> nameCounts;

private:
  struct Object {
    std::string name;
    bool isConstant = false;
  };

  void replace(State &state, const Place &place, const Value &value) const;
  Value freshValue(const Place &place);

  std::vector<Object> objects{1};
};

} // namespace kopt::host
