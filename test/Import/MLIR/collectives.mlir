// Operations on subgroups and workgroups are judged by their definitions.
// RUN: %exits 1 kernel-opt --verify-sync --check-proofs --arch=sm_80 --register-source=estimate \
// RUN:   --block=64 --grid=1 --report-format=json %s 2>/dev/null \
// RUN:   | jq -r -f %S/Inputs/verdicts.jq | FileCheck %s

!data = memref<1024xf32>
!tile = memref<1024xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  // CHECK: orders_nothing: fault shared-race
  gpu.func @orders_nothing(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %m = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = memref.load %in[%t] : !data
    memref.store %v, %tile[%t] : !tile
    %sum = gpu.all_reduce add %v uniform {} : (f32) -> f32

    %w = memref.load %tile[%m] : !tile
    %share = arith.divf %w, %sum : f32
    memref.store %share, %out[%t] : !data
    gpu.return
  }

  // CHECK: orders_nothing_fixed: proved
  gpu.func @orders_nothing_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %m = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = memref.load %in[%t] : !data
    memref.store %v, %tile[%t] : !tile
    %sum = gpu.all_reduce add %v uniform {} : (f32) -> f32
    gpu.barrier
    %w = memref.load %tile[%m] : !tile
    %share = arith.divf %w, %sum : f32
    memref.store %share, %out[%t] : !data
    gpu.return
  }

  // CHECK: whole_block: fault barrier-divergence
  gpu.func @whole_block(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c32 = arith.constant 32 : index
    %isFirst = arith.cmpi ult, %t, %c32 : index
    scf.if %isFirst {
      %v = memref.load %in[%t] : !data
      %sum = gpu.all_reduce add %v uniform {} : (f32) -> f32
      memref.store %sum, %out[%t] : !data
    }
    gpu.return
  }

  // CHECK: whole_block_fixed: proved
  gpu.func @whole_block_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c32 = arith.constant 32 : index
    %isFirst = arith.cmpi ult, %t, %c32 : index
    scf.if %isFirst {
      %v = memref.load %in[%t] : !data
      %sum = gpu.all_reduce add %v {} : (f32) -> f32
      memref.store %sum, %out[%t] : !data
    }
    gpu.return
  }

  // CHECK: whole_warp: fault warp-mask
  gpu.func @whole_warp(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c4 = arith.constant 4 : index
    %isFirst = arith.cmpi ult, %t, %c4 : index
    scf.if %isFirst {
      %v = memref.load %in[%t] : !data
      %sum = gpu.subgroup_reduce add %v uniform : (f32) -> f32
      memref.store %sum, %out[%t] : !data
    }
    gpu.barrier
    gpu.return
  }

  // CHECK: whole_warp_fixed: proved
  gpu.func @whole_warp_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c4 = arith.constant 4 : index
    %isFirst = arith.cmpi ult, %t, %c4 : index
    scf.if %isFirst {
      %v = memref.load %in[%t] : !data
      %sum = gpu.subgroup_reduce add %v : (f32) -> f32
      memref.store %sum, %out[%t] : !data
    }
    gpu.barrier
    gpu.return
  }

  // Threads that have one value may all store it.
  // CHECK: clusters: fault global-race
  gpu.func @clusters(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %v = memref.load %in[%t] : !data
    %sum = gpu.subgroup_reduce add %v cluster(size = 4) : (f32) -> f32
    %eighth = affine.apply affine_map<(t) -> (t floordiv 8)>(%t)
    memref.store %sum, %out[%eighth] : !data
    gpu.return
  }

  // CHECK: clusters_fixed: proved
  gpu.func @clusters_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %v = memref.load %in[%t] : !data
    %sum = gpu.subgroup_reduce add %v cluster(size = 8) : (f32) -> f32
    %eighth = affine.apply affine_map<(t) -> (t floordiv 8)>(%t)
    memref.store %sum, %out[%eighth] : !data
    gpu.return
  }

  // CHECK: by_subgroup: fault global-race
  gpu.func @by_subgroup(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %warp = gpu.subgroup_id : index
    %warps = gpu.num_subgroups : index
    %size = gpu.subgroup_size : index
    %lane = gpu.lane_id
    %same = gpu.subgroup_broadcast %warp, first_active_lane : index
    %start = arith.muli %same, %warps : index
    %i = arith.addi %start, %lane : index
    %v = memref.load %in[%t] : !data
    %w, %isValid = gpu.rotate %v, 1, 32 : f32
    memref.store %w, %out[%i] : !data
    gpu.return
  }

  // CHECK: by_subgroup_fixed: proved
  gpu.func @by_subgroup_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %warp = gpu.subgroup_id : index
    %warps = gpu.num_subgroups : index
    %size = gpu.subgroup_size : index
    %lane = gpu.lane_id
    %same = gpu.subgroup_broadcast %warp, first_active_lane : index
    %start = arith.muli %same, %size : index
    %i = arith.addi %start, %lane : index
    %v = memref.load %in[%t] : !data
    %w, %isValid = gpu.rotate %v, 1, 32 : f32
    memref.store %w, %out[%i] : !data
    gpu.return
  }

  // CHECK: lane_zero: fault global-race
  gpu.func @lane_zero(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %lane = gpu.lane_id
    %warp = gpu.subgroup_id : index
    %i = affine.apply affine_map<(w) -> (w * 16)>(%warp)
    %own = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<1xf32>) {
      %v = vector.load %out[%i] : !data, vector<32xf32>
      %w = arith.addf %v, %v : vector<32xf32>
      vector.store %w, %out[%i] : !data, vector<32xf32>
      gpu.yield %w : vector<32xf32>
    }
    vector.store %own, %tile[%t] : !tile, vector<1xf32>
    gpu.return
  }

  // CHECK: lane_zero_fixed: proved
  gpu.func @lane_zero_fixed(%in: !data, %out: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %lane = gpu.lane_id
    %warp = gpu.subgroup_id : index
    %i = affine.apply affine_map<(w) -> (w * 32)>(%warp)
    %own = gpu.warp_execute_on_lane_0(%lane)[32] -> (vector<1xf32>) {
      %v = vector.load %out[%i] : !data, vector<32xf32>
      %w = arith.addf %v, %v : vector<32xf32>
      vector.store %w, %out[%i] : !data, vector<32xf32>
      gpu.yield %w : vector<32xf32>
    }
    vector.store %own, %tile[%t] : !tile, vector<1xf32>
    gpu.return
  }
}

gpu.module @arms {
  memref.global @last : memref<f32> = uninitialized

  // Upstream's lowering would merge the two arms, and so the two barriers.
  // CHECK: in_both_arms: fault barrier-divergence
  gpu.func @in_both_arms() kernel {
    %t = gpu.thread_id x
    %c32 = arith.constant 32 : index
    %isFirst = arith.cmpi ult, %t, %c32 : index
    scf.if %isFirst {
      gpu.barrier
    } else {
      gpu.barrier
    }
    gpu.return
  }

  // CHECK: in_both_arms_fixed: proved
  gpu.func @in_both_arms_fixed(%isFirst: i1) kernel {
    scf.if %isFirst {
      gpu.barrier
    } else {
      gpu.barrier
    }
    gpu.return
  }

  // CHECK: body: unknown at line [[#@LINE+4]]: {{.*}}the body of this reduction has side effects
  gpu.func @body(%out: !data) kernel {
    %t = gpu.thread_id x
    %v = memref.load %out[%t] : !data
    %sum = gpu.all_reduce %v uniform {
    ^bb0(%a: f32, %b: f32):
      %last = memref.get_global @last : memref<f32>
      memref.store %a, %last[] : memref<f32>
      %c = arith.addf %a, %b : f32
      "gpu.yield"(%c) : (f32) -> ()
    } : (f32) -> f32
    gpu.return
  }

  // CHECK: body_fixed: proved
  gpu.func @body_fixed(%out: !data) kernel {
    %t = gpu.thread_id x
    %v = memref.load %out[%t] : !data
    %sum = gpu.all_reduce %v uniform {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      "gpu.yield"(%c) : (f32) -> ()
    } : (f32) -> f32
    memref.store %sum, %out[%t] : !data
    gpu.return
  }
}
