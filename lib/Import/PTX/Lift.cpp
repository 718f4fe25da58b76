// A module's variables and functions, and the order of the lifter's steps.
#include "Import/PTX/Lift.h"

#include "Import/PTX/FunctionLifter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"

namespace kopt::ptx {

using llvm::GlobalValue;
using llvm::Type;

/// The elements of an initialiser, whatever its braces.
static SmallVector<StringRef> itemsOf(StringRef initializer) {
  SmallVector<StringRef> items;
  llvm::SplitString(initializer, items, "{},");
  llvm::erase_if(items, [](StringRef item) { return item.trim().empty(); });
  return items;
}

/// Null if an element is an address, or the variable is too large to spell out.
static llvm::Constant *initialValueOf(const Variable &variable, Type *type) {
  constexpr uint64_t mostElements = 1 << 20;
  if (variable.initializer.empty())
    return llvm::Constant::getNullValue(type);
  uint64_t count = type->isArrayTy() ? type->getArrayNumElements() : 1;
  Type *element = type->isArrayTy() ? type->getArrayElementType() : type;
  if (count > mostElements)
    return nullptr;
  SmallVector<llvm::Constant *> elements;
  for (StringRef item : itemsOf(variable.initializer)) {
    std::optional<uint64_t> bits = evaluateConstant(item, variable.type);
    if (!bits)
      return nullptr;
    elements.push_back(llvm::ConstantInt::get(
        element,
        llvm::APInt(64, *bits).sextOrTrunc(element->getIntegerBitWidth())));
  }
  elements.resize(count, llvm::Constant::getNullValue(element));
  return type->isArrayTy() ? llvm::ConstantArray::get(
                                 llvm::cast<llvm::ArrayType>(type), elements)
                           : elements.front();
}

/// Whether a compiler has made the variable for a literal or a table of its
/// own. The host cannot name such a variable, and so cannot change it.
static bool isLiteral(const Variable &variable) {
  return !variable.initializer.empty() && !variable.isVisible &&
         llvm::any_of(
             std::array{"$str", "_$_str", "__cudart_", "__unnamed_", "__const_",
                        "__const$", "printfFormat_", "assertMessage_",
                        "assertFile_", "assertFunc_"},
             [&](StringRef start) { return variable.name.starts_with(start); });
}

llvm::GlobalVariable *createGlobal(const Variable &variable,
                                   llvm::Module &module) {
  Type *type =
      Type::getIntNTy(module.getContext(), std::max(variable.type.bits, 8U));
  uint64_t elements = variable.elements == 0U
                          ? itemsOf(variable.initializer).size()
                          : variable.elements.value_or(1) * variable.lanes;
  if (isAggregate(variable))
    type = llvm::ArrayType::get(type, elements);
  bool isShared = variable.space == StateSpace::Shared;
  llvm::Constant *initial = variable.isExtern || (isShared && elements == 0)
                                ? nullptr
                            : isShared ? llvm::UndefValue::get(type)
                                       : initialValueOf(variable, type);
  bool isConstant = initial && !isShared && isLiteral(variable);
  auto *global = new llvm::GlobalVariable(
      module, type, isConstant,
      initial && (isShared || isConstant) ? GlobalValue::InternalLinkage
                                          : GlobalValue::ExternalLinkage,
      initial, variable.name, /*InsertBefore=*/nullptr,
      GlobalValue::NotThreadLocal, addressSpaceOf(variable.space),
      /*isExternallyInitialized=*/!isShared && !isConstant);
  global->setAlignment(llvm::Align(
      variable.alignment ? variable.alignment
                         : variable.lanes * ((variable.type.bits + 7) / 8)));
  return global;
}

/// "Performance-Tuning Directives" and "Cluster Dimension Directives", as the
/// attributes that clang would give.
static void addDirectives(const Function &source, llvm::Function &function) {
  for (const auto &[name, numbers] : source.directives)
    if (StringRef attribute =
            llvm::StringSwitch<StringRef>(name)
                .Cases({"maxntid", "reqntid", "maxnreg", "maxclusterrank"},
                       name)
                .Cases({"minnctapersm", "maxnctapersm"}, "minctasm")
                .Case("reqnctapercluster", "cluster_dim")
                .Default("");
        !attribute.empty())
      function.addFnAttr(("nvvm." + attribute).str(),
                         llvm::join(llvm::map_range(numbers,
                                                    [](uint64_t number) {
                                                      return std::to_string(
                                                          number);
                                                    }),
                                    ","));
}

static llvm::Function *createFunction(const Function &source,
                                      llvm::Module &module) {
  llvm::LLVMContext &context = module.getContext();
  Type *pointer = llvm::PointerType::getUnqual(context);
  SmallVector<Type *> parameters, results;
  for (const Variable &parameter : source.parameters)
    parameters.push_back(
        isAggregate(parameter) ||
                (parameter.type.bits == 64 &&
                 (parameter.isPointer || source.name == "vprintf"))
            ? pointer
        : source.isKernel ? typeOf(parameter.type, context)
                          : Type::getIntNTy(context, parameter.type.bits));
  for (const Variable &result : source.results) {
    if (isAggregate(result))
      parameters.push_back(pointer);
    else
      results.push_back(Type::getIntNTy(context, result.type.bits));
  }
  Type *returned = results.empty() ? Type::getVoidTy(context)
                   : results.size() == 1
                       ? results.front()
                       : llvm::StructType::get(context, results);
  auto *function = llvm::Function::Create(
      llvm::FunctionType::get(returned, parameters, /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, source.name, module);
  function->setConvergent();
  // The analyses tell optimised code by this mark.
  function->setUnnamedAddr(GlobalValue::UnnamedAddr::Local);
  // Each instruction says for itself whether it flushes subnormals.
  function->addFnAttr("denormal-fp-math-f32", "dynamic,dynamic");
  if (source.isKernel)
    function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  addDirectives(source, *function);
  for (auto [parameter, argument] :
       llvm::zip(source.parameters, function->args()))
    if (isAggregate(parameter)) {
      argument.addAttr(llvm::Attribute::getWithByValType(
          context,
          llvm::ArrayType::get(Type::getInt8Ty(context), parameter.bytes())));
      argument.addAttr(llvm::Attribute::getWithAlignment(
          context, llvm::Align(std::max<uint64_t>(parameter.alignment, 1))));
    }
  return function;
}

Error liftModule(const Module &syntax, llvm::Module &module,
                 PointerHints isPointer) {
  llvm::StringMap<GlobalValue *> globals;
  std::vector<const Function *> defined;
  // A definition wins over the declarations of the same name.
  for (bool isDefinition : {true, false}) {
    auto isNew = [&](StringRef name) {
      return !globals.contains(name) || isDefinition;
    };
    auto definedTwice = [&](StringRef name) {
      return makeError(
          syntax.describeError(name, "'" + name + "' is defined twice"));
    };
    for (const Function &function : syntax.functions)
      if (function.isDefined == isDefinition && isNew(function.name)) {
        if (std::exchange(globals[function.name],
                          createFunction(function, module)))
          return definedTwice(function.name);
        if (isDefinition)
          defined.push_back(&function);
      }
    for (const Variable &variable : syntax.variables)
      if (variable.isExtern != isDefinition && isNew(variable.name) &&
          std::exchange(globals[variable.name], createGlobal(variable, module)))
        return definedTwice(variable.name);
  }
  for (auto [alias, aliasee] : syntax.aliases)
    if (GlobalValue *function = globals.lookup(aliasee))
      globals[alias] = function;

  SourceLines lines(syntax, module);
  for (const Function *source : defined)
    if (Error error =
            FunctionLifter(syntax, *source, *module.getFunction(source->name),
                           globals, lines)
                .lift())
      return error;
  lines.finish();
  // What a function takes as a pointer is one in the kernels that call it.
  std::ranges::stable_sort(defined, {}, &Function::isKernel);
  for (const Function *source : defined) {
    llvm::Function &function = *module.getFunction(source->name);
    recoverArithmetic(function);
    recoverPointers(function, isPointer);
  }

  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (llvm::verifyModule(module, &stream))
    return makeError(syntax.name + ": it lifts to invalid LLVM IR: " +
                     StringRef(problem).split('\n').first);
  return Error::success();
}

} // namespace kopt::ptx
