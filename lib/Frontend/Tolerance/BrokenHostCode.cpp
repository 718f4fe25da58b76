#include "Frontend/Tolerance/BrokenHostCode.h"

#include "kernel-opt/Frontend/HostLaunches.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "llvm/ADT/SetVector.h"

#include <map>

namespace kopt {

using namespace clang;

namespace {

using Name = const IdentifierInfo *;

/// The text of a function's definition, or of another declaration outside any.
struct Region {
  SourceLocation begin, end;
  /// With its template's instances. They are empty for other declarations.
  SmallVector<FunctionDecl *, 1> functions;
  /// What becomes doubtful if the region is broken.
  SmallVector<Name, 1> declared;
  llvm::SetVector<Name> names;
  /// The region around it, such as a method's class.
  Region *outer = nullptr;
  bool isDeviceCode = false, isBroken = false;
  const LoggedError *error = nullptr;
};

/// Whether device code can run `function`. Clang makes `constexpr` functions
/// and lambdas such ones by itself.
bool mayRunOnDevice(const FunctionDecl &function) {
  return function.hasAttr<CUDAGlobalAttr>() ||
         function.hasAttr<CUDADeviceAttr>();
}

/// Whether a lambda or a local class in `scope` is marked for the device. Such
/// a class stays among its declarations even if clang has dropped the
/// statement.
bool holdsDeviceCode(const DeclContext &scope) {
  return llvm::any_of(scope.decls(), [](const Decl *member) {
    if (const auto *generic = dyn_cast<TemplateDecl>(member))
      member = generic->getTemplatedDecl();
    const auto *device = member ? member->getAttr<CUDADeviceAttr>() : nullptr;
    const auto *inner = dyn_cast_or_null<DeclContext>(member);
    return (device && !device->isImplicit()) ||
           (inner && holdsDeviceCode(*inner));
  });
}

class Regions : public DynamicRecursiveASTVisitor {
public:
  explicit Regions(ASTContext &context) : sources(context.getSourceManager()) {
    ShouldVisitTemplateInstantiations = true;
    TraverseAST(context);
  }

  bool TraverseDecl(Decl *declaration) override {
    auto *named = dyn_cast_or_null<NamedDecl>(declaration);
    if (named && named->getIdentifier() &&
        (isa<FunctionDecl>(named) ||
         (isa<VarDecl>(named) && cast<VarDecl>(named)->isFileVarDecl())) &&
        !named->isTemplated())
      values[named->getIdentifier()].push_back(cast<ValueDecl>(named));
    // An enumerator's value follows from those before it.
    if (isa_and_nonnull<EnumConstantDecl>(named) && current)
      current->declared.push_back(named->getIdentifier());
    if (!named || isa<NamespaceDecl, ParmVarDecl, EnumConstantDecl>(named) ||
        named->isImplicit() || named->isTemplateParameter() ||
        named->getSourceRange().isInvalid())
      return DynamicRecursiveASTVisitor::TraverseDecl(declaration);
    Region &region = add(*named);
    if (auto *function = dyn_cast<FunctionDecl>(named)) {
      if (function->doesThisDeclarationHaveABody() || function->isInvalidDecl())
        region.functions.push_back(function);
      // Lambdas and local classes belong to the function around them.
      return true;
    }
    Region *around = std::exchange(current, &region);
    DynamicRecursiveASTVisitor::TraverseDecl(declaration);
    current = around;
    return true;
  }

  /// The innermost region around `place`, or null.
  Region *find(SourceLocation place) {
    place = sources.getExpansionLoc(place);
    auto next = byStart.upper_bound({place, SourceLocation()});
    Region *region =
        next == byStart.begin() ? nullptr : &std::prev(next)->second;
    while (region && !(region->begin <= place && place <= region->end))
      region = region->outer;
    return region;
  }

  /// Sorted by start, and the longer one first.
  struct Order {
    bool operator()(const SourceRange &a, const SourceRange &b) const {
      return std::pair(a.getBegin(), b.getEnd()) <
             std::pair(b.getBegin(), a.getEnd());
    }
  };
  std::map<SourceRange, Region, Order> byStart;
  /// The functions and global variables, by name.
  llvm::DenseMap<Name, SmallVector<ValueDecl *, 1>> values;

private:
  Region &add(NamedDecl &declaration) {
    SourceRange range = declaration.getSourceRange();
    // An instance has the text of its template's definition.
    auto *function = dyn_cast<FunctionDecl>(&declaration);
    if (const FunctionDecl *pattern =
            function ? function->getTemplateInstantiationPattern() : nullptr)
      range = pattern->getSourceRange();
    range = sources.getExpansionRange(range).getAsRange();
    auto [entry, isNew] = byStart.try_emplace(range);
    Region &region = entry->second;
    if (isNew) {
      region.begin = range.getBegin();
      region.end = range.getEnd();
      region.outer = current;
    }
    if (Name name = declaration.getIdentifier())
      region.declared.push_back(name);
    region.isDeviceCode |=
        function ? mayRunOnDevice(*function)
                 : declaration.hasAttr<CUDASharedAttr>() ||
                       declaration.hasAttr<CUDADeviceAttr>() ||
                       (declaration.hasAttr<CUDAConstantAttr>() &&
                        !declaration.getAttr<CUDAConstantAttr>()->isImplicit());
    return region;
  }

  const SourceManager &sources;
  Region *current = nullptr;
};

/// Whether an error in the region's body changes nothing that its users see.
bool keepsErrorsInside(const Region &region) {
  return !region.functions.empty() &&
         llvm::none_of(region.functions, [](const FunctionDecl *function) {
           return function->isInvalidDecl() || function->isConstexpr() ||
                  function->getDeclaredReturnType()->getContainedDeducedType();
         });
}

/// Marks what is broken because `first` is. Returns false if that includes
/// device code.
bool spread(Region &first,
            llvm::DenseMap<Name, std::vector<Region *>> &usersByName) {
  std::vector<Region *> work{&first};
  while (!work.empty()) {
    Region &region = *work.back();
    work.pop_back();
    if (std::exchange(region.isBroken, true))
      continue;
    if (region.isDeviceCode ||
        llvm::any_of(region.functions, [](const FunctionDecl *function) {
          return holdsDeviceCode(*function);
        }))
      return false;
    if (keepsErrorsInside(region))
      continue;
    // A class with a broken member is broken.
    if (region.outer)
      work.push_back(region.outer);
    for (Name name : region.declared)
      llvm::append_range(work, std::exchange(usersByName[name], {}));
  }
  return true;
}

/// A body that takes the address of each of `values`.
Stmt *bodyThatLeaks(ArrayRef<ValueDecl *> values, SourceLocation place,
                    ASTContext &context) {
  SmallVector<clang::Expr *> addresses;
  for (ValueDecl *value : values) {
    QualType type = value->getType().getNonReferenceType();
    addresses.push_back(UnaryOperator::Create(
        context,
        new (context) DeclRefExpr(context, value,
                                  /*RefersToEnclosingVariableOrCapture=*/false,
                                  type, VK_LValue, place),
        UO_AddrOf, context.getPointerType(type), VK_PRValue, OK_Ordinary, place,
        /*CanOverflow=*/false, FPOptionsOverride()));
  }
  // A call through a pointer that nothing is known of.
  QualType callee =
      context.getPointerType(context.getFunctionNoProtoType(context.VoidTy));
  Stmt *call = CallExpr::Create(
      context, new (context) OpaqueValueExpr(place, callee, VK_PRValue),
      addresses, context.VoidTy, VK_PRValue, place, FPOptionsOverride());
  return CompoundStmt::Create(context, call, FPOptionsOverride(), place, place);
}

} // namespace

std::optional<std::vector<Diagnostic>>
isolateBrokenHostCode(ASTContext &context, ArrayRef<LoggedError> errors,
                      ArrayRef<Mention> mentions) {
  const SourceManager &sources = context.getSourceManager();
  Regions regions(context);
  llvm::DenseMap<Name, std::vector<Region *>> usersByName;
  for (const Mention &mention : mentions)
    if (Region *region = regions.find(mention.place);
        region && region->names.insert(mention.name))
      usersByName[mention.name].push_back(region);
  // A library cannot use the user's declarations by name, only through the
  // arguments of its templates, which the user's code names.
  auto isLibrary = [&](const Region *region) {
    return sources.isInSystemHeader(region->begin);
  };
  bool isLibraryBroken = llvm::any_of(errors, [&](const LoggedError &error) {
    Region *region = regions.find(error.place);
    return region && isLibrary(region) && !keepsErrorsInside(*region);
  });
  if (!isLibraryBroken)
    for (std::vector<Region *> &users : llvm::make_second_range(usersByName))
      llvm::erase_if(users, isLibrary);
  for (const LoggedError &error : errors) {
    Region *region = regions.find(error.place);
    if (!region || !spread(*region, usersByName))
      return std::nullopt;
    region->error = region->error ? region->error : &error;
  }

  std::vector<Diagnostic> remarks;
  for (Region &region : llvm::make_second_range(regions.byStart)) {
    if (!region.isBroken)
      continue;
    SmallVector<ValueDecl *> named;
    for (Name name : region.names)
      for (ValueDecl *value : regions.values.lookup(name))
        if (!llvm::is_contained(region.functions, value) &&
            !value->isInvalidDecl() &&
            !(isa<CXXMethodDecl>(value) && isLibrary(&region)))
          named.push_back(value);
    // An initialiser has no body to stand for what it may call or launch.
    if (region.functions.empty() &&
        llvm::any_of(named, [&](const ValueDecl *value) {
          return isa<FunctionDecl>(value) &&
                 !sources.isInSystemHeader(value->getLocation());
        }))
      return std::nullopt;
    for (FunctionDecl *function : region.functions) {
      function->setBody(bodyThatLeaks(named, region.begin, context));
      function->setInvalidDecl();
    }
    if (region.error)
      remarks.push_back({"host-not-read", Severity::Remark,
                         "clang cannot read this host code, so any launch that "
                         "it makes is taken to be open: " +
                             region.error->message,
                         "", locationOf(region.error->place, sources)});
  }
  return remarks;
}

} // namespace kopt
