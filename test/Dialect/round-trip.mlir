// Every operation prints as it is written here, through text, generic text and bytecode.
// DEFINE: %{same} = grep -v -e '^$' | diff - %t
// RUN: grep -v -e '^//' -e '^$' %s > %t
// RUN: kernel-opt %s | %{same}
// RUN: kernel-opt %s --mlir-print-op-generic | kernel-opt | %{same}
// RUN: kernel-opt %s --emit-bytecode | kernel-opt | %{same}
// RUN: mlir-opt --load-dialect-plugin=%mlir_plugin %s | %{same}

// No operation of the dialect is missing here.
// RUN: sed -n 's/^### `\(pipe\.[a-z_]*\)`.*/\1/p' %root/docs/pipe-dialect.md | sort > %t.all
// RUN: grep -o ' pipe\.[a-z_]*' %t | tr -d ' ' | grep -v 'pipe.kernel' | sort -u | diff - %t.all

module {
  func.func @all(%arg0: memref<?xf32>, %arg1: index) attributes {pipe.arch = "ascend950", pipe.kernel = "mix_1_2"} {
    %0 = pipe.alloc L0C : memref<16x16xf32>
    pipe.work MTE2 ins(%arg0 : memref<?xf32>) outs(%0 : memref<16x16xf32>)
    pipe.work M accumulates outs(%0 : memref<16x16xf32>)
    %1 = pipe.buffer UB, %arg1, %arg1
    %2 = pipe.access S, 1, %1, %arg1, %arg1, %arg1, %arg1
    %3 = pipe.core index
    %4 = pipe.core runs(%arg1)
    pipe.set_flag MTE2 -> V, %arg1
    pipe.wait_flag MTE2 -> V, %arg1
    pipe.barrier ALL
    pipe.data_barrier DDR
    pipe.lock V, %arg1
    pipe.unlock V, %arg1
    %5 = pipe.take MTE2 -> V, %1
    pipe.enqueue MTE2 -> V, %5, %1
    %6 = pipe.dequeue MTE2 -> V, %1
    pipe.free MTE2 -> V, %6, %1
    pipe.cross_set FIX mode 2, %arg1
    pipe.cross_wait S mode 0, %arg1
    pipe.sync_all vectors
    pipe.sync_all software, %arg1
    pipe.slot_set %3, %arg1
    pipe.slot_wait %3, %arg1
    pipe.init_order
    pipe.wait_previous
    pipe.notify_next
    pipe.wait_task
    pipe.start_task MTE3, FIX
    pipe.atomic add
    pipe.finish MATMUL0
    %7 = pipe.reserve_id V -> S, %arg1
    pipe.release_id V -> S, %7
    pipe.queue_depth %1, %arg1
    pipe.tiling_data %arg1
    pipe.describe_tensor 1, %arg1, %arg1
    pipe.reset_buffers reset_pipe
    return
  }
}
