// Dead-code elimination and liveness on the machine form.
//
// The selector emits every operand by itself even where a user fuses it, as the
// multiply of `a * b + c`, and relies on this file to delete it. Liveness is
// then found one register at a time, by walking back from each use to the
// definition, which costs only as much as the live ranges are long.
#include "kernel-opt/Model/Machine.h"

#include "llvm/ADT/BitVector.h"

namespace kopt {

/// Keeps the instructions that have an effect, and all that they depend on.
static void removeDeadCode(MachineKernel &kernel) {
  std::vector<const MachineInstruction *> definers(kernel.registers.size());
  std::vector<const MachinePhi *> phis(kernel.registers.size());
  llvm::BitVector needed(kernel.registers.size());
  std::vector<Reg> work;
  for (const MachineBlock &block : kernel.blocks) {
    for (const MachinePhi &phi : block.phis)
      phis[phi.def] = &phi;
    for (const MachineInstruction &instruction : block.instructions) {
      for (Reg def : instruction.defs)
        definers[def] = &instruction;
      if (instruction.hasEffect())
        llvm::append_range(work, instruction.uses);
    }
  }
  while (!work.empty()) {
    Reg reg = work.back();
    work.pop_back();
    if (reg == noReg || needed[reg])
      continue;
    needed.set(reg);
    if (definers[reg])
      llvm::append_range(work, definers[reg]->uses);
    else if (phis[reg])
      llvm::append_range(work, llvm::make_second_range(phis[reg]->incoming));
  }
  for (MachineBlock &block : kernel.blocks) {
    llvm::erase_if(block.phis,
                   [&](const MachinePhi &phi) { return !needed[phi.def]; });
    llvm::erase_if(block.instructions,
                   [&](const MachineInstruction &instruction) {
                     return !instruction.hasEffect() &&
                            llvm::none_of(instruction.defs,
                                          [&](Reg def) { return needed[def]; });
                   });
  }
}

void computeLiveness(MachineKernel &kernel) {
  removeDeadCode(kernel);

  // For each register, the blocks at whose end a use needs it.
  std::vector<SmallVector<unsigned, 2>> neededAfter(kernel.registers.size());
  std::vector<unsigned> lastUser(kernel.registers.size(), UINT_MAX);
  for (auto [index, block] : llvm::enumerate(kernel.blocks)) {
    for (const MachinePhi &phi : block.phis)
      for (auto [predecessor, reg] : phi.incoming)
        if (reg != noReg)
          neededAfter[reg].push_back(predecessor);
    for (const MachineInstruction &instruction : block.instructions)
      for (Reg use : instruction.uses)
        if (kernel.registers[use].block != index &&
            std::exchange(lastUser[use], index) != index)
          llvm::append_range(neededAfter[use], block.predecessors);
  }

  // In SSA form a register is live on every path back to its definition.
  for (auto [reg, work] : llvm::enumerate(neededAfter)) {
    while (!work.empty()) {
      unsigned index = work.pop_back_val();
      MachineBlock &block = kernel.blocks[index];
      // Registers are handled in order, so one that is already listed is last.
      if (!block.liveOut.empty() && block.liveOut.back() == reg)
        continue;
      block.liveOut.push_back(reg);
      if (index != kernel.registers[reg].block)
        llvm::append_range(work, block.predecessors);
    }
  }
}

} // namespace kopt
