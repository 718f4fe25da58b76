// A fixture for tests that need a SyncModel: it parses LLVM IR, normalises the
// function `@k`, and lifts it for one launch.
//
//   LiftedKernel kernel(R"(
//     define ptx_kernel void @k(ptr %out) {
//       store i32 0, ptr %out
//       ret void
//     })");
//   EXPECT_EQ(kernel->events.size(), 1u);
//
// Equal terms are one object, so a test builds the term that it expects and
// compares the two.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

#include <ostream>

namespace kopt {

/// Lets GoogleTest show a term.
inline std::ostream &operator<<(std::ostream &stream, Term term) {
  return stream << term.str();
}

struct LiftOptions {
  /// By default, an unknown number of blocks of 128 threads.
  Launch launch{.block = toExprs(Dim3(128))};
  bool isStrict = false;
};

class LiftedKernel {
public:
  /// Intrinsics need no declarations. Parameters go by their names in `text`.
  /// Ends the program if `text` is not valid IR, which is a bug in the test.
  explicit LiftedKernel(StringRef text, const LiftOptions &options = {}) {
    llvm::SMDiagnostic error;
    module = llvm::parseAssemblyString(text, error, context);
    if (!module)
      llvm::reportFatalUsageError(error.getMessage() + ": " +
                                  error.getLineContents());
    if (llvm::verifyModule(*module, &llvm::errs()) || !module->getFunction("k"))
      llvm::reportFatalUsageError("the test has no valid kernel '@k'");
    Preparer preparer("sm_90");
    preparer.retarget(*module);
    description.symbol = description.name = "k";
    description.bounds = readBounds(function());
    for (const llvm::Argument &parameter : function().args())
      description.parameterNames.push_back(parameter.getName().str());
    Normalizer(preparer).normalize(function());
    Budget budget;
    lifted = llvm::cantFail(liftKernel(function(), description, options.launch,
                                       /*assumptions=*/{}, budget,
                                       options.isStrict));
  }

  SyncModel &model() const { return *lifted; }
  SyncModel *operator->() const { return lifted.get(); }
  /// In its normalised form.
  llvm::Function &function() const { return *module->getFunction("k"); }
  const Kernel &kernel() const { return description; }

  Term threadX() const { return lifted->threadId[0]; }
  Term number(int64_t value) const { return lifted->pool.number(value); }

  /// The term of an integer parameter, as the launch gives it.
  Term input(StringRef name) const {
    for (const Input &input : lifted->inputs)
      if (input.name == name)
        return input.term;
    llvm::reportFatalUsageError("the kernel has no input '" + name + "'");
  }

  /// In the order of the program.
  std::vector<Event> accessesTo(StringRef objectName) const {
    std::vector<Event> found;
    for (const Event &event : lifted->events)
      if (event.object && event.object->name == objectName)
        found.push_back(event);
    return found;
  }

  Event onlyAccessTo(StringRef objectName) const {
    std::vector<Event> found = accessesTo(objectName);
    if (found.size() != 1)
      llvm::reportFatalUsageError(Twine(found.size()) + " accesses to '" +
                                  objectName + "', not one");
    return found.front();
  }

private:
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  Kernel description;
  std::unique_ptr<SyncModel> lifted;
};

} // namespace kopt
