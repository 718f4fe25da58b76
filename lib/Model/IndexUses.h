// Which of a kernel's integer instructions compute indices, and where one that
// has wrapped would do harm.
//
// LLVM's integers have no sign, and a sum may wrap and come back, as in
// `threadIdx.x - 1 + radius`. So a value is followed as a mathematical integer,
// and must fit only where it is read as a signed or an unsigned number: by an
// extension, a comparison or a division. An operation with `nsw` must fit too.
//
// Some wrapping is meant: that of a hash, a value that is then masked or taken
// modulo a size, a test for a carry, and a negative value in an unsigned
// comparison.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace llvm {
class BasicBlock;
class DominatorTree;
class Function;
class Instruction;
class Value;
} // namespace llvm

namespace kopt {

/// How an instruction reads its 32-bit operands.
enum class Signedness : uint8_t { Modular, Signed, Unsigned };
Signedness signednessOf(const llvm::Instruction &instruction);

/// Whether it reads its operands so that their wrapping is meant.
bool reducesOperands(const llvm::Instruction &instruction);

/// Whether it reduces a value in a way that plain index arithmetic does too, as
/// `i % width` and a cast to a byte do.
bool mayReduceIndex(const llvm::Instruction &instruction);

/// Whether it is a truncation to 16 or 32 bits that should keep the value, and
/// does not take a field out of a word.
bool narrowsIndex(const llvm::Instruction &instruction);

class IndexUses {
public:
  /// What a value goes into. A later one includes the earlier.
  enum class Role : uint8_t {
    None,
    /// An address or a branch, but only once it has been reduced.
    Reduced,
    Guard,
    Address,
  };

  IndexUses(const llvm::Function &kernel,
            const llvm::DominatorTree &dominators);

  Role roleOf(const llvm::Instruction &value) const {
    return roles.lookup(&value);
  }
  /// What goes into an address as it is, is no hash whatever its constants.
  bool isHash(const llvm::Value &value) const;
  /// The last block that runs whenever `value` reaches an address or a branch.
  const llvm::BasicBlock *blockOfUses(const llvm::Instruction &value) const {
    return blocks.lookup(&value);
  }

private:
  void findRoles(const llvm::Function &kernel);
  void findHashes(const llvm::Function &kernel);
  void findBlocks(const llvm::Function &kernel,
                  const llvm::DominatorTree &dominators);

  llvm::DenseMap<const llvm::Instruction *, Role> roles;
  llvm::DenseSet<const llvm::Value *> hashes;
  llvm::DenseMap<const llvm::Instruction *, const llvm::BasicBlock *> blocks;
};

} // namespace kopt
