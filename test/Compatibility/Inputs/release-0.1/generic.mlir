"builtin.module"() ({
  "func.func"() <{function_type = (memref<?xf32>, index) -> (), sym_name = "all"}> ({
  ^bb0(%arg0: memref<?xf32>, %arg1: index):
    %0 = "pipe.alloc"() <{memory = 4 : i32}> : () -> memref<16x16xf32>
    "pipe.work"(%arg0, %0) <{operandSegmentSizes = array<i32: 1, 1>, pipe = 4 : i32}> : (memref<?xf32>, memref<16x16xf32>) -> ()
    "pipe.work"(%0) <{accumulates, operandSegmentSizes = array<i32: 0, 1>, pipe = 2 : i32}> : (memref<16x16xf32>) -> ()
    %1 = "pipe.buffer"(%arg1, %arg1) <{memory = 0 : i32}> : (index, index) -> index
    %2 = "pipe.access"(%1, %arg1, %arg1, %arg1, %arg1) <{flags = 1 : i32, pipe = 0 : i32}> : (index, index, index, index, index) -> index
    %3 = "pipe.core"() <{query = 0 : i32}> : () -> index
    %4 = "pipe.core"(%arg1) <{query = 5 : i32}> : (index) -> index
    "pipe.set_flag"(%arg1) <{other = 1 : i32, pipe = 4 : i32}> : (index) -> ()
    "pipe.wait_flag"(%arg1) <{other = 1 : i32, pipe = 4 : i32}> : (index) -> ()
    "pipe.barrier"() <{pipe = 6 : i32}> : () -> ()
    "pipe.data_barrier"() <{other = 1 : i32}> : () -> ()
    "pipe.lock"(%arg1) <{pipe = 1 : i32}> : (index) -> ()
    "pipe.unlock"(%arg1) <{pipe = 1 : i32}> : (index) -> ()
    %5 = "pipe.take"(%1) <{other = 1 : i32, pipe = 4 : i32}> : (index) -> index
    "pipe.enqueue"(%5, %1) <{other = 1 : i32, pipe = 4 : i32}> : (index, index) -> ()
    %6 = "pipe.dequeue"(%1) <{other = 1 : i32, pipe = 4 : i32}> : (index) -> index
    "pipe.free"(%6, %1) <{other = 1 : i32, pipe = 4 : i32}> : (index, index) -> ()
    "pipe.cross_set"(%arg1) <{other = 2 : i32, pipe = 7 : i32}> : (index) -> ()
    "pipe.cross_wait"(%arg1) <{other = 0 : i32, pipe = 0 : i32}> : (index) -> ()
    "pipe.sync_all"() <{other = 0 : i32}> : () -> ()
    "pipe.sync_all"(%arg1) <{other = 2 : i32}> : (index) -> ()
    "pipe.slot_set"(%3, %arg1) : (index, index) -> ()
    "pipe.slot_wait"(%3, %arg1) : (index, index) -> ()
    "pipe.init_order"() : () -> ()
    "pipe.wait_previous"() : () -> ()
    "pipe.notify_next"() : () -> ()
    "pipe.wait_task"() : () -> ()
    "pipe.start_task"() <{other = 7 : i32, pipe = 5 : i32}> : () -> ()
    "pipe.atomic"() <{other = 1 : i32}> : () -> ()
    "pipe.finish"() <{pipe = 8 : i32}> : () -> ()
    %7 = "pipe.reserve_id"(%arg1) <{other = 0 : i32, pipe = 1 : i32}> : (index) -> index
    "pipe.release_id"(%7) <{other = 0 : i32, pipe = 1 : i32}> : (index) -> ()
    "func.return"() : () -> ()
  }) {pipe.arch = "ascend950", pipe.kernel = "mix_1_2"} : () -> ()
}) : () -> ()

