// RUN: %twins %s --kopt-arch=ascend950 --kopt-cores=4
// RUN: %exits 1 %ascend --kopt-arch=ascend910b --kopt-kernel=stages %s 2>&1 | FileCheck %s
// CHECK: error: 'Mutex::Lock<PIPE_MTE2>(0)' needs ascend950 [sync-invalid]
#include "common.h"
// -----
KERNEL stages(GM_ADDR x, GM_ADDR y, int32_t tiles) {
  TPipe pipe;
  auto both = Local(pipe, 2);
  MutexID ids[2] = {AllocMutexID(), AllocMutexID()};
  for (int32_t i = 0; i < tiles; ++i) {
    auto a = both[i % 2 * TILE]; // with i % 2 * TILE => 0: pipe-race
    MutexID id = ids[i % 2];
    Mutex::Lock<PIPE_MTE2>(id); // without: sync-invalid
    DataCopy(a, Own(x, tiles)[i * TILE], TILE);
    Mutex::Unlock<PIPE_MTE2>(id); // without: sync-invalid // with MTE2 => V: sync-invalid
    Mutex::Lock<PIPE_V>(id);
    Abs(a, a, TILE); // with Abs(a, a, TILE) => DataCopy(Own(y, tiles)[i * TILE], a, TILE): pipe-race
    Mutex::Unlock<PIPE_V>(id);
    Mutex::Lock<PIPE_MTE3>(id);
    DataCopy(Own(y, tiles)[i * TILE], a, TILE);
    Mutex::Unlock<PIPE_MTE3>(id);
  }
  ReleaseMutexID(ids[0]);
  ReleaseMutexID(ids[1]);
}
// -----
KERNEL literal_ids(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe);
  constexpr MutexID load = 27; // with 27 => 28: sync-invalid // with 27 => 3: pipe-race // with 27 => 200: sync-invalid // with 27 => 155: sync-invalid
  Mutex::Lock<PIPE_MTE2>(load);
  DataCopy(a, Own(x), TILE);
  Mutex::Unlock<PIPE_MTE2>(load);
  Mutex::Lock<PIPE_V>(27);
  Abs(a, a, TILE);
  Mutex::Unlock<PIPE_V>(27); // without: flag-unpaired
}
// -----
KERNEL beside_a_queue(GM_ADDR x) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> queue;
  pipe.InitBuffer(queue, 1, TILE);
  MutexID id = AllocMutexID(); // with AllocMutexID() => 0: sync-invalid
  Mutex::Lock<PIPE_V>(id);
  queue.FreeTensor(queue.AllocTensor<float>());
  Mutex::Unlock<PIPE_V>(id);
}
