#include "Sync/Ascend/Channels.h"

namespace kopt::pipes {

using Do = Effect::Kind;

Term vectorIndexOf(const CoreId &core, const LiftedKernel &lifted) {
  return lifted.vectorsPerBlock() == 2 ? core.block * 2 + core.coreInBlock - 1
                                       : core.block;
}

Term feeds(const Channel &channel, const CoreId &setter, const CoreId &waiter,
           const LiftedKernel &lifted) {
  auto isCube = [&](const CoreId &core) {
    return lifted.pool.number(lifted.isCube(0)) & equal(core.coreInBlock, 0);
  };
  Term areVectors = ~isCube(setter) & ~isCube(waiter),
       isAlike = areVectors | (isCube(setter) & isCube(waiter)),
       isMate = equal(setter.block, waiter.block),
       from = vectorIndexOf(setter, lifted), to = vectorIndexOf(waiter, lifted);
  switch (channel.kind) {
  case Channel::Kind::Flag:
    // One of the two is the cube core, which is core 0.
    if (channel.second == BetweenCubeAndOneVector)
      return isMate & ~isAlike &
             equal(setter.coreInBlock + waiter.coreInBlock,
                   channel.first < secondVectorIds ? 1 : 2);
    return channel.second == AmongOneKind        ? isAlike
           : channel.second == AmongBlockVectors ? isMate & areVectors
                                                 : isMate & ~isAlike;
  case Channel::Kind::Barrier:
    return channel.second & WithCubes ? lifted.pool.number(1)
           : channel.first == 0       ? areVectors
                                      : areVectors & less(from, channel.first) &
                                            less(to, channel.first);
  case Channel::Kind::Slot:
    return areVectors & equal(from, channel.first);
  case Channel::Kind::BlockChain:
    // The last vector core feeds the first, for the next round.
    return areVectors &
           (equal(from + 1, to) |
            (equal(to, 0) & equal(from + 1, lifted.model.gridSize[0] *
                                                lifted.vectorsPerBlock())));
  }
  llvm_unreachable("every kind has a case");
}

Term creditOf(const Channel &channel, const CoreId &waiter,
              const LiftedKernel &lifted) {
  TermPool &pool = lifted.pool;
  return select(pool.number(channel.kind == Channel::Kind::BlockChain) &
                    equal(vectorIndexOf(waiter, lifted), 0),
                pool.number(1), pool.number(0));
}

SmallVector<Effect, 3> crossCoreEffects(const Step &step, int64_t x, int64_t y,
                                        unsigned coreInBlock,
                                        const LiftedKernel &lifted) {
  Effect drain{Do::Drain, Pipe::All};
  auto send = [](Channel channel) {
    return Effect{Do::Send, Pipe::S, {}, channel};
  };
  auto receive = [](Channel channel) {
    return Effect{Do::Receive, Pipe::S, {}, channel};
  };
  Channel all{Channel::Kind::Barrier, x, step.other},
      slot{Channel::Kind::Slot, x, y}, order{Channel::Kind::BlockChain};
  // In mode 4 a channel has the id by which the cube core knows it.
  int64_t id = lifted.options.arch.signalsOneVectorCore &&
                       step.other == BetweenCubeAndOneVector && coreInBlock == 2
                   ? x + secondVectorIds
                   : x;
  switch (step.operation) {
  case PipeOp::CrossSet:
    return {{Do::Send, step.pipe, {}, {Channel::Kind::Flag, id, step.other}}};
  case PipeOp::CrossWait:
    return {{Do::Receive,
             lifted.options.arch.waitsOnPipes && step.pipe != Pipe::All
                 ? step.pipe
                 : Pipe::S,
             {},
             {Channel::Kind::Flag, id}}};
  case PipeOp::SyncAll:
    if (lifted.isCube(coreInBlock) && !(step.other & WithCubes))
      return {};
    return {drain, send(all), receive(all)};
  case PipeOp::SlotSet:
    return {drain, send(slot)};
  case PipeOp::SlotWait:
    return {drain, receive(slot)};
  case PipeOp::InitOrder:
    return {drain};
  case PipeOp::WaitPrevious:
    return {drain, receive(order)};
  case PipeOp::NotifyNext:
    return {drain, send(order)};
  default:
    return {};
  }
}

} // namespace kopt::pipes
