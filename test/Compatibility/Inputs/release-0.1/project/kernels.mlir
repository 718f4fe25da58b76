!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @first {
  // The store and the load of the tile race.
  gpu.func @reverse(%data: memref<64xf32>) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %value = memref.load %data[%t] : memref<64xf32>
    memref.store %value, %tile[%t] : !tile
    %other = memref.load %tile[%mirror] : !tile
    memref.store %other, %data[%t] : memref<64xf32>
    gpu.return
  }

  gpu.func @pick(%winner: memref<1xindex>) kernel {
    %zero = arith.constant 0 : index
    %t = gpu.thread_id x
    memref.store %t, %winner[%zero] : memref<1xindex> // NOLINT(*-race): any thread will do
    gpu.return
  }
}

gpu.module @second {
  // It is correct only if the step is no less than the block.
  gpu.func @spread(%data: memref<4096xindex>, %step: index) kernel {
    %t = gpu.thread_id x
    %far = arith.addi %t, %step : index
    memref.store %t, %data[%t] : memref<4096xindex>
    memref.store %t, %data[%far] : memref<4096xindex>
    gpu.return
  }

  gpu.func @fill(%data: memref<4096xindex>) kernel {
    %i = gpu.global_id x
    memref.store %i, %data[%i] : memref<4096xindex>
    gpu.return
  }

  gpu.func @unselected() kernel {
    gpu.return
  }
}
