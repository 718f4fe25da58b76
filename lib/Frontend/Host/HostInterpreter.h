// The host interpreter: an abstract interpreter over clang's AST.
//
// Whether a kernel has a race, or fits on a GPU, depends on how it is launched,
// and a launch is seldom written with literals:
//
//   int threads = 256;
//   if (n < threads) return;
//   scale<<<(n + threads - 1) / threads, threads>>>(data, n);
//
// The interpreter runs the host code with a symbol for each integer that it
// does not know (see HostState.h). Here it records a block of 256, a grid of
// `(n + 255) / 256`, and the fact `n >= 256`.
//
// What it records about a launch is meant to hold on every path to it. Both
// sides of a branch are run and their states joined. A short loop is unrolled;
// any other is run once, after forgetting all that its body changes. A call is
// entered if the callee is small or leads to a launch, and otherwise forgets
// all that the callee could reach. It does assume that symbolic arithmetic
// never overflows, and it does not find every launch; docs/launches.md lists
// the limits.
//
// Statements, expressions and calls evaluate each other recursively, so they
// are one class, with a source file for each.
#pragma once

#include "Frontend/Host/HostIndex.h"
#include "Frontend/Host/HostOverflows.h"
#include "Frontend/Host/HostState.h"
#include "Frontend/Host/LaunchRecorder.h"
#include "Frontend/Host/RepeatedPointers.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <deque>

namespace kopt::host {

/// The part of an object that belongs to one of its base classes.
Place basePart(const Place &object, clang::QualType base);
Place basePart(Place object, const clang::CastExpr &cast);

/// Skips the nodes that only wrap another expression.
const clang::Expr &unwrap(const clang::Expr &expression);

/// A deeper expression makes the interpreter forget everything instead of
/// recursing, so that its stack stays bounded.
inline constexpr unsigned deepestNesting = 400;

/// Whether it is a tensor or a vector of integers, which HostTensors.cpp
/// follows.
bool holdsShape(const clang::CXXRecordDecl &record);

class HostInterpreter {
public:
  HostInterpreter(clang::ASTContext &context, const HostIndex &index,
                  LaunchRecorder &recorder)
      : context(context), index(index), recorder(recorder) {}

  /// Runs `function` on unknown arguments, or on those of another file's call.
  void runRoot(const clang::FunctionDecl &function,
               const LauncherCall *call = nullptr);
  /// Runs `function` on unknown arguments, and marks its launches as unread.
  void runForUnreadCallers(const clang::FunctionDecl &function);
  void runInitializer(const clang::VarDecl &global);

  /// The relevant functions that were called but not entered. Their launches
  /// are found only if they are run as roots. One with no definition is null.
  ArrayRef<const clang::FunctionDecl *> skippedFunctions() const {
    return skipped.getArrayRef();
  }

private:
  /// One call that is being interpreted.
  struct Frame {
    /// Null while the initialiser of a global is evaluated.
    const clang::FunctionDecl *function = nullptr;
    Location callSite;
    /// `*this`, and where the return value goes.
    Place self, result;
    std::map<const clang::ValueDecl *, Place> variables;
    /// The states that leave by `return`, `break` and `continue`.
    std::vector<State> returned, broken, continued;
  };

  struct Loop {
    const clang::Stmt *whole, *body;
    const clang::Expr *condition = nullptr, *step = nullptr;
    /// A variable that the condition or the range declares in each iteration.
    const clang::Stmt *declaration = nullptr;
    bool testsFirst = true;
    /// For a range-based `for`, whose iterators are not modelled.
    bool hasUnknownCondition = false;
  };

  /// The last stream capture of this run.
  struct CapturedGraph {
    /// The capture has begun and not ended.
    bool isOpen = false;
    /// `work` is all that it does, on every path.
    bool isUnderstood = false;
    bool isDryRun = false;
    /// The run has made another graph, or has edited this one.
    bool hasOthers = false;
    bool exists = false;
    /// What held when the capture began.
    std::vector<Expr> facts;
    DeviceState before;
    std::vector<std::function<void()>> work;
  };

  // Control flow, in HostStatements.cpp.
  void execute(const clang::Stmt *statement);
  void declare(const clang::VarDecl &variable);
  /// The truth value of `condition`, simplified by the path condition.
  Expr evaluateCondition(const clang::Expr &condition);
  /// Runs each side that `condition` allows, and joins the states.
  void branch(const Expr &condition, llvm::function_ref<void()> ifTrue,
              llvm::function_ref<void()> ifFalse);
  /// Joins `states` into the current state, and empties the list.
  void joinAll(std::vector<State> &states);
  void executeSwitch(const clang::SwitchStmt &statement);
  /// Returns whether the loop's condition was a constant in this iteration.
  bool executeIteration(const Loop &loop);
  /// Runs iterations while the condition is a constant. Returns whether the
  /// loop ended within the limit for unrolling.
  bool unroll(const Loop &loop);
  /// Returns the result of `work`, undoes its effects and records no launch.
  bool dryRun(llvm::function_ref<bool()> work);
  /// Widens the state until it covers the start of every iteration.
  void forgetLoopVariants(const Loop &loop);
  void executeLoop(const Loop &loop);

  // The values that loops sweep through, in HostSweeps.cpp.
  /// Adds the start and the stride of each counter that has been forgotten
  /// since `entry`, the state before the loop.
  void describeCounters(const Loop &loop, const State &entry);
  /// Returns false, having done nothing, unless the loop launches kernels and
  /// its range is a short list.
  bool unrollRange(const clang::CXXForRangeStmt &loop);

  // Choices among a few values, in HostChoices.cpp.
  /// As Memory::join, but keeps the choices among kernels and constants.
  State join(State one, State other, const Expr &condition = {});
  /// A copy of the element at `position` after `first`, if that is a read of a
  /// short table whose contents are known.
  std::optional<Place> chooseElement(const clang::ArraySubscriptExpr &element,
                                     const Place &first, const Expr &position);
  using KernelAction = llvm::function_ref<void(const clang::FunctionDecl *)>;
  /// Calls `launch` for each kernel that `pointer`, whose value is `value`, may
  /// hold, under the condition that it does. With no kernel it passes null.
  void forEachKernel(const Value &value, const clang::Expr &pointer,
                     KernelAction launch);

  // Pointers in loops, in HostLoopPointers.cpp.
  /// Gives the widened state back what can be known of the pointers that the
  /// loop changes. `entry` and `older` are from before the widening. Returns
  /// the symbol that chooses among their values, or "".
  std::string followPointers(const Loop &loop, const State &entry,
                             const Memory::NameCounts &older);
  /// After a loop, it is not known which of those choices its last trip made.
  void doubtChoicesBy(StringRef trip);

  // The values of expressions, in HostExpressions.cpp.
  Value evaluate(const clang::Expr &expression);
  Value evaluateCast(const clang::CastExpr &cast);
  Value evaluateUnary(const clang::UnaryOperator &operation);
  /// An operator that yields an lvalue, such as `=`, gives a pointer to it.
  Value evaluateBinary(const clang::BinaryOperator &operation);
  /// As wrapToType, for the result of `site`, and notes an overflow.
  Value wrap(const Value &value, clang::QualType type, const clang::Expr &site);
  void evaluateForEffects(const clang::Expr &expression);
  Value load(const Place &place, clang::QualType type);
  /// A pointer to `place`, whose object thereby escapes.
  Value addressOf(const Place &place);
  /// What `pointer` points to. Unlike evaluating it, this does not let `this`
  /// escape.
  Place locateSelf(const clang::Expr &pointer);
  /// The same for a launch's array of arguments, which the runtime only reads.
  Place locateArgumentArray(const clang::Expr &pointer);

  // Lvalues and initialisation, in HostPlaces.cpp.
  /// The place that an lvalue names, or a temporary that holds an rvalue.
  Place locate(const clang::Expr &expression);
  Place locateVariable(const clang::ValueDecl &declaration);
  Place locateMember(const clang::MemberExpr &member);
  Place temporary(const clang::Expr &expression);
  /// initializeValue, and notes whether the value depends on the device.
  void initialize(const Place &place, const clang::Expr &expression);
  void initializeValue(const Place &place, const clang::Expr &expression);
  void initializeList(const Place &place, const clang::InitListExpr &list);
  /// Initialises a field or a result of `type`. A reference is stored as a
  /// pointer.
  void bind(const Place &place, const clang::Expr &expression,
            clang::QualType type);

  // Pointers, in HostIndirection.cpp.
  /// The element of `type` that lies `index` elements after `first`.
  Place elementOf(const Place &first, const Expr &index,
                  clang::QualType type) const;
  /// As computeBinary, and also for pointers to buffers.
  Value combine(clang::BinaryOperatorKind kind, const Value &left,
                clang::QualType leftType, const Value &right,
                clang::QualType rightType);
  /// Assigns to a scalar of `type`.
  void store(const Place &place, const Value &value, clang::QualType type);
  Value evaluateNew(const clang::CXXNewExpr &allocation);
  /// Returns false, having done nothing, unless it is `std::swap` of plain
  /// data.
  bool callSwap(const clang::FunctionDecl &callee, const clang::CallExpr &call);
  /// The result of a library function that gives a container's buffer or one of
  /// its elements. Nothing, with nothing done, for any other.
  std::optional<Value> callAccessor(const clang::FunctionDecl &callee,
                                    const Place &self,
                                    ArrayRef<const clang::Expr *> arguments);
  /// The result of a call such as `tensor.size(1)` that is not entered. It
  /// reads as a field would, so two calls on an unchanged object agree.
  std::optional<Value> callShapeGetter(const clang::CXXMethodDecl &method,
                                       const Place &self,
                                       ArrayRef<const clang::Expr *> arguments);
  /// These four are in HostTensors.cpp. The first two return false or nothing
  /// for what they do not model.
  bool constructShaped(const Place &place,
                       const clang::CXXConstructExpr &construction);
  std::optional<Value> callShaped(const clang::CXXMethodDecl &method,
                                  const Place &self,
                                  ArrayRef<const clang::Expr *> arguments);
  /// Unknown unless `place` is a whole variable.
  Value nameOfTensor(Place place);
  /// As `forgetReachable`, for a call that resizes no tensor.
  void forgetAllButShapes();
  /// The value of one of `repeatedPointers`.
  Value evaluateRepeated(const clang::Expr &pointer);

  // Globals, in HostGlobals.cpp.
  /// Makes an object for each of the program's globals that may change.
  void declareGlobals();
  /// Whether this file neither sets `global` nor gives it a known start.
  bool isInputGlobal(const clang::VarDecl &global) const;
  /// Gives the globals the values with which `main` starts.
  void initializeGlobals();
  /// For a call of the program's own code, which may set any global.
  void forgetGlobals();
  /// Forgets the numbers that a callback or a destructor could change.
  void forgetReachable();

  // Device memory, in HostDeviceMemory.cpp.
  Place locateDeviceVariable(const clang::VarDecl &variable);
  /// Returns false, having done nothing, unless `call` gives a new buffer or
  /// the address of a device variable.
  bool callAllocator(const clang::FunctionDecl &callee,
                     const clang::CallExpr &call);
  /// Returns false, having done nothing, unless it is Thrust's, of a given
  /// size.
  bool constructDeviceVector(const Place &place,
                             const clang::CXXConstructExpr &construction);
  /// The buffer of a Thrust vector of `count` elements.
  Value allocateVector(const clang::CXXRecordDecl &vector, const Expr &count,
                       const clang::Expr &site);
  /// The effects on device memory of a call that is not entered.
  void applyToDevice(const clang::FunctionDecl *callee, bool isLibrary,
                     ArrayRef<const clang::Expr *> arguments,
                     ArrayRef<Place> places);
  void writeDevice(const Address &address, const Expr &bytes,
                   std::vector<HostValue> nonZeros = {});
  void setDevice(const Address &address, const Expr &byte, const Expr &bytes);
  /// `from` is where the argument `source` points.
  void copyToDevice(const Address &address, const clang::Expr &source,
                    const Place &from, const Expr &bytes);
  void loseTrackOfDevice();
  /// Puts the initial values of the index's fixed constants on the device.
  void declareConstants();

  // Captured graphs, in HostGraphs.cpp.
  /// Returns false unless the runtime's function `name` begins or ends a
  /// capture, or launches a graph whose work is known.
  bool callGraph(StringRef name);
  /// If a capture is open, `work` is done again at each launch of its graph.
  void addToCapture(std::function<void()> work);

  // Calls, in HostCalls.cpp.
  void call(const Place &result, const clang::CallExpr &call);
  void construct(const Place &place,
                 const clang::CXXConstructExpr &construction);
  void capture(const Place &place, const clang::LambdaExpr &lambda);
  /// The result of a library function that is modelled, such as `min` or
  /// `ceil`.
  std::optional<Value> callBuiltin(const clang::FunctionDecl &callee,
                                   const clang::CallExpr &call);
  /// Evaluates the arguments, and enters `callee` or treats it as opaque.
  /// `callee` is null if it is not known.
  void invoke(const clang::FunctionDecl *callee, const clang::Expr &site,
              const Place &self, ArrayRef<const clang::Expr *> arguments,
              const Place &result);
  bool shouldEnter(const clang::FunctionDecl &callee) const;
  void enter(Frame entered);

  // Calls that are not entered, in HostOpaqueCalls.cpp.
  /// Whether what `callee` returns and writes comes from outside this file.
  bool givesInput(const clang::FunctionDecl *callee) const;
  void updateLastLaunch(const clang::FunctionDecl *callee);
  /// Returns false, having done nothing, unless it is a `memset` to 0 or a
  /// `memcpy` of one whole object.
  bool callMemoryFunction(StringRef name,
                          ArrayRef<const clang::Expr *> arguments,
                          ArrayRef<Place> places);
  /// Applies the effects of a call that is not entered. `places` hold the
  /// values of `arguments`.
  void callOpaque(const clang::FunctionDecl *callee, const Place &self,
                  ArrayRef<const clang::Expr *> arguments,
                  ArrayRef<Place> places);

  // The CUDA runtime, in HostRuntime.cpp.
  void launchWithChevrons(const clang::CUDAKernelCallExpr &call);
  /// Returns false, having done nothing, unless `call` launches or configures a
  /// kernel.
  bool callRuntime(RuntimeCall kind, const clang::CallExpr &call);
  /// A struct is given as a pointer to it.
  Value evaluateArgument(const clang::Expr &argument);
  void setAttribute(const clang::CallExpr &call);
  void launchThroughDriver(const clang::FunctionDecl *kernel,
                           const clang::CallExpr &call);
  void launchInGraph(const clang::CallExpr &call);
  /// In HostQueries.cpp.
  void queryDevice(const clang::CallExpr &call);
  /// The launch is dropped if `kernel` is null, which means not known.
  void recordLaunch(const clang::FunctionDecl *kernel, Launch launch,
                    ArrayRef<Value> arguments, const Value &stream,
                    const clang::Expr &site);
  void recordForeignCall(const clang::FunctionDecl &callee,
                         const clang::Expr &site, ArrayRef<Place> places);
  /// The call stack as notes for a diagnostic, innermost first.
  std::vector<Note> callers() const;

  Frame &frame() { return frames.back(); }
  void reset();
  bool shouldRecord() const { return !isDryRun && state.isReachable; }
  bool isOverBudget() const {
    return steps > (earlierSteps > mostSteps / 2 ? fewSteps : mostSteps);
  }

  /// The budget for one root. Beyond it, calls are not entered and loops forget
  /// everything.
  static constexpr uint64_t mostSteps = 2000000;
  /// The budget once the earlier roots have taken half as much. Each function
  /// that is not entered becomes a root, so a deep tree of calls makes many.
  static constexpr uint64_t fewSteps = mostSteps / 100;

  clang::ASTContext &context;
  const HostIndex &index;
  LaunchRecorder &recorder;
  Memory memory;
  State state;
  std::deque<Frame> frames;
  DeviceLog deviceLog;
  CapturedGraph graph;
  std::optional<llvm::SetVector<const clang::VarDecl *>> trackedGlobals;
  llvm::MapVector<const clang::VarDecl *, Place> globalPlaces;
  /// The buffer that each device variable is, and those that are
  /// `__constant__`.
  std::map<const clang::VarDecl *, std::string> deviceVariables;
  std::set<std::string> constantVariables;
  /// The calls in another file that lead to the root.
  std::vector<Note> foreignCallers;
  /// The objects that may hold a property of the GPU: the result of a device
  /// query or of a function that was not entered, or a value computed from one.
  std::set<unsigned> deviceDependent;
  /// Counts such results and the reads of such objects. An expression depends
  /// on the device if this grows while it is evaluated.
  uint64_t deviceReads = 0;
  HostOverflows overflows;
  /// The objects that are tensors whose shape has been asked for.
  std::set<unsigned> tensors;
  uint64_t steps = 0, earlierSteps = 0;
  unsigned depth = 0;
  bool isDryRun = false;
  /// This run has used a global that other files could link against.
  bool readsExportedGlobal = false;
  /// This run may have made a stream for which the default one does not wait.
  bool hasNonBlockingStream = false;
  /// Among the arguments that are being evaluated.
  RepeatedPointers repeatedPointers;
  /// The launches being recorded may never happen in this form.
  bool isLaunchGuessed = false;
  /// The kernels that choices refer to.
  llvm::SetVector<const clang::FunctionDecl *> chosenKernels;
  llvm::SetVector<const clang::FunctionDecl *> skipped;
};

} // namespace kopt::host
