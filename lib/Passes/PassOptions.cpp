#include "Passes/PassOptions.h"

#include "kernel-opt/Pipeline/Options.h"
#include "mlir/Pass/PassOptions.h"

#include <deque>

namespace kopt {

using mlir::detail::PassOptions;
using Switch = PassOptions::Option<bool>;
using Text = PassOptions::Option<std::string>;

/// The option called `name` of the same pass as `anyOption`, or null.
static llvm::cl::Option *findFellow(const llvm::cl::Option &anyOption,
                                    StringRef name) {
  return (*anyOption.Subs.begin())->OptionsMap.lookup(name);
}

namespace {

/// Every option that some pass takes.
struct AllOptions : PassOptions {
  AllOptions() {
    for (const OptionInfo &option : optionTable())
      if ((option.scope & InPass) && option.valueName.empty())
        switches.emplace_back(*this, option.name);
      else if (option.scope & InPass)
        texts.emplace_back(*this, option.name);
  }

  std::deque<Switch> switches;
  std::deque<Text> texts;
};

} // namespace

mlir::LogicalResult
assignOptions(StringRef text, const llvm::cl::Option &anyOption,
              Strings &others,
              llvm::function_ref<mlir::LogicalResult(const Twine &)> fail) {
  AllOptions all;
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (mlir::failed(all.parseFromString(text, stream)))
    return fail(complaint);
  for (const Switch &given : all.switches)
    if (auto *own = static_cast<Switch *>(findFellow(anyOption, given.ArgStr));
        own && given.hasValue())
      *own = given.getValue();
    else if (given)
      others.push_back(given.ArgStr.str());
  for (const Text &given : all.texts)
    if (auto *own = static_cast<Text *>(findFellow(anyOption, given.ArgStr));
        own && given.hasValue())
      *own = given.getValue();
    else if (!given.empty())
      others.push_back(given.ArgStr.str() + "=" + given.getValue());
  return mlir::success();
}

Strings readOptions(const llvm::cl::Option &anyOption) {
  Strings texts;
  for (const OptionInfo &option : optionTable()) {
    llvm::cl::Option *own = findFellow(anyOption, option.name);
    if (!own)
      continue;
    if (option.valueName.empty()) {
      if (static_cast<Switch *>(own)->getValue())
        texts.push_back(option.name.str());
    } else if (const std::string &value = static_cast<Text *>(own)->getValue();
               !value.empty()) {
      texts.push_back(option.name.str() + "=" + value);
    }
  }
  return texts;
}

} // namespace kopt
