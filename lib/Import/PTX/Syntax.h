// A PTX module as it is written, by the PTX ISA manual's "Syntax" and
// "Directives". Instructions stay text until they are lifted. Every StringRef
// points into the module's own copy of the input.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "llvm/ADT/StringMap.h"

#include <map>
#include <memory>

namespace kopt::ptx {

/// A type such as `u32`, `bf16x2` or `pred`.
struct ScalarType {
  enum class Kind : uint8_t {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    /// `f32` or `f64`.
    Float,
    /// A narrow or packed format, which is held as its bits.
    Other,
  };
  Kind kind = Kind::Bits;
  unsigned bits = 32;

  /// `name` has no dot.
  static std::optional<ScalarType> parse(StringRef name);

  bool isSigned() const { return kind == Kind::Signed; }
  bool isFloat() const { return kind == Kind::Float; }
  bool isInteger() const { return kind <= Kind::Signed; }
};

enum class StateSpace : uint8_t {
  Register,
  Parameter,
  Local,
  Shared,
  Global,
  Constant,
};

/// `name` has no dot, and may be qualified, as `shared::cta` is.
std::optional<StateSpace> parseStateSpace(StringRef name);

struct Variable {
  StringRef name;
  StateSpace space = StateSpace::Register;
  ScalarType type;
  /// The length of a vector type.
  unsigned lanes = 1;
  /// The N of `%r<N>`, which declares `%r0` to `%r(N-1)`.
  std::optional<uint64_t> rangeSize;
  /// The product of an array's extents, which is 0 if one is left out.
  std::optional<uint64_t> elements;
  uint64_t alignment = 0;
  bool isExtern = false, isVisible = false;
  /// A kernel's parameter that has the attribute `.ptr`.
  bool isPointer = false;
  /// The text after the `=`.
  StringRef initializer;

  uint64_t bytes() const {
    return elements.value_or(1) * lanes * ((type.bits + 7) / 8);
  }
};

/// A place in a source file, which has the number of its `.file`.
struct SourcePosition {
  uint64_t file = 0, line = 0, column = 0;

  auto operator<=>(const SourcePosition &) const = default;
};

/// A `.loc` directive.
struct LineDirective {
  SourcePosition position;
  /// The label of an inlined function's name, and where it was called.
  StringRef functionLabel;
  std::optional<SourcePosition> inlinedAt;
  /// The comment that follows it, in which Triton lists the calls.
  StringRef comment;
};

struct Statement {
  enum class Kind : uint8_t { Instruction, Label, Declaration, Line };
  Kind kind = Kind::Instruction;
  /// The compiler's comments say that it comes from an `asm` statement.
  bool isFromInlineAsm = false;
  unsigned scope = 0;
  /// Its place in the PTX.
  unsigned line = 0, column = 0;
  /// The index of a declaration in `variables`, or of a `.loc` in `lines`.
  unsigned index = 0;
  /// An instruction without its semicolon, or a label without its colon.
  StringRef text;
};

struct Function {
  StringRef name;
  unsigned line = 0;
  bool isKernel = false, isDefined = false;
  std::vector<Variable> results, parameters;
  /// Directives such as `.maxntid`, without the dot, with their numbers.
  std::vector<std::pair<StringRef, SmallVector<uint64_t, 3>>> directives;

  std::vector<Statement> statements;
  std::vector<Variable> variables;
  std::vector<LineDirective> lines;
  /// For each `{ }` block, the one around it. The body is scope 0.
  std::vector<unsigned> outerScopes;
  /// The labels of each `.branchtargets` list, by the list's own label.
  llvm::StringMap<StringRef> branchTargets;
};

struct Module {
  /// The input's name, its text, and that text without its comments.
  std::string name, original, text;
  /// Such as "sm_90a".
  StringRef target;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  /// The name that each `.alias` declares, and the function that it names.
  std::vector<std::pair<StringRef, StringRef>> aliases;
  std::map<uint64_t, std::string> files;
  /// The strings of `.debug_str`, by their labels.
  llvm::StringMap<std::string> debugStrings;

  /// "NAME:LINE:COLUMN: message", for the start of `where`, which lies in
  /// `text`.
  std::string describeError(StringRef where, const Twine &message) const;
};

Expected<std::unique_ptr<Module>> parseModule(StringRef name, StringRef text);

/// Takes a name, such as `%r1` or `$L__BB0_2`, off the front of `text`.
StringRef takeIdentifier(StringRef &text);

/// The bits of a literal or a constant expression, as a value of `type`.
std::optional<uint64_t> evaluateConstant(StringRef text, ScalarType type);

} // namespace kopt::ptx
