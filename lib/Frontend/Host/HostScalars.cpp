#include "Frontend/Host/HostScalars.h"

#include "Frontend/Host/HostArithmetic.h"
#include "Frontend/Host/HostInterpreter.h"
#include "clang/AST/RecordLayout.h"

namespace kopt::host {

using clang::QualType;
using Op = Expr::Op;

Expr bytesOf(QualType type, const clang::ASTContext &context) {
  if (type->isVoidType())
    return 1;
  if (type->isDependentType() || type->isIncompleteType() ||
      !type->isConstantSizeType() || type->isFunctionType())
    return {};
  return context.getTypeSizeInChars(type).getQuantity();
}

/// A pointer to a tracked array, or to some part of the heap whose offset is
/// not known, is a buffer too.
static Address addressOf(const Value &value, QualType pointee,
                         const clang::ASTContext &context) {
  if (value.kind != Value::Kind::Pointer || !value.place.isExact ||
      !value.targets().empty())
    return value.targets();
  StringRef path = StringRef(value.place.path).rtrim('/');
  auto [array, last] =
      path.contains('/') ? path.rsplit('/') : std::pair(StringRef(), path);
  int64_t index = 0;
  if (last.getAsInteger(10, index))
    array = path;
  return {{"&" + std::to_string(value.place.object) + "/" + array.str(),
           Expr::binary(Op::Multiply, index, bytesOf(pointee, context))}};
}

static Expr bitsOfReal(const Value &value, QualType type) {
  std::optional<double> real = realOf(value);
  if (real && type->isSpecificBuiltinType(clang::BuiltinType::Float))
    return llvm::bit_cast<int32_t>(static_cast<float>(*real));
  // A fraction does not say in which precision it was computed.
  bool isExact =
      real && (value.kind == Value::Kind::Real || value.denominator == 1 ||
               static_cast<float>(*real) == *real);
  return isExact && type->isSpecificBuiltinType(clang::BuiltinType::Double)
             ? Expr(llvm::bit_cast<int64_t>(*real))
             : Expr();
}

static Expr bitsOfInteger(const Expr &number, QualType type, int64_t bytes) {
  if (type->isBooleanType())
    return Expr::binary(Op::NotEqual, number, 0);
  if (std::optional<int64_t> constant = number.constant())
    return llvm::SignExtend64(*constant, 8 * bytes);
  return bytes < 4 ? Expr() : number;
}

void addScalar(std::vector<Scalar> &scalars, const HostSlot &slot,
               const Value &value, QualType type,
               const clang::ASTContext &context) {
  Scalar scalar{{slot, bytesOf(type, context).constant().value_or(0)}};
  if (scalar.value.bytes < 1 || scalar.value.bytes > 8 ||
      type.isVolatileQualified())
    return;
  if (type->isPointerType()) {
    scalar.value.isPointer = true;
    scalar.address = addressOf(value, type->getPointeeType(), context);
  } else if (type->isRealFloatingType()) {
    scalar.value.value = bitsOfReal(value, type);
  } else if (type->isIntegralOrEnumerationType()) {
    scalar.value.value =
        bitsOfInteger(value.signedBits(), type, scalar.value.bytes);
    scalar.mayHaveTopBit = scalar.value.bytes == 4 &&
                           !type->isSignedIntegerOrEnumerationType() &&
                           !scalar.value.value.constant();
  }
  if (!scalar.address.empty() || scalar.value.value.isKnown())
    scalars.push_back(std::move(scalar));
}

namespace {

class ScalarReader {
public:
  ScalarReader(std::vector<Scalar> &scalars, const HostSlot &slot,
               const State &state, const clang::ASTContext &context)
      : scalars(scalars), slot(slot), state(state), context(context) {}

  void read(const Place &place, QualType type, int64_t offsetBytes) {
    if (++visits > mostVisits)
      return;
    if (const auto *array = context.getAsConstantArrayType(type)) {
      int64_t step =
          bytesOf(array->getElementType(), context).constant().value_or(0);
      for (int64_t index = 0;
           index < std::min(array->getSExtSize(), mostElements); ++index)
        read(place.at(Twine(index)), array->getElementType(),
             offsetBytes + index * step);
    } else if (const clang::RecordDecl *record = type->getAsRecordDecl()) {
      if (record->isCompleteDefinition() && !record->isInvalidDecl() &&
          !record->isUnion() && !record->isDependentType())
        readRecord(place, *record, offsetBytes);
    } else {
      addScalar(scalars, {slot.parameter, slot.variable, offsetBytes},
                Memory::read(state, place), type, context);
    }
  }

private:
  void readRecord(const Place &place, const clang::RecordDecl &record,
                  int64_t offsetBytes) {
    const clang::ASTRecordLayout &layout = context.getASTRecordLayout(&record);
    const auto *derived = llvm::dyn_cast<clang::CXXRecordDecl>(&record);
    if (derived)
      for (const clang::CXXBaseSpecifier &base : derived->bases())
        if (!base.isVirtual())
          read(basePart(place, base.getType()), base.getType(),
               offsetBytes +
                   layout
                       .getBaseClassOffset(base.getType()->getAsCXXRecordDecl())
                       .getQuantity());
    for (const clang::FieldDecl *field : record.fields()) {
      unsigned index = field->getFieldIndex();
      // A closure holds its captures by position.
      std::string name = derived && derived->isLambda() ? std::to_string(index)
                         : field->getIdentifier() ? field->getName().str()
                                                  : "_" + std::to_string(index);
      if (!field->isBitField() && !field->isMutable())
        read(place.at(name), field->getType(),
             offsetBytes +
                 static_cast<int64_t>(layout.getFieldOffset(index) / CHAR_BIT));
    }
  }

  static constexpr int64_t mostElements = 64, mostVisits = 512;

  std::vector<Scalar> &scalars;
  const HostSlot &slot;
  const State &state;
  const clang::ASTContext &context;
  int64_t visits = 0;
};

} // namespace

void addScalarsAt(std::vector<Scalar> &scalars, const HostSlot &slot,
                  const State &state, const Place &place, QualType type,
                  const clang::ASTContext &context) {
  ScalarReader(scalars, slot, state, context)
      .read(place, type, slot.offsetBytes.value_or(0));
}

HostValue withTarget(const Scalar &scalar, const Target &target) {
  HostValue value = scalar.value;
  value.buffer = target.buffer;
  value.value = target.offsetBytes;
  return value;
}

} // namespace kopt::host
