// Tensors, sides and event ids that a loop hands on from one iteration to the next.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=2
#include "common.h"

/// Loads a tile into one of two buffers and works on it.
__aicore__ inline void Step(LocalTensor<float> tile, GM_ADDR x, int32_t id) {
  WaitFlag<HardEvent::V_MTE2>(id);
  DataCopy(tile, Own(x), TILE);
  SetFlag<HardEvent::MTE2_V>(id);
  WaitFlag<HardEvent::MTE2_V>(id);
  Abs(tile, tile, TILE);
  SetFlag<HardEvent::V_MTE2>(id);
}
struct BothSides {
  __aicore__ inline BothSides() { SetFlag<HardEvent::V_MTE2>(0); SetFlag<HardEvent::V_MTE2>(1); }
  __aicore__ inline ~BothSides() { WaitFlag<HardEvent::V_MTE2>(0); WaitFlag<HardEvent::V_MTE2>(1); }
};
// -----
// The next tile is loaded while this one is worked on.
KERNEL swap_if_there_is_more(GM_ADDR x, int32_t tiles) {
  TPipe pipe;
  auto current = Local(pipe), next = Local(pipe);
  DataCopy(current, Own(x), TILE);
  PipeBarrier<PIPE_ALL>();
  for (int32_t i = 0; i < tiles; ++i) {
    if (i + 1 < tiles)
      DataCopy(next, Own(x), TILE);
    Abs(current, current, TILE);
    if (i + 1 < tiles) {
      PipeBarrier<PIPE_ALL>(); // without: pipe-race
      auto old = current;
      current = next;
      next = old; // without: pipe-race
    }
  }
}
// -----
KERNEL skipped_iterations(GM_ADDR x, GM_ADDR mask, int32_t tiles) {
  TPipe pipe;
  LocalTensor<float> buffers[] = {Local(pipe), Local(pipe)};
  BothSides sides;
  int32_t side = 0;
  for (int32_t i = 0; i < tiles; ++i) {
    if (Global<int32_t>(mask).GetValue(i) == 0)
      continue;
    Step(buffers[side], x, side); // with buffers[side] => buffers[0]: pipe-race
    side = 1 - side;
  }
}
// -----
KERNEL side_across_loops(GM_ADDR x, int32_t rows, int32_t tiles) {
  TPipe pipe;
  auto both = Local(pipe, 2);
  BothSides sides;
  int32_t side = 0;
  for (int32_t row = 0; row < rows; ++row)
    for (int32_t i = 0; i < tiles; ++i) {
      Step(both[side * TILE], x, side); // with side * TILE => i % 2 * TILE: pipe-race
      side ^= 1;
    }
}
// -----
KERNEL count_across_loops(GM_ADDR x, uint32_t rows, uint32_t tiles) {
  TPipe pipe;
  auto both = Local(pipe, 2);
  BothSides sides;
  uint32_t count = 0;
  for (uint32_t row = 0; row < rows; ++row)
    for (uint32_t i = 0; i < tiles; ++i, ++count)
      Step(both[count % 2 * TILE], x, count % 2); // with [count => [i: pipe-race
}
// -----
KERNEL count_across_ragged_loops(GM_ADDR x, int32_t batches, int32_t rows) {
  TPipe pipe;
  auto both = Local(pipe, 2);
  BothSides sides;
  int64_t count = 0;
  for (int32_t batch = 0; batch < batches; ++batch)
    for (int32_t row = 0; row < rows; ++row)
      for (int32_t i = 0; i <= row; ++i, ++count)
        Step(both[(count & 1) * TILE], x, count & 1); // with [(count => [(i: pipe-race
}
// -----
// Each iteration works on the tensor that the one before it took from the queue.
KERNEL tensor_from_a_queue(GM_ADDR x, int32_t tiles) {
  TPipe pipe;
  TQue<TPosition::VECIN, 2> queue;
  pipe.InitBuffer(queue, 2, TILE * sizeof(float)); // with queue, 2 => queue, 1: sync-deadlock
  auto load = [&] {
    auto tile = queue.AllocTensor<float>();
    DataCopy(tile, Own(x), TILE);
    queue.EnQue(tile);
    return queue.DeQue<float>();
  };
  LocalTensor<float> current = load();
  for (int32_t i = 0; i < tiles; ++i) {
    auto next = load();
    Abs(current, current, TILE); // with current, TILE); => current, TILE); DataCopy(current, Own(x), TILE);: pipe-race
    queue.FreeTensor(current);
    current = next; // without: flag-unpaired
  }
  queue.FreeTensor(current);
}
// -----
// A tensor is kept until its row is done, and is null before the first.
KERNEL tensor_for_a_row(GM_ADDR x, int32_t tiles) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> queue;
  pipe.InitBuffer(queue, 2, TILE * sizeof(float));
  LocalTensor<float> row;
  bool isHeld = false;
  for (int32_t i = 0; i < tiles; ++i) {
    if (!isHeld) {
      row = queue.AllocTensor<float>();
      DataCopy(row, Own(x), TILE);
      queue.EnQue(row); row = queue.DeQue<float>(); // without: pipe-race
      isHeld = true;
    }
    Abs(row, row, TILE);
    if (i % 3 == 2) {
      queue.FreeTensor(row);
      isHeld = false;
    }
  }
  if (isHeld) // without: flag-unpaired
    queue.FreeTensor(row);
}
