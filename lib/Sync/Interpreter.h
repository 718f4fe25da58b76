// Runs a normalised kernel's instructions, exactly, as a program of the
// machine. It shares nothing with the lifter, so a replay checks the model too.
#pragma once

#include "Machine.h"
#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

/// A launch with nothing left open but the contents of memory.
struct Scenario {
  Dim3 block, grid;
  /// The blocks to run; those of a cluster are consecutive.
  std::vector<Dim3> blocks;
  /// One for each of the model's inputs.
  std::vector<int64_t> inputs;
  /// The threads to run first, numbered as the machine does.
  SmallVector<unsigned, 2> threads;
};

/// What memory holds where the kernel has not written.
enum class Contents {
  Random,
  Zeros,
  /// Each element is its own index, as in a permutation.
  Ascending,
  /// The same, far apart, as in a table of offsets.
  Spread,
};

/// A scalar's bits, sign-extended, and how far they can be trusted.
struct Datum {
  enum class Trust : uint8_t {
    Exact,
    /// From an operation that is not modelled.
    Invented,
    /// From a shuffle of a lane that was not there.
    Undefined,
  };
  int64_t bits = 0;
  Trust trust = Trust::Exact;
  /// Of an accumulator: the number of its product's group, from 1.
  uint32_t group = 0;
};

/// The memory of a run. Each global object starts at a multiple of
/// Machine::firstGlobal.
class ReplayMemory {
public:
  static constexpr uint64_t firstLocal = uint64_t(1) << 61;

  ReplayMemory(const SyncModel &model, const Scenario &scenario,
               Contents contents);

  int64_t addressOf(const llvm::Value &object);
  /// Null for an object that a loaded pointer leads to.
  const llvm::Value *objectAt(uint64_t location) const;
  static int64_t offsetAt(uint64_t location);
  /// Whether the kernel may write there.
  bool isWatched(uint64_t location) const;

  Datum load(uint64_t location, const Leaf &leaf);
  void store(uint64_t location, unsigned bytes, Datum value);
  void copy(uint64_t to, uint64_t from, int64_t bytes);
  /// Fills with whatever the input may hold.
  void fill(uint64_t location, int64_t bytes);

  /// Shared bytes that were read before any write, and never written.
  bool readsUnwrittenShared() const;

private:
  struct Word {
    uint64_t bits = 0;
    uint8_t written = 0;
    Datum::Trust trust = Datum::Trust::Exact;
    uint32_t group = 0;
  };
  int64_t initial(uint64_t location, const Leaf &leaf);

  const SyncModel &model;
  Contents contents;
  std::vector<const llvm::Value *> objects;
  llvm::DenseMap<const llvm::Value *, const MemoryObject *> modelled;
  llvm::DenseSet<const llvm::Value *> counters;
  llvm::DenseMap<uint64_t, int64_t> pointers;
  llvm::DenseMap<uint64_t, Word> words;
  llvm::DenseSet<uint64_t> readEarly;
  bool writesAnywhere = false;
};

/// One instruction's arithmetic on one leaf. Nothing if it is not modelled.
std::optional<int64_t> evaluateLeaf(const llvm::User &user, unsigned opcode,
                                    ArrayRef<int64_t> in);
std::optional<int64_t> evaluateUpdate(const llvm::Instruction &update,
                                      int64_t old, int64_t operand);
int64_t bitsOfReal(double value, const llvm::Type &type);

class Interpreter : public Program {
public:
  Interpreter(const SyncModel &model, const Scenario &scenario,
              Contents contents, Budget &budget);

  void resume(unsigned thread, Machine &machine) override;

  ReplayMemory memory;
  bool stopsAtGridWait = false;
  /// It goes on past a branch or a store that a made-up value decides.
  bool guesses = false;
  std::function<void(const llvm::Instruction &, unsigned flags,
                     uint64_t location)>
      onAccess;
  /// A thread left its shared variables, or failed an assertion.
  bool isInvalid = false;

private:
  /// An instruction, with the frame slots of its leaves.
  struct Step {
    const llvm::Instruction *instruction = nullptr;
    unsigned opcode = 0;
    std::optional<Primitive> primitive;
    unsigned result = 0;
    SmallVector<unsigned, 3> operands;
    /// Of the result, or of what is stored.
    SmallVector<Leaf, 1> leaves;
    /// Of an address: the scale of each index, then the constant offset. Of
    /// other instructions: each operand's number of leaves.
    SmallVector<int64_t, 3> numbers;
    unsigned flags = 0;
    Scope scope = Scope::Device;
    /// Its slot counts how often the thread has run it.
    unsigned visits = 0;
    struct Edge {
      unsigned target = 0;
      SmallVector<std::pair<unsigned, unsigned>, 0> moves;
    };
    SmallVector<Edge, 0> edges;
  };

  struct Frame {
    std::vector<Datum> slots;
    unsigned next = 0;
    bool isWaiting = false;

    /// The last shuffle that gave it an undefined value.
    Party undefinedFrom;
    bool readsOutsideMask = false;
    /// It has branched on such a value.
    bool isAstray = false;
    uint64_t lastPolled = 0;
    /// Its groups of warpgroup products: how many are committed and how many
    /// complete, and the last product.
    uint32_t committed = 0, completed = 0;
    const llvm::Instruction *product = nullptr;
    /// It has not computed with an accumulator since its last `wgmma.fence`.
    bool isFenced = false;
  };

  enum class Outcome { GoesOn, Pauses, IsLost };

  void compile();
  Step compileStep(const llvm::Instruction &instruction);
  unsigned slotOf(const llvm::Value &value);
  SmallVector<Datum, 1> evaluateConstant(const llvm::Value &value);
  Datum &at(unsigned slot);
  Outcome execute(const Step &step);
  void compute(const Step &step);
  void reinterpret(const Step &step);
  /// Reports a use of an accumulator that is in flight.
  void use(const Step &step, const Datum &value);
  Outcome branch(const Step &step);
  Outcome accessMemory(const Step &step);
  Outcome callPrimitive(const Step &step);
  void finishPrimitive(const Step &step, int64_t result);
  int64_t readRegister(SpecialRegister which, unsigned axis) const;
  /// The location of an access, after telling the machine of it.
  std::optional<uint64_t> touch(const Step &step, unsigned flags, Datum address,
                                int64_t bytes, Datum value);

  const SyncModel &model;
  const Scenario &scenario;
  const llvm::DataLayout &layout;
  Budget &budget;
  std::vector<Step> steps;
  llvm::DenseMap<const llvm::Value *, unsigned> slots;
  std::vector<Datum> constants;
  unsigned frameSize = 0;
  size_t liveSlots = 0;
  int64_t invented = 0;
  std::vector<Frame> frames;

  // The thread that is running.
  Machine *machine = nullptr;
  Frame *frame = nullptr;
  unsigned thread = 0;
};

} // namespace kopt
