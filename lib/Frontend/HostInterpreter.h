// Runs host code on abstract values and records the launches that it reaches.
// Branches are joined, loops are summarised and small functions are entered.
#pragma once

#include "HostIndex.h"
#include "HostState.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/SetVector.h"

#include <deque>

namespace kopt::host {

/// The part of an object that belongs to one of its base classes.
Place basePart(const Place &object, clang::QualType base);
Place basePart(Place object, const clang::CastExpr &cast);

/// `pointer + offset`, for a pointer to an array's element.
Place advanced(Place place, const Expr &offset);

/// Skips the nodes that only wrap another expression.
const clang::Expr &unwrap(const clang::Expr &expression);

/// Deeper expressions are not looked into, so that the stack stays bounded.
inline constexpr unsigned deepestNesting = 400;

class Interpreter {
public:
  Interpreter(clang::ASTContext &context, const HostIndex &index,
              const SymbolNamer &symbolOf)
      : context(context), index(index), symbolOf(symbolOf) {}

  /// Runs `function` on unknown arguments, or on those of another file's call.
  void runRoot(const clang::FunctionDecl &function,
               const LauncherCall *call = nullptr);
  void runInitializer(const clang::VarDecl &global);

  HostFacts facts;
  /// Relevant functions that were called but not entered.
  llvm::SetVector<const clang::FunctionDecl *> skipped;
  /// An attribute was set on a kernel that could not be identified.
  bool setUnknownKernel = false;

private:
  struct Frame {
    const clang::FunctionDecl *function = nullptr;
    Location callSite;
    Place self, result;
    std::map<const clang::ValueDecl *, Place> variables;
    /// The states that leave by `return`, `break` and `continue`.
    std::vector<State> returned, broken, continued;
  };

  struct Loop {
    const clang::Stmt *whole, *body;
    const clang::Expr *condition = nullptr, *step = nullptr;
    /// A variable that the condition or the range declares on each trip.
    const clang::Stmt *declaration = nullptr;
    bool testsFirst = true;
    bool mayAlwaysEnd = false;
  };

  // HostStatements.cpp
  void execute(const clang::Stmt *statement);
  void declare(const clang::VarDecl &variable);
  Expr test(const clang::Expr &condition);
  void assume(const Expr &condition);
  void branch(const Expr &condition, llvm::function_ref<void()> ifTrue,
              llvm::function_ref<void()> ifFalse);
  void joinAll(std::vector<State> &states);
  void executeSwitch(const clang::SwitchStmt &statement);
  /// One trip. Returns whether its condition was a constant.
  bool executeTrip(const Loop &loop);
  bool unroll(const Loop &loop);
  void executeLoop(const Loop &loop);

  // HostExpressions.cpp and HostPlaces.cpp
  Value evaluate(const clang::Expr &expression);
  Value evaluateCast(const clang::CastExpr &cast);
  Value evaluateUnary(const clang::UnaryOperator &operation);
  Value evaluateBinary(const clang::BinaryOperator &operation);
  Value compute(clang::BinaryOperatorKind kind, const Value &left,
                const Value &right, clang::QualType operandType);
  Value fitted(const Value &value, clang::QualType type) const;
  Place locate(const clang::Expr &expression);
  Place locateVariable(const clang::ValueDecl &declaration);
  Place locateMember(const clang::MemberExpr &member);
  Value load(const Place &place, clang::QualType type);
  Value addressOf(const Place &place);
  void initialize(const Place &place, const clang::Expr &expression);
  void initializeList(const Place &place, const clang::InitListExpr &list);
  /// Stores a pointer to a glvalue, or else the value.
  void bind(const Place &place, const clang::Expr &expression,
            clang::QualType type);
  void initializeValue(const Place &place, const clang::Expr &expression);
  Place locateSelf(const clang::Expr &pointer);
  Place temporary(const clang::Expr &expression);
  void evaluateForEffects(const clang::Expr &expression);

  // HostCalls.cpp
  void call(const Place &result, const clang::CallExpr &call);
  void construct(const Place &place,
                 const clang::CXXConstructExpr &construction);
  void capture(const Place &place, const clang::LambdaExpr &lambda);
  std::optional<Value> callBuiltin(const clang::FunctionDecl &callee,
                                   const clang::CallExpr &call);
  void invoke(const clang::FunctionDecl *callee, const clang::Expr &site,
              const Place &self, ArrayRef<const clang::Expr *> arguments,
              const Place &result);
  bool shouldEnter(const clang::FunctionDecl &callee) const;
  void enter(Frame entered);
  void callOpaque(const clang::FunctionDecl *callee, const Place &self,
                  ArrayRef<const clang::Expr *> arguments,
                  ArrayRef<Place> places);

  // HostRuntime.cpp
  void launchWithChevrons(const clang::CUDAKernelCallExpr &call);
  bool callRuntime(RuntimeCall kind, const clang::CallExpr &call);
  ExprDim3 readExtents(const Place &place);
  void readConfiguration(const Place &configuration, Launch &launch);
  std::vector<Value> readArgumentArray(const Place &array,
                                       const clang::FunctionDecl *kernel);
  void setAttribute(const clang::CallExpr &call);
  void recordLaunch(const clang::FunctionDecl *kernel, Launch launch,
                    ArrayRef<Value> arguments, const Value &stream,
                    const clang::Expr &site);
  void recordForeignCall(const clang::FunctionDecl &callee,
                         const clang::Expr &site, ArrayRef<Place> places);
  std::vector<Note> callers() const;
  Expr simplified(const Expr &value) const;

  Frame &frame() { return frames.back(); }
  void reset();
  bool isOverBudget() const { return steps > mostSteps; }

  /// Beyond this, calls are not entered and loops forget everything.
  static constexpr uint64_t mostSteps = 2000000;

  clang::ASTContext &context;
  const HostIndex &index;
  const SymbolNamer &symbolOf;
  Memory memory;
  State state;
  std::deque<Frame> frames;
  std::vector<Note> foreignCallers;
  /// Objects that may hold a fact about the device: what the runtime or an
  /// unseen function answered, or something computed from that. Each read of
  /// one, and each such answer, counts in `deviceReads`.
  std::set<unsigned> deviceFacts;
  uint64_t deviceReads = 0;
  uint64_t steps = 0;
  unsigned depth = 0;
  /// False on the trial runs that find what a loop changes.
  bool isRecording = true;
};

} // namespace kopt::host
