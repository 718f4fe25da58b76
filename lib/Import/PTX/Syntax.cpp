// PTX's types, names and constants.
#include "Import/PTX/Syntax.h"

#include "kernel-opt/Report/Report.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Symbolic/Expr.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace kopt::ptx {

std::optional<ScalarType> ScalarType::parse(StringRef name) {
  using enum Kind;
  if (unsigned bits = 0; !name.empty() &&
                         StringRef("bus").contains(name.front()) &&
                         !name.drop_front().getAsInteger(10, bits) &&
                         llvm::is_contained({8, 16, 32, 64, 128}, bits))
    return ScalarType{name.front() == 'b'   ? Bits
                      : name.front() == 'u' ? Unsigned
                                            : Signed,
                      bits};
  return llvm::StringSwitch<std::optional<ScalarType>>(name)
      .Case("pred", ScalarType{Predicate, 1})
      .Case("f32", ScalarType{Float, 32})
      .Case("f64", ScalarType{Float, 64})
      .Cases({"f16", "bf16"}, ScalarType{Other, 16})
      .Cases({"f16x2", "bf16x2", "tf32", "u16x2", "s16x2"},
             ScalarType{Other, 32})
      .Cases({"f32x2", "texref", "samplerref", "surfref"},
             ScalarType{Other, 64})
      .Default(std::nullopt);
}

std::optional<StateSpace> parseStateSpace(StringRef name) {
  using enum StateSpace;
  return llvm::StringSwitch<std::optional<StateSpace>>(name.split("::").first)
      .Case("reg", Register)
      .Case("param", Parameter)
      .Case("local", Local)
      .Case("shared", Shared)
      .Cases({"global", "tex"}, Global)
      .Case("const", Constant)
      .Default(std::nullopt);
}

std::string Module::describeError(StringRef where, const Twine &message) const {
  StringRef before = StringRef(text).take_front(where.data() - text.data());
  Location location{name, static_cast<int64_t>(before.count('\n') + 1),
                    static_cast<int64_t>(before.size() - before.rfind('\n'))};
  return (location.str() + ": " + message).str();
}

StringRef takeIdentifier(StringRef &text) {
  if (text.empty() || llvm::isDigit(text.front()))
    return text.take_front(0);
  StringRef name = text.take_while([](char letter) {
    return llvm::isAlnum(letter) || letter == '_' || letter == '$' ||
           letter == '%';
  });
  text = text.drop_front(name.size());
  return name;
}

/// "Floating-Point Constants" are converted to the type at which they are used.
static uint64_t bitsOfReal(double real, ScalarType type) {
  return type.bits == 64 ? llvm::bit_cast<uint64_t>(real)
                         : llvm::bit_cast<uint32_t>(static_cast<float>(real));
}

std::optional<uint64_t> evaluateConstant(StringRef text, ScalarType type) {
  text = text.trim();
  text.consume_front("+");
  StringRef digits = text.ltrim();
  bool isNegative = digits.consume_front("-");
  digits = digits.ltrim();
  uint64_t bits = 0;
  if (bool isSingle = digits.starts_with_insensitive("0f");
      isSingle || digits.starts_with_insensitive("0d")) {
    if (digits.size() != (isSingle ? 10 : 18) ||
        digits.drop_front(2).getAsInteger(16, bits))
      return std::nullopt;
    bits ^= uint64_t{isNegative} << (isSingle ? 31 : 63);
    if (isSingle == (type.bits != 64))
      return bits;
    return bitsOfReal(isSingle
                          ? llvm::bit_cast<float>(static_cast<uint32_t>(bits))
                          : llvm::bit_cast<double>(bits),
                      type);
  }
  if (!digits.rtrim('U').getAsInteger(0, bits)) {
    bits = isNegative ? -bits : bits;
    return type.isFloat()
               ? bitsOfReal(static_cast<double>(static_cast<int64_t>(bits)),
                            type)
               : bits;
  }
  if (double real = 0; !digits.empty() && !llvm::isAlpha(digits.front()) &&
                       !digits.getAsDouble(real))
    return bitsOfReal(isNegative ? -real : real, type);
  if (text.size() > mostExpressionBytes)
    return std::nullopt;
  std::optional<Expr> expression = llvm::expectedToOptional(Expr::parse(text));
  return expression ? expression->substitute({{"WARP_SZ", warpSize}}).constant()
                    : std::nullopt;
}

} // namespace kopt::ptx
