// The instructions that an Ascend core issues: accesses to memory by one of its
// pipes, and synchronisation.
#pragma once

#include "Semantics/PipeKinds.h"
#include "kernel-opt/Model/SyncModel.h"

namespace kopt::pipes {

/// One operand of an instruction, such as the source of a `DataCopy`.
struct Access {
  const Event *event = nullptr;
  Pipe pipe = Pipe::S;
  /// It may touch `rows` runs of `bytes`, which start `stride` apart. A proof
  /// uses this footprint.
  Term bytes, rows, stride;
  /// It does touch this many bytes at the start of each run. A replay uses this
  /// smaller footprint, so that a race that it shows is real.
  Term certainBytes;
  /// The DescribeTensor before it, if the kernel was lifted with those.
  const Event *description = nullptr;

  bool isGlobal() const { return event->object->space != Space::Shared; }
  bool writes() const { return event->has(Writes); }
  bool isScalarRead() const { return pipe == Pipe::S && !writes(); }
  /// Whether `SetAtomicAdd` and its kin apply to it.
  bool canBeAtomic() const { return isGlobal() && writes() && pipe != Pipe::S; }
};

/// One instruction. It either has accesses, which never race with each other,
/// or is the synchronisation that the other members describe.
struct Step {
  /// Its first event. A step that a repair adds has the event of its site.
  const Event *event = nullptr;
  SmallVector<const Access *, 3> accesses;
  /// The operands of `kopt_pipe_sync`, which PipeOp explains. For `EnQue` and
  /// `FreeTensor`, `x` is reduced to the number of the queue's buffer. A
  /// ResetBuffers stands at a later allocation, and `x` is its generation.
  PipeOp operation = PipeOp::Barrier;
  Pipe pipe = Pipe::S;
  unsigned other = 0;
  Term x, y;
  /// It is neither, but one of LiftedKernel::usesWithoutBuffer.
  bool lacksBuffer = false;

  bool isSync() const { return accesses.empty() && !lacksBuffer; }
  bool is(PipeOp kind) const { return isSync() && operation == kind; }
  bool is(PipeOpFamily family) const {
    return isSync() && familyOf(operation) == family;
  }
};

/// The pipe that runs an access, or the first pipe that a synchronisation
/// names. LiftedKernel must have made a step of `event`.
inline Pipe pipeOf(const Event &event) {
  if (event.kind == Primitive::Access)
    return Pipe::S;
  Term pipe = event.operands[event.kind == Primitive::PipeSync ? 1 : 0];
  assert(pipe.constant() && "an event with an unknown pipe is refused");
  return Pipe(pipe->value);
}

inline bool isBetweenCores(const Step &step) {
  return step.is(PipeOpFamily::CrossCore);
}

} // namespace kopt::pipes
