#include "Import/MLIR/Marks.h"

#include "Import/MLIR/MLIRKernel.h"
#include "llvm/Support/CrashRecoveryContext.h"

namespace kopt {

using namespace mlir;

static constexpr StringRef assumptionsMark = "kopt.assumptions",
                           obstacleMark = "kopt.obstacle";

char Obstacle::ID = 0;

static void addAssumptions(Operation *op, ArrayRef<Attribute> added) {
  llvm::SetVector<Attribute> all(added.begin(), added.end());
  if (auto known = op->getAttrOfType<ArrayAttr>(assumptionsMark))
    all.insert_range(known);
  op->setAttr(assumptionsMark,
              ArrayAttr::get(op->getContext(), all.getArrayRef()));
}

void markAssumption(Operation *kernel, Assumption assumption) {
  addAssumptions(kernel,
                 StringAttr::get(kernel->getContext(), spell(assumption)));
}

Strings assumptionsOf(Operation *kernel) {
  Strings texts;
  if (auto known = kernel->getAttrOfType<ArrayAttr>(assumptionsMark))
    for (Attribute each : known)
      if (auto text = dyn_cast<StringAttr>(each))
        texts.push_back(text.str());
  return texts;
}

void markObstacle(Operation *op, const Twine &reason) {
  op->setAttr(obstacleMark, StringAttr::get(op->getContext(), reason));
}

Error findMarkedObstacle(Operation *root) {
  Operation *found = nullptr;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!found && op->hasAttrOfType<StringAttr>(obstacleMark))
      found = op;
  });
  return found ? obstacleAt(
                     found,
                     found->getAttrOfType<StringAttr>(obstacleMark).getValue())
               : Error::success();
}

void inheritMarks(Operation *to, DictionaryAttr from) {
  if (Attribute origin = from.get(originMark))
    to->setAttr(originMark, origin);
  if (auto assumptions = from.getAs<ArrayAttr>(assumptionsMark))
    addAssumptions(to, assumptions.getValue());
}

Error obstacleAt(Operation *op, const Twine &reason) {
  return llvm::make_error<Obstacle>(
      Note{reason.str(), locationOf(op->getLoc())});
}

Note toNote(Error error) {
  Note note;
  llvm::handleAllErrors(
      std::move(error), [&](const Obstacle &known) { note = known.note; },
      [&](const llvm::ErrorInfoBase &other) {
        note.message = other.message();
      });
  return note;
}

Error guarded(MLIRContext *context, llvm::function_ref<LogicalResult()> work) {
  constexpr size_t longestCause = 160;
  std::optional<Note> cause;
  ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &diagnostic) {
    if (cause || diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    std::string text = diagnostic.str();
    StringRef line = StringRef(text).split('\n').first;
    cause = {line.consume_front("failed to legalize operation '")
                 ? "'" + line.split('\'').first.str() +
                       "' has no lowering to LLVM IR"
                 : line.take_front(longestCause).str(),
             locationOf(diagnostic.getLocation())};
  });
  bool isDone = false;
  if (!llvm::CrashRecoveryContext().RunSafely(
          [&] { isDone = succeeded(work()); }))
    return makeError("an upstream conversion crashed");
  if (isDone)
    return Error::success();
  return llvm::make_error<Obstacle>(
      cause.value_or(Note{"an upstream conversion failed"}));
}

} // namespace kopt
