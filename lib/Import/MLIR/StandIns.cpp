#include "Import/MLIR/StandIns.h"

#include "kernel-opt/Semantics/Primitive.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace kopt {

static std::string nameOf(size_t number) {
  return "kopt.stand_in." + std::to_string(number);
}

mlir::ValueRange StandIns::call(mlir::ImplicitLocOpBuilder &builder,
                                StandIn kind, mlir::TypeRange results,
                                mlir::ValueRange operands,
                                mlir::Attribute identity) {
  mlir::FunctionType type =
      builder.getFunctionType(operands.getTypes(), results);
  std::tuple<StandIn, mlir::Type, mlir::Attribute> key{kind, type, identity};
  size_t number = llvm::find(declared, key) - declared.begin();
  if (number == declared.size()) {
    declared.push_back(key);
    auto declarer = mlir::OpBuilder::atBlockBegin(module.getBody());
    mlir::func::FuncOp::create(declarer, declarer.getUnknownLoc(),
                               nameOf(number), type)
        .setPrivate();
  }
  return mlir::func::CallOp::create(builder, nameOf(number), results, operands)
      .getResults();
}

/// A value of `type`, each of whose scalars is made from what `next` gives.
static llvm::Value *assemble(llvm::IRBuilderBase &builder, llvm::Type *type,
                             llvm::function_ref<llvm::Value *()> next) {
  llvm::Value *whole = llvm::PoisonValue::get(type);
  if (auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    for (unsigned index = 0; index < vector->getNumElements(); ++index)
      whole = builder.CreateInsertElement(
          whole, assemble(builder, vector->getElementType(), next), index);
    return whole;
  }
  if (type->isAggregateType()) {
    for (unsigned index = 0;
         llvm::Type *part = llvm::ExtractValueInst::getIndexedType(type, index);
         ++index)
      whole = builder.CreateInsertValue(whole, assemble(builder, part, next),
                                        index);
    return whole;
  }
  return builder.CreateBitOrPointerCast(
      builder.CreateSExtOrTrunc(
          next(), builder.getIntNTy(
                      type->isPointerTy() ? 64 : type->getScalarSizeInBits())),
      type);
}

static bool fitsInWord(const llvm::Value *value) {
  llvm::Type *type = value->getType();
  return (type->isIntegerTy() || type->isFloatingPointTy()) &&
         type->getScalarSizeInBits() <= 64;
}

static void expandCall(llvm::CallInst &call, StandIn kind, size_t number) {
  llvm::IRBuilder<> builder(&call);
  SmallVector<llvm::Value *> operands(call.args());
  for (llvm::Value *operand : operands)
    builder.CreateIntrinsic(llvm::Intrinsic::fake_use, ArrayRef(operand));
  if (kind == StandIn::NeedsWarp || kind == StandIn::NeedsBlock)
    emitPrimitive(
        builder, Primitive::Ballot,
        {builder.getInt64(kind == StandIn::NeedsWarp ? IsWarpUniform
                                                     : NeedsWholeBlock),
         builder.getInt64(-1), builder.getInt64(0)});
  // The identities of PTX's unknown functions are hashes, and are positive.
  operands.insert(operands.begin(), builder.getInt64(~number));
  auto next = [&] {
    if (kind == StandIn::GroupValue)
      return emitPrimitive(builder, Primitive::GroupValue, operands[1]);
    bool isFunction = kind == StandIn::Function && fitsInWord(&call) &&
                      llvm::all_of(operands, fitsInWord);
    return isFunction ? emitPrimitive(builder, Primitive::Opaque, operands)
                      : emitPrimitive(builder, Primitive::Varying, {});
  };
  if (!call.getType()->isVoidTy())
    call.replaceAllUsesWith(assemble(builder, call.getType(), next));
  call.eraseFromParent();
}

void StandIns::expand(llvm::Module &translated) const {
  for (auto [number, key] : llvm::enumerate(declared))
    if (llvm::Function *function = translated.getFunction(nameOf(number)))
      for (llvm::User *user : llvm::make_early_inc_range(function->users()))
        expandCall(*llvm::cast<llvm::CallInst>(user), std::get<StandIn>(key),
                   number);
}

} // namespace kopt
