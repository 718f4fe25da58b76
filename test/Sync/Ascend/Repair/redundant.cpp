// In source, spare synchronisation draws a remark.
// RUN: %ascend --kopt-arch=ascend910b --kopt-cores=2 %s 2>&1 | FileCheck %s --implicit-check-not=remark:
#include "common.h"

KERNEL twice(GM_ADDR x) {
  TPipe pipe;
  auto a = Local(pipe);
  DataCopy(a, Own(x), TILE);
  SetFlag<HardEvent::MTE2_V>(0);
  WaitFlag<HardEvent::MTE2_V>(0);
  // CHECK: redundant.cpp:[[@LINE+1]]:3: remark: the other synchronisation already gives this order [redundant-sync]
  PipeBarrier<PIPE_ALL>();
  Abs(a, a, TILE);
  PipeBarrier<PIPE_V>();
  Exp(a, a, TILE);
}
