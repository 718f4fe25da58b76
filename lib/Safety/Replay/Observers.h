// What watches a replay for each kind of unsafety.
#pragma once

#include "Safety/Question.h"
#include "Sync/Replay/ReplayInterpreter.h"

namespace kopt {

/// What a replay has shown.
struct Sighting {
  unsigned thread = 0;
  /// The access, the read of what is unwritten, or the arithmetic that
  /// overflows.
  const llvm::Instruction *site = nullptr;
  /// Where an unwritten or overflowed value does harm.
  const llvm::Instruction *use = nullptr;
  /// Of an access: where it starts, counted from the start of its buffer.
  int64_t offsetBytes = 0, bytes = 0;
  bool writes = false;
  /// Of an overflow: the true value, and how it is read.
  int64_t value = 0;
  bool isSigned = false;
  /// Of an unwritten value: the variable's name, quoted, and whether it is
  /// shared.
  std::string variable;
  bool isShared = false;
};

class SafetyObserver : public ReplayObserver {
public:
  std::optional<Sighting> sighting;
};

struct ReplayedAccess {
  /// The operand that is its address.
  unsigned operand = 0;
  Datum address;
  int64_t bytes = 0;
  unsigned flags = 0;
};

/// What the instruction is about to access, reads first.
SmallVector<ReplayedAccess, 2> accessesOf(const DecodedInstruction &step,
                                          const Frame &frame);

/// For Bounds and Alignment. The buffer's terms must be constants.
std::unique_ptr<SafetyObserver> watchAccess(const SyncModel &model,
                                            const Question &question,
                                            ReplayMemory &memory);

/// An iteration of a loop that would take a replay too long to reach.
struct LateIteration {
  Location loop;
  int64_t number = 0;
};

/// Follows the true values of one thread's 32-bit arithmetic. After the first
/// iterations of a `late` loop, its integers jump to where their steps lead.
std::unique_ptr<SafetyObserver>
watchOverflow(const Question &question, unsigned thread,
              const std::optional<LateIteration> &late);

/// Follows each unwritten byte through registers, shuffles and memory.
std::unique_ptr<SafetyObserver> watchUnwritten(const SyncModel &model,
                                               const Scenario &scenario);

} // namespace kopt
