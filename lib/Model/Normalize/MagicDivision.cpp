// Recognises a division by multiplication, whose constants the host works out.
//
//   q = (__umulhi(n, d.magic) + n) >> d.shift;
//   r = n - q * d.value;
//
// Only the right constants make this a division, and the loop that finds them
// is beyond the host interpreter. So it is rewritten as `n / d.value`, and a
// proof lists that the constants are right.
#include "Model/Normalize/Steps.h"

#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"

namespace kopt {

using namespace llvm;
using namespace PatternMatch;

/// A parameter, and the offset of a member in it.
using Member = std::pair<Argument *, int64_t>;

static Value *withoutCasts(Value *value) {
  while (isa<ZExtInst, SExtInst, TruncInst>(value) &&
         value->getType()->getIntegerBitWidth() >= 32 &&
         cast<CastInst>(value)->getSrcTy()->getIntegerBitWidth() >= 32)
    value = cast<CastInst>(value)->getOperand(0);
  return value;
}

/// Nothing unless `value` is a 32-bit integer that the launch passes.
static std::optional<Member> memberOf(Value *value) {
  value = withoutCasts(value);
  if (!value->getType()->isIntegerTy(32))
    return std::nullopt;
  if (auto *parameter = dyn_cast<Argument>(value))
    return Member(parameter, 0);
  auto *load = dyn_cast<LoadInst>(value);
  int64_t offset = 0;
  auto *parameter = dyn_cast_or_null<Argument>(
      load ? GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset,
                                              load->getDataLayout())
           : nullptr);
  return parameter && parameter->hasByValAttr()
             ? std::optional(Member(parameter, offset))
             : std::nullopt;
}

/// Whether two numbers are in different structs, and so of different divisors.
static bool areUnrelated(Member a, Member b) {
  constexpr int64_t dividerBytes = 16;
  return a.first->hasByValAttr() && b.first->hasByValAttr() &&
         (a.first != b.first || std::abs(a.second - b.second) >= dividerBytes);
}

static Value *readMember(IRBuilder<> &builder, Member member) {
  auto [parameter, offset] = member;
  if (!parameter->hasByValAttr())
    return parameter;
  return builder.CreateLoad(
      builder.getInt32Ty(),
      builder.CreatePtrAdd(parameter, builder.getInt64(offset)));
}

namespace {

struct Division {
  Instruction *quotient = nullptr;
  Value *dividend = nullptr;
  Member magic, shift;
  /// Of the two forms, this one has no other common use.
  bool addsDividend = false;
};

} // namespace

/// The two factors, if `value` is the upper half of their product.
static std::optional<std::pair<Value *, Value *>> matchHighHalf(Value *value) {
  Value *a = nullptr, *b = nullptr;
  if (match(value,
            m_CombineOr(
                m_Intrinsic<Intrinsic::nvvm_mulhi_ui>(m_Value(a), m_Value(b)),
                m_Trunc(m_LShr(m_Mul(m_ZExt(m_Value(a)), m_ZExt(m_Value(b))),
                               m_SpecificInt(32))))) &&
      a->getType()->isIntegerTy(32) && b->getType()->isIntegerTy(32))
    return std::pair(a, b);
  return std::nullopt;
}

static std::optional<Division> matchDivision(Instruction &shift) {
  if (shift.getOpcode() != Instruction::LShr ||
      !shift.getType()->isIntegerTy(32))
    return std::nullopt;
  std::optional<Member> amount = memberOf(shift.getOperand(1));
  Value *high = shift.getOperand(0), *added = nullptr;
  if (match(high, m_Add(m_Value(high), m_Value(added))) && !matchHighHalf(high))
    std::swap(high, added);
  auto factors = matchHighHalf(high);
  if (!amount || !factors)
    return std::nullopt;
  for (auto [dividend, magic] :
       {*factors, std::pair(factors->second, factors->first)})
    if (std::optional<Member> member = memberOf(magic);
        member && (!added || added == dividend))
      return Division{&shift, dividend, *member, *amount, added != nullptr};
  return std::nullopt;
}

/// The `d` of `n - q * d`, where the kernel takes the remainder too.
static std::optional<Member> findDivisor(const Division &division) {
  SmallSetVector<Value *, 8> copies;
  copies.insert(division.quotient);
  for (size_t next = 0; next < copies.size(); ++next)
    for (User *user : copies[next]->users()) {
      Value *divisor = nullptr;
      if (isa<CastInst, PHINode, SelectInst>(user))
        copies.insert(user);
      else if (match(user, m_c_Mul(m_Specific(copies[next]), m_Value(divisor))))
        for (User *difference : user->users())
          if (Value *whole = nullptr;
              match(difference, m_Sub(m_Value(whole), m_Specific(user))) &&
              withoutCasts(whole) == withoutCasts(division.dividend))
            return memberOf(divisor);
    }
  return std::nullopt;
}

void recognizeMagicDivisions(Function &kernel) {
  SmallVector<Division> divisions;
  DenseMap<std::pair<Member, Member>, Member> divisors;
  for (Instruction &instruction : instructions(kernel))
    if (std::optional<Division> division = matchDivision(instruction)) {
      std::optional<Member> divisor = findDivisor(*division);
      if (areUnrelated(division->magic, division->shift) ||
          (divisor && areUnrelated(division->magic, *divisor)))
        continue;
      // No pair of numbers divides in both forms.
      if (any_of(divisions, [&](const Division &other) {
            return other.magic == division->magic &&
                   other.addsDividend != division->addsDividend;
          }))
        return;
      divisions.push_back(*division);
      if (divisor)
        divisors.try_emplace({division->magic, division->shift}, *divisor);
    }
  // A quotient may be the dividend of the next division.
  for (const Division &division : reverse(divisions)) {
    auto known = divisors.find({division.magic, division.shift});
    if (known == divisors.end() && !division.addsDividend)
      continue;
    IRBuilder<> builder(division.quotient);
    // With no remainder to name it, the divisor is just some positive number.
    Value *divisor =
        known != divisors.end()
            ? readMember(builder, known->second)
            : builder.CreateTrunc(
                  builder.CreateAnd(
                      emitPrimitive(builder, Primitive::Opaque,
                                    {builder.getInt64(1),
                                     readMember(builder, division.magic),
                                     readMember(builder, division.shift)}),
                      INT32_MAX),
                  builder.getInt32Ty());
    division.quotient->replaceAllUsesWith(
        builder.CreateUDiv(division.dividend, divisor));
    noteAssumption(kernel, Assumption::MagicNumbersDivide);
  }
}

} // namespace kopt
