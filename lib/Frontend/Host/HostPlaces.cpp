// The host interpreter: the places that expressions name, and initialisation.
#include "Frontend/Host/HostInterpreter.h"

#include "clang/AST/Attr.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

using clang::dyn_cast;
using clang::isa;
using clang::QualType;

Place HostInterpreter::temporary(const clang::Expr &expression) {
  Place place = memory.allocate("");
  initialize(place, expression);
  return place;
}

/// Whether the interpreter may know the value of a global that another file
/// could declare for itself and change.
static bool isExportedNumber(const clang::VarDecl &variable) {
  return variable.isExternallyVisible() && !variable.isStaticLocal() &&
         variable.getAnyInitializer() && !holdsPointer(variable.getType()) &&
         !variable.getType().isConstant(variable.getASTContext());
}

Place HostInterpreter::locateVariable(const clang::ValueDecl &declaration) {
  if (auto found = frame().variables.find(&declaration);
      found != frame().variables.end())
    return found->second;
  if (const auto *binding = dyn_cast<clang::BindingDecl>(&declaration);
      binding && binding->getBinding() && !binding->getHoldingVar())
    return locate(*binding->getBinding());
  if (const auto *function = dyn_cast<clang::FunctionDecl>(&declaration)) {
    Place place = memory.allocate("", /*isConstant=*/true);
    memory.write(state, place, Value::of(function));
    return place;
  }
  // A global, or a variable of an enclosing function.
  const auto *variable = dyn_cast<clang::VarDecl>(&declaration);
  if (auto global =
          globalPlaces.find(variable ? variable->getCanonicalDecl() : nullptr);
      global != globalPlaces.end()) {
    readsExportedGlobal |= isExportedNumber(*variable);
    return global->second;
  }
  if (variable && variable->hasGlobalStorage() &&
      !variable->getType().isConstant(context) &&
      (variable->hasAttr<clang::CUDADeviceAttr>() ||
       variable->hasAttr<clang::CUDAConstantAttr>()))
    return locateDeviceVariable(*variable);
  const clang::Expr *initializer =
      variable && !isa<clang::ParmVarDecl>(variable)
          ? variable->getAnyInitializer()
          : nullptr;
  bool isBeingInitialized = llvm::any_of(frames, [&](const Frame &each) {
    return !each.function && each.variables.contains(variable);
  });
  if (!initializer || isBeingInitialized || isOverBudget() ||
      !(variable->getType().isConstant(context) ||
        index.globalUses().isFixed(*variable)) ||
      index.isRelevant(*initializer))
    return {};
  readsExportedGlobal |= isExportedNumber(*variable);
  Place place =
      memory.allocate(variable->getIdentifier() ? variable->getName() : "",
                      /*isConstant=*/true);
  // The initialiser gets a frame of its own, since it cannot see the current
  // function's variables and may refer to the constant itself.
  frames.emplace_back().variables[variable] = place;
  initialize(place, *initializer);
  frames.pop_back();
  return place;
}

Place HostInterpreter::locateMember(const clang::MemberExpr &member) {
  Place whole = member.isArrow() ? locateSelf(*member.getBase())
                                 : locate(*member.getBase());
  const auto *field = dyn_cast<clang::FieldDecl>(member.getMemberDecl());
  if (!field)
    return locateVariable(*member.getMemberDecl());
  if (field->getParent()->isUnion() && whole.object && whole.isExact) {
    // The pseudo-field "#member" holds the union's active member. Using another
    // one forgets the contents.
    Value active = Expr(field->getFieldIndex());
    if (Memory::read(state, whole.at("#member")) != active)
      memory.forget(state, whole);
    memory.write(state, whole.at("#member"), active);
  }
  Place place = whole.at(field->getIdentifier()
                             ? field->getName().str()
                             : "_" + std::to_string(field->getFieldIndex()));
  if (whole.address && !field->isBitField() &&
      !field->getParent()->isInvalidDecl())
    place.offsetBytes = Expr::binary(
        Expr::Op::Add, whole.isPart ? whole.offsetBytes : 0,
        static_cast<int64_t>(context.getFieldOffset(field) / CHAR_BIT));
  if (field->isMutable())
    return {};
  return field->getType()->isReferenceType()
             ? Memory::read(state, place).pointee()
             : place;
}

Place HostInterpreter::locate(const clang::Expr &wrapped) {
  const clang::Expr &expression = unwrap(wrapped);
  llvm::SaveAndRestore nested(depth, depth + 1);
  ++steps;
  if (depth > deepestNesting) {
    memory.forgetAll(state);
    return {};
  }
  if (!expression.isGLValue())
    return temporary(expression);
  if (const auto *name = dyn_cast<clang::DeclRefExpr>(&expression)) {
    Place place = locateVariable(*name->getDecl());
    overflows.read(place.object);
    return place;
  }
  if (const auto *member = dyn_cast<clang::MemberExpr>(&expression))
    return locateMember(*member);
  if (const auto *made = dyn_cast<clang::MaterializeTemporaryExpr>(&expression))
    return temporary(*made->getSubExpr());
  if (const auto *element = dyn_cast<clang::ArraySubscriptExpr>(&expression)) {
    // Indexing an array by name does not let its address escape.
    const clang::Expr &base = *element->getBase()->IgnoreParenImpCasts();
    Place first = base.getType()->isArrayType()
                      ? firstElementOf(locate(base))
                      : evaluate(*element->getBase()).pointee();
    Expr position = evaluate(*element->getIdx()).integer();
    if (std::optional<Place> chosen = chooseElement(*element, first, position))
      return *chosen;
    return elementOf(first, position, element->getType());
  }
  if (const auto *unary = dyn_cast<clang::UnaryOperator>(&expression)) {
    if (unary->getOpcode() != clang::UO_Deref)
      return evaluateUnary(*unary).pointee();
    return expression.getType()->isFunctionType()
               ? temporary(*unary->getSubExpr())
               : evaluate(*unary->getSubExpr()).pointee();
  }
  if (const auto *binary = dyn_cast<clang::BinaryOperator>(&expression))
    return evaluateBinary(*binary).pointee();
  if (const auto *invocation = dyn_cast<clang::CallExpr>(&expression)) {
    Place result = memory.allocate("");
    call(result, *invocation);
    return Memory::read(state, result).pointee();
  }
  if (const auto *choice = dyn_cast<clang::ConditionalOperator>(&expression)) {
    if (wrapped.getType().isConstQualified() ||
        wrapped.getType()->isFunctionType())
      return temporary(expression);
    // Unless the condition is constant the result is untracked. Both operands
    // escape, so that a write through it forgets them both.
    Place last;
    Expr condition = evaluateCondition(*choice->getCond());
    branch(
        condition, [&] { addressOf(last = locate(*choice->getTrueExpr())); },
        [&] { addressOf(last = locate(*choice->getFalseExpr())); });
    return condition.constant() ? last : Place();
  }
  if (const auto *conversion = dyn_cast<clang::CastExpr>(&expression)) {
    Place place = locate(*conversion->getSubExpr());
    if (conversion->getType()->isPointerType() &&
        conversion->getSubExpr()->getType()->isPointerType())
      return place;
    bool isToBase = llvm::is_contained(
        {clang::CK_DerivedToBase, clang::CK_UncheckedDerivedToBase},
        conversion->getCastKind());
    return isToBase ? basePart(place, *conversion)
                    : Place{place.object, "", /*isExact=*/false};
  }
  for (const clang::Stmt *child : expression.children())
    execute(child);
  return {};
}

void HostInterpreter::initializeList(const Place &place,
                                     const clang::InitListExpr &list) {
  QualType type = list.getType();
  if (list.isTransparent() || (type->isScalarType() && list.getNumInits() == 1))
    return initialize(place, *list.getInit(0));
  const clang::Expr *filler = list.getArrayFiller();
  const clang::RecordDecl *record = type->getAsRecordDecl();
  if (filler && !isa<clang::ImplicitValueInitExpr>(filler))
    memory.forget(state, place);
  else
    memory.write(state, place, Value::zero());
  if (!record) {
    // A long table is unlikely to hold launch sizes, and would slow every join.
    constexpr unsigned mostElements = 64;
    if (list.getNumInits() > mostElements)
      return memory.forget(state, place);
    for (auto [position, element] : llvm::enumerate(list.inits()))
      initialize(place.at(Twine(position)), *element);
    return;
  }
  const auto *derived = dyn_cast<clang::CXXRecordDecl>(record);
  llvm::SaveAndRestore self(frame().self);
  Place outer = frame().self;
  ArrayRef<clang::Expr *> elements = list.inits();
  if (derived)
    for (const clang::CXXBaseSpecifier &base : derived->bases())
      if (!elements.empty())
        initialize(basePart(place, base.getType()), *elements.consume_front());
  for (const clang::FieldDecl *field : record->fields()) {
    if (field->isUnnamedBitField() || elements.empty() ||
        (record->isUnion() && field != list.getInitializedFieldInUnion()))
      continue;
    if (record->isUnion()) {
      memory.forget(state, place);
      memory.write(state, place.at("#member"), Expr(field->getFieldIndex()));
    }
    const clang::Expr *element = elements.consume_front();
    // A default member initialiser sees the object being built as `this`.
    frame().self = isa<clang::CXXDefaultInitExpr>(element) ? place : outer;
    bind(place.at(field->getIdentifier()
                      ? field->getName().str()
                      : "_" + std::to_string(field->getFieldIndex())),
         *element, field->getType());
  }
}

void HostInterpreter::bind(const Place &place, const clang::Expr &expression,
                           QualType type) {
  if (!type->isReferenceType())
    return initialize(place, expression);
  Place referent = locate(expression);
  memory.write(state, place,
               type.getNonReferenceType().isConstQualified()
                   ? Value::pointerTo(referent)
                   : addressOf(referent));
}

void HostInterpreter::initialize(const Place &place,
                                 const clang::Expr &expression) {
  uint64_t readsBefore = deviceReads;
  if (std::optional<Note> overflow =
          overflows.during([&] { initializeValue(place, expression); }))
    overflows.store(place.object, overflow);
  if (deviceReads != readsBefore && place.object)
    deviceDependent.insert(place.object);
}

void HostInterpreter::initializeValue(const Place &place,
                                      const clang::Expr &wrapped) {
  const clang::Expr &expression = unwrap(wrapped);
  if (repeatedPointers.contains(&expression)) {
    memory.write(state, place, evaluateRepeated(expression));
  } else if (expression.isGLValue() &&
             !isa<clang::ConditionalOperator>(expression)) {
    if (QualType type = expression.getType(); type->isPointerType())
      memory.write(state, place, load(locate(expression), type));
    else
      memory.copy(state, place, locate(expression));
  } else if (const auto *invocation = dyn_cast<clang::CallExpr>(&expression)) {
    call(place, *invocation);
  } else if (const auto *construction =
                 dyn_cast<clang::CXXConstructExpr>(&expression)) {
    construct(place, *construction);
  } else if (const auto *list = dyn_cast<clang::InitListExpr>(&expression)) {
    initializeList(place, *list);
  } else if (const auto *lambda = dyn_cast<clang::LambdaExpr>(&expression)) {
    capture(place, *lambda);
  } else if (const auto *choice =
                 dyn_cast<clang::ConditionalOperator>(&expression)) {
    Place result = memory.allocate("");
    memory.forget(state, result);
    branch(
        evaluateCondition(*choice->getCond()),
        [&] { initialize(result, *choice->getTrueExpr()); },
        [&] { initialize(result, *choice->getFalseExpr()); });
    memory.copy(state, place, result);
  } else if (isa<clang::ImplicitValueInitExpr, clang::CXXScalarValueInitExpr>(
                 expression)) {
    memory.write(state, place, Value::zero());
  } else {
    memory.write(state, place, evaluate(expression));
  }
}

} // namespace kopt::host
