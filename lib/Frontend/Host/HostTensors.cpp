// The host interpreter: the shapes of PyTorch's tensors, and vectors of
// integers.
//
// A tensor is a handle whose value is a name, which its copies share. Its shape
// is a set of symbols under that name, such as `x.size(1)`. A call that may
// resize some tensor gives every tensor a new name.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/LibraryCalls.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt::host {

using Kind = Value::Kind;

/// What `x.sizes()` adds to the tensor's name.
static constexpr StringRef sizesField = ".sizes()";

static bool isTensor(const clang::CXXRecordDecl &record) {
  return isOfPyTorch(record) &&
         llvm::is_contained({"Tensor", "TensorBase"}, nameOf(record));
}

static bool isVectorOfIntegers(const clang::CXXRecordDecl &record) {
  const auto *instance =
      llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(&record);
  if (!instance || !record.isInStdNamespace() || nameOf(record) != "vector")
    return false;
  clang::QualType element = instance->getTemplateArgs()[0].getAsType();
  return element->isIntegerType() && !element->isBooleanType();
}

bool holdsShape(const clang::CXXRecordDecl &record) {
  return isTensor(record) || isVectorOfIntegers(record);
}

Value HostInterpreter::nameOfTensor(Place place) {
  if (place.path == "_TensorBase/")
    place.path.clear();
  Value value = Memory::read(state, place);
  if (!place.object || !place.path.empty() || value.kind != Kind::Named)
    return {};
  addressOf(place);
  tensors.insert(place.object);
  return value;
}

void HostInterpreter::forgetAllButShapes() {
  std::set<unsigned> spared;
  std::erase_if(state.escaped, [&](unsigned object) {
    return tensors.contains(object) && spared.insert(object).second;
  });
  forgetReachable();
  state.escaped.merge(spared);
}

bool HostInterpreter::constructShaped(
    const Place &place, const clang::CXXConstructExpr &construction) {
  const clang::CXXConstructorDecl &constructor = *construction.getConstructor();
  if (!place.object || !place.isExact || construction.getNumArgs() == 0)
    return false;
  const clang::Expr &first = *construction.getArg(0);
  if (isTensor(*constructor.getParent()) && constructor.isCopyConstructor() &&
      place.path.empty()) {
    memory.write(state, place, nameOfTensor(locate(first)));
    nameOfTensor(place);
    return true;
  }
  const auto *list =
      llvm::dyn_cast<clang::CXXStdInitializerListExpr>(first.IgnoreImplicit());
  const auto *elements = list ? llvm::dyn_cast<clang::InitListExpr>(
                                    list->getSubExpr()->IgnoreImplicit())
                              : nullptr;
  if (!elements || !isVectorOfIntegers(*constructor.getParent()))
    return false;
  SmallVector<Value> values;
  for (const clang::Expr *element : elements->inits())
    values.push_back(evaluate(*element));
  memory.rename(state, place);
  for (auto [index, value] : llvm::enumerate(values))
    if (value.integer().isKnown())
      memory.write(state, place.at(Twine(index)), value);
  memory.write(state, place.at("size()"), Expr(std::ssize(values)));
  return true;
}

std::optional<Value>
HostInterpreter::callShaped(const clang::CXXMethodDecl &method,
                            const Place &self,
                            ArrayRef<const clang::Expr *> arguments) {
  const clang::CXXRecordDecl &record = *method.getParent();
  StringRef name = nameOf(method);
  bool isSubscript = method.getOverloadedOperator() == clang::OO_Subscript;
  bool isVector = isVectorOfIntegers(record);
  if ((!isVector && !isOfPyTorch(record)) || !self.object)
    return std::nullopt;
  // An argument may be evaluated again if this gives nothing.
  std::optional<int64_t> axis;
  if (arguments.size() == 1 && arguments[0]->getType()->isIntegerType() &&
      !arguments[0]->HasSideEffects(context))
    axis = state.simplify(evaluate(*arguments[0]).integer()).constant();
  std::string call = "(" + (axis ? std::to_string(*axis) : "") + ")";

  if (isTensor(record)) {
    if (!(axis && llvm::is_contained({"size", "stride"}, name)) &&
        !(arguments.empty() &&
          llvm::is_contained({"dim", "numel", "sizes"}, name)))
      return std::nullopt;
    Value tensor = nameOfTensor(self);
    tensor.name += "." + name.str() + call;
    return tensor.kind == Kind::Named ? std::optional(tensor) : std::nullopt;
  }

  // The result of `sizes()`, or its copy in a vector.
  Value whole = Memory::read(state, self);
  bool isSizes = whole.kind == Kind::Named && whole.name.ends_with(sizesField);
  // `sizes()` is a view, which changes with its tensor.
  if (isSizes && !isVector)
    isSizes = llvm::any_of(tensors, [&](unsigned tensor) {
      return Memory::read(state, {tensor}).name + sizesField.str() ==
             whole.name;
    });
  if (isSizes && name == "vec")
    return whole;
  if (isSizes && isSubscript && axis) {
    Place element = isVector ? self.at(Twine(*axis)) : memory.allocate("");
    whole.name = StringRef(whole.name).drop_back(sizesField.size()).str() +
                 ".size" + call;
    if (!state.memory.contains(element))
      memory.write(state, element, whole);
    return Value::pointerTo(element);
  }
  if (!isVector)
    return std::nullopt;
  Place part =
      self.at(isSubscript && axis ? std::to_string(*axis) : name.str() + "()");
  if (part.isExact && state.memory.contains(part) &&
      state.memory.contains(self.at("size()")))
    return isSubscript ? Value::pointerTo(part) : Memory::read(state, part);
  // Whatever else hands out the elements may change them unseen.
  if ((!method.isConst() || !method.getReturnType()->isIntegerType()) &&
      (isSizes || state.memory.contains(self.at("size()"))))
    memory.rename(state, self);
  return std::nullopt;
}

} // namespace kopt::host
