// Vector operations, copies and atomics touch exactly the elements that they name.
// RUN: %exits 1 kernel-opt --verify-sync --check-proofs --arch=sm_80 --register-source=estimate \
// RUN:   --block=64 --grid=1 --report-format=json %s 2>/dev/null \
// RUN:   | jq -r -f %S/Inputs/verdicts.jq | FileCheck %s

!data = memref<1024xf32>
!tile = memref<1024xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  // CHECK: transfer: fault shared-race
  gpu.func @transfer(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %pad = arith.constant 0.0 : f32
    %i = affine.apply affine_map<(t) -> (t * 4)>(%t)
    %m = affine.apply affine_map<(t) -> (252 - t * 4)>(%t)
    %v = vector.transfer_read %in[%i], %pad : !data, vector<4xf32>
    vector.transfer_write %v, %tile[%i] : vector<4xf32>, !tile

    %w = vector.transfer_read %tile[%m], %pad : !tile, vector<4xf32>
    vector.transfer_write %w, %out[%i] : vector<4xf32>, !data
    gpu.return
  }

  // CHECK: transfer_fixed: proved
  gpu.func @transfer_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %pad = arith.constant 0.0 : f32
    %i = affine.apply affine_map<(t) -> (t * 4)>(%t)
    %m = affine.apply affine_map<(t) -> (252 - t * 4)>(%t)
    %v = vector.transfer_read %in[%i], %pad : !data, vector<4xf32>
    vector.transfer_write %v, %tile[%i] : vector<4xf32>, !tile
    gpu.barrier
    %w = vector.transfer_read %tile[%m], %pad : !tile, vector<4xf32>
    vector.transfer_write %w, %out[%i] : vector<4xf32>, !data
    gpu.return
  }

  // CHECK: mask: fault global-race
  gpu.func @mask(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %i = affine.apply affine_map<(t) -> (t * 3)>(%t)
    %n = arith.constant 4 : index
    %mask = vector.create_mask %n : vector<4xi1>
    %v = vector.load %in[%t] : !data, vector<4xf32>
    vector.mask %mask { vector.transfer_write %v, %out[%i] : vector<4xf32>, !data } : vector<4xi1>
    gpu.return
  }

  // CHECK: mask_fixed: proved
  gpu.func @mask_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %i = affine.apply affine_map<(t) -> (t * 3)>(%t)
    %n = arith.constant 3 : index
    %mask = vector.create_mask %n : vector<4xi1>
    %v = vector.load %in[%t] : !data, vector<4xf32>
    vector.mask %mask { vector.transfer_write %v, %out[%i] : vector<4xf32>, !data } : vector<4xi1>
    gpu.return
  }

  // CHECK: ragged: fault global-race
  gpu.func @ragged(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %i = affine.apply affine_map<(t) -> (t * 4)>(%t)
    %n = affine.apply affine_map<(t) -> (202 - t * 4)>(%t)
    %mask = vector.create_mask %n : vector<4xi1>
    %v = vector.load %in[%t] : !data, vector<4xf32>
    vector.maskedstore %out[%i], %mask, %v : !data, vector<4xi1>, vector<4xf32>
    %beyond = affine.apply affine_map<(t) -> (t + 201)>(%t)
    %w = memref.load %out[%beyond] : !data
    memref.store %w, %tile[%t] : !tile
    gpu.return
  }

  // CHECK: ragged_fixed: proved
  gpu.func @ragged_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %i = affine.apply affine_map<(t) -> (t * 4)>(%t)
    %n = affine.apply affine_map<(t) -> (201 - t * 4)>(%t)
    %mask = vector.create_mask %n : vector<4xi1>
    %v = vector.load %in[%t] : !data, vector<4xf32>
    vector.maskedstore %out[%i], %mask, %v : !data, vector<4xi1>, vector<4xf32>
    %beyond = affine.apply affine_map<(t) -> (t + 201)>(%t)
    %w = memref.load %out[%beyond] : !data
    memref.store %w, %tile[%t] : !tile
    gpu.return
  }

  // CHECK: scatter: fault shared-race
  gpu.func @scatter(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %all = arith.constant dense<true> : vector<2xi1>
    %steps = arith.constant dense<[0, 63]> : vector<2xi32>
    %zero = arith.constant dense<0.0> : vector<2xf32>
    %v = vector.gather %in[%t] [%steps], %all, %zero : !data, vector<2xi32>, vector<2xi1>, vector<2xf32> into vector<2xf32>
    %own = memref.load %out[%t] : !data
    %scale = vector.broadcast %own : f32 to vector<2xf32>
    %w = arith.mulf %v, %scale : vector<2xf32>
    vector.scatter %tile[%t] [%steps], %all, %w : !tile, vector<2xi32>, vector<2xi1>, vector<2xf32>
    gpu.return
  }

  // CHECK: scatter_fixed: proved
  gpu.func @scatter_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %all = arith.constant dense<true> : vector<2xi1>
    %steps = arith.constant dense<[0, 64]> : vector<2xi32>
    %zero = arith.constant dense<0.0> : vector<2xf32>
    %v = vector.gather %in[%t] [%steps], %all, %zero : !data, vector<2xi32>, vector<2xi1>, vector<2xf32> into vector<2xf32>
    %own = memref.load %out[%t] : !data
    %scale = vector.broadcast %own : f32 to vector<2xf32>
    %w = arith.mulf %v, %scale : vector<2xf32>
    vector.scatter %tile[%t] [%steps], %all, %w : !tile, vector<2xi32>, vector<2xi1>, vector<2xf32>
    gpu.return
  }

  // CHECK: reduction: fault global-race
  gpu.func @reduction(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0.0 : f32
    %i = affine.apply affine_map<(t) -> (t * 4)>(%t)
    %v = vector.load %out[%i] : !data, vector<4xf32>
    %square = vector.shape_cast %v : vector<4xf32> to vector<2x2xf32>
    %sum = vector.multi_reduction <add>, %square, %zero [0, 1] : vector<2x2xf32> to f32
    memref.store %sum, %out[%t] : !data
    gpu.return
  }

  // CHECK: reduction_fixed: proved
  gpu.func @reduction_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0.0 : f32
    %i = affine.apply affine_map<(t) -> (t * 4)>(%t)
    %v = vector.load %out[%i] : !data, vector<4xf32>
    %square = vector.shape_cast %v : vector<4xf32> to vector<2x2xf32>
    %sum = vector.multi_reduction <add>, %square, %zero [0, 1] : vector<2x2xf32> to f32
    memref.store %sum, %out[%i] : !data
    gpu.return
  }

  // CHECK: strided_copy: fault global-race
  gpu.func @strided_copy(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %from = memref.subview %in[%t] [4] [8] : !data to memref<4xf32, strided<[8], offset: ?>>
    %to = memref.subview %out[%t] [4] [32] : !data to memref<4xf32, strided<[32], offset: ?>>
    memref.copy %from, %to : memref<4xf32, strided<[8], offset: ?>> to memref<4xf32, strided<[32], offset: ?>>
    gpu.return
  }

  // CHECK: strided_copy_fixed: proved
  gpu.func @strided_copy_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %from = memref.subview %in[%t] [4] [8] : !data to memref<4xf32, strided<[8], offset: ?>>
    %to = memref.subview %out[%t] [4] [64] : !data to memref<4xf32, strided<[64], offset: ?>>
    memref.copy %from, %to : memref<4xf32, strided<[8], offset: ?>> to memref<4xf32, strided<[64], offset: ?>>
    gpu.return
  }

  // CHECK: update: fault global-race
  gpu.func @update(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %v = memref.load %in[%t] : !data
    %old = memref.generic_atomic_rmw %out[%c0] : !data {
    ^bb0(%now: f32):
      %new = arith.mulf %now, %v : f32
      memref.atomic_yield %new : f32
    }

    %total = memref.load %out[%c0] : !data
    memref.store %total, %tile[%t] : !tile
    gpu.return
  }

  // CHECK: update_fixed: proved
  gpu.func @update_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %v = memref.load %in[%t] : !data
    %old = memref.generic_atomic_rmw %out[%c0] : !data {
    ^bb0(%now: f32):
      %new = arith.mulf %now, %v : f32
      memref.atomic_yield %new : f32
    }
    gpu.barrier
    %total = memref.load %out[%c0] : !data
    memref.store %total, %tile[%t] : !tile
    gpu.return
  }

  // CHECK: eight_bits: fault global-race
  gpu.func @eight_bits(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %next = affine.apply affine_map<(t) -> (t + 1)>(%t)
    %v = memref.load %out[%next] : !data
    %small = arith.truncf %v : f32 to f8E4M3FN
    %w = arith.extf %small : f8E4M3FN to f32
    memref.store %w, %out[%t] : !data
    gpu.return
  }

  // CHECK: eight_bits_fixed: proved
  gpu.func @eight_bits_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %next = affine.apply affine_map<(t) -> (t + 64)>(%t)
    %v = memref.load %out[%next] : !data
    %small = arith.truncf %v : f32 to f8E4M3FN
    %w = arith.extf %small : f8E4M3FN to f32
    memref.store %w, %out[%t] : !data
    gpu.return
  }
}
