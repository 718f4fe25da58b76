// Correct kernels that use each modelled operation of the NVVM dialect.
// `operations.py` adds the special registers.

!global = !llvm.ptr<1>
!shared = !llvm.ptr<3>
!h = vector<2xf16>
!h2 = !llvm.struct<(!h, !h)>
!f4 = !llvm.struct<(f32, f32, f32, f32)>
!sums = !llvm.struct<(i32, i32, i32, i32, i32, i32, i32, i32)>

gpu.module @hopper [#nvvm.target<chip = "sm_90a">] {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 1024}
      : !llvm.array<2048 x i8>
  llvm.mlir.global internal @barrier() {addr_space = 3 : i32, alignment = 8} : i64

  llvm.func @arithmetic(%out: !global, %x: f32, %bytes: vector<4xi8>, %shorts: vector<2xi16>)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c1 = arith.constant 1 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i128
    %0 = nvvm.rcp.approx.ftz.f %x : f32
    llvm.store volatile %0, %own : f32, !global
    %1 = nvvm.prmt #nvvm.permute_mode<default> %c1, %t, %t : i32
    llvm.store volatile %1, %own : i32, !global
    %2 = nvvm.dot.accumulate.4way %bytes <signed>, %bytes <signed>, %t : vector<4xi8>, vector<4xi8>
    llvm.store volatile %2, %own : i32, !global
    %3 = nvvm.dot.accumulate.2way %shorts <signed>, %bytes <signed>, %t {b_hi = false}
        : vector<2xi16>, vector<4xi8>
    llvm.store volatile %3, %own : i32, !global
    llvm.return
  }

  llvm.func @warp(%out: !global)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c1 = arith.constant 1 : i32
    %c31 = arith.constant 31 : i32
    %all = arith.constant -1 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %slot = llvm.getelementptr %tile[%t] : (!shared, i32) -> !shared, i128
    %0 = nvvm.shfl.sync bfly %all, %t, %c1, %c31 : i32 -> i32
    %1 = nvvm.redux.sync add %0, %all : i32 -> i32
    %2 = nvvm.match.sync any %all, %1 : i32 -> i32
    %odd = arith.trunci %2 : i32 to i1
    %3 = nvvm.vote.sync ballot %all, %odd -> i32
    %4 = nvvm.inline_ptx "add.s32 {$w0}, {$r0}, 1;" ro(%3 : i32) -> i32
    llvm.store %4, %slot : i32, !shared
    nvvm.bar.warp.sync %all : i32
    %elected = nvvm.elect.sync -> i1
    llvm.cond_br %elected, ^write, ^leave
  ^leave:
    nvvm.exit
    llvm.unreachable
  ^write:
    %last = llvm.getelementptr %tile[31] : (!shared) -> !shared, i128
    %5 = llvm.load %last : !shared -> i32
    llvm.store %5, %out : i32, !global
    llvm.return
  }

  llvm.func @named_barriers(%out: !global)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 64>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c32 = arith.constant 32 : i32
    %c64 = arith.constant 64 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %leads = arith.cmpi eq, %t, %c0 : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %slot = llvm.getelementptr %tile[%t] : (!shared, i32) -> !shared, i128
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i128
    llvm.store %t, %slot : i32, !shared
    %produces = arith.cmpi ult, %t, %c32 : i32
    scf.if %produces {
      nvvm.barrier.arrive id = %c1 number_of_threads = %c64
    } else {
      nvvm.barrier id = %c1 number_of_threads = %c64
      %first = llvm.load %tile : !shared -> i32
      llvm.store %first, %own : i32, !global
    }
    nvvm.barrier0
    %bytes = arith.constant 1024 : i64
    scf.if %leads {
      nvvm.st.bulk %tile, size = %bytes : !shared
    }
    llvm.return
  }

  llvm.func @fences_and_hints(%in: !global, %out: !global, %map: !llvm.ptr)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c0 = arith.constant 0 : i32
    %c128 = arith.constant 128 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i128
    nvvm.griddepcontrol wait
    nvvm.prefetch level = L2, %in : !global
    nvvm.cp.async.bulk.prefetch %in, %c128 : !global
    nvvm.fence.proxy.release #nvvm.mem_scope<gpu>
    nvvm.fence.proxy.acquire #nvvm.mem_scope<gpu> %map, %c128
    nvvm.cp.async.bulk.tensor.prefetch %map, box[%c0] : !llvm.ptr
    nvvm.nanosleep %c128
    llvm.store %t, %own : i32, !global
    nvvm.memory.barrier #nvvm.mem_scope<gpu>
    nvvm.fence.sc.cluster
    nvvm.fence.sync_restrict {order = #nvvm.mem_order<release>}
    nvvm.fence.proxy.sync_restrict {order = #nvvm.mem_order<release>}
    nvvm.pmevent id = 1
    nvvm.breakpoint
    nvvm.griddepcontrol launch_dependents
    llvm.return
  }

  llvm.func @warp_product(%in: !global, %pattern: i32)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c0 = arith.constant 0 : i32
    %all = arith.constant -1 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %slot = llvm.getelementptr %tile[%t] : (!shared, i32) -> !shared, i128
    nvvm.cp.async.shared.global %slot, %in, 16, cache = cg : !shared, !global
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 0
    nvvm.bar.warp.sync %all : i32
    %word = nvvm.ldmatrix %slot
        {layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>,
         eltType = #nvvm.ld_st_matrix_elt_type<b16>, num = 1 : i32} : (!shared) -> i32
    %h = llvm.bitcast %word : i32 to !h
    %dense = nvvm.mma.sync A[%h, %h] B[%h] C[%h, %h]
        {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
         shape = #nvvm.shape<m = 16, n = 8, k = 8>} : (!h, !h, !h) -> !h2
    %d = llvm.extractvalue %dense[0] : !h2
    %sparse = nvvm.mma.sp.sync A[%h, %h] B[%h, %h] C[%d, %d] sparseMetadata[%pattern] selector[%c0]
        {shape = #nvvm.shape<m = 16, n = 8, k = 16>} : (!h, !h, !h) -> !h2
    %s = llvm.extractvalue %sparse[0] : !h2
    %result = llvm.bitcast %s : !h to i32
    nvvm.bar.warp.sync %all : i32
    nvvm.stmatrix %slot, %result
        {layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>,
         eltType = #nvvm.ld_st_matrix_elt_type<b16>} : !shared, i32
    llvm.return
  }

  llvm.func @fragments(%in: !global, %out: !global)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c0 = arith.constant 0 : i32
    %c16 = arith.constant 16 : i32
    %a = nvvm.wmma.load %in, %c16
        {m = 16 : i32, n = 16 : i32, k = 16 : i32, layout = #nvvm.mma_layout<row>,
         eltype = #nvvm.mma_type<s8>, frag = #nvvm.mma_frag<a>}
        : (!global) -> !llvm.struct<(i32, i32)>
    %w = llvm.extractvalue %a[0] : !llvm.struct<(i32, i32)>
    %sums = nvvm.wmma.mma %w, %w, %w, %w, %c0, %c0, %c0, %c0, %c0, %c0, %c0, %c0
        {m = 16 : i32, n = 16 : i32, k = 16 : i32, layoutA = #nvvm.mma_layout<row>,
         layoutB = #nvvm.mma_layout<col>, eltypeA = #nvvm.mma_type<s8>,
         eltypeB = #nvvm.mma_type<s32>}
        : (i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32) -> !sums
    %s = llvm.extractvalue %sums[0] : !sums
    nvvm.wmma.store %out, %c16, %s, %s, %s, %s, %s, %s, %s, %s
        {m = 16 : i32, n = 16 : i32, k = 16 : i32, layout = #nvvm.mma_layout<row>,
         eltype = #nvvm.mma_type<s32>} : !global, i32, i32, i32, i32, i32, i32, i32, i32
    llvm.return
  }

  llvm.func @warpgroup_product(%out: !global)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 128>} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %slot = llvm.getelementptr %tile[%t] : (!shared, i32) -> !shared, i128
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i128
    nvvm.setmaxregister decrease 40
    llvm.store %t, %slot : i32, !shared
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    nvvm.barrier0
    %four = arith.constant 4 : i64
    %address = llvm.ptrtoint %tile : !shared to i64
    %operand = arith.shrui %address, %four : i64
    %zeros = llvm.mlir.zero : !f4
    nvvm.wgmma.fence.aligned
    %sums = nvvm.wgmma.mma_async %operand, %operand, %zeros, #nvvm.shape<m = 64, n = 8, k = 16>,
        D [<f32>, <zero>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>] : !f4 -> !f4
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    llvm.store %sums, %own : !f4, !global
    llvm.return
  }

  // Each thread arrives five times in one phase, which also tracks its copy.
  llvm.func @arrivals(%in: !global, %out: !global)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %c160 = arith.constant 160 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %leads = arith.cmpi eq, %t, %c0 : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %slot = llvm.getelementptr %tile[%t] : (!shared, i32) -> !shared, i128
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i128
    %bar = llvm.mlir.addressof @barrier : !shared
    nvvm.mbarrier.init %bar, %c160, predicate = %leads : !shared, i32, i1
    nvvm.barrier0
    nvvm.cp.async.shared.global %slot, %in, 16, cache = cg : !shared, !global
    nvvm.cp.async.mbarrier.arrive %bar : !shared
    %0 = nvvm.mbarrier.arrive.nocomplete %bar, %c1 : !shared, i32 -> i64
    %1 = nvvm.mbarrier.arrive_drop.nocomplete %bar, %c1 : !shared, i32 -> i64
    nvvm.mbarrier.arrive_drop.expect_tx %bar, %c4 : !shared, i32
    nvvm.mbarrier.complete_tx %bar, %c4 : !shared, i32
    nvvm.mbarrier.arrive_drop %bar : !shared
    %state = nvvm.mbarrier.arrive %bar : !shared -> i64
    llvm.br ^test
  ^test:
    %done = nvvm.mbarrier.test.wait %bar, %state : !shared, i64 -> i1
    llvm.cond_br %done, ^read, ^test
  ^read:
    %first = llvm.load %tile : !shared -> i32
    llvm.store %first, %own : i32, !global
    nvvm.barrier0
    scf.if %leads {
      nvvm.mbarrier.inval %bar : !shared
    }
    llvm.return
  }

  llvm.func @bulk_copies(%in: !global, %out: !global)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 1>} {
    %c1 = arith.constant 1 : i32
    %c128 = arith.constant 128 : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %bar = llvm.mlir.addressof @barrier : !shared
    nvvm.mbarrier.init %bar, %c1 : !shared, i32
    nvvm.mbarrier.expect_tx %bar, %c128 : !shared, i32
    nvvm.cp.async.bulk.shared.cluster.global %tile, %in, %bar, %c128 : !shared, !global
    %state = nvvm.mbarrier.arrive %bar : !shared -> i64
    llvm.br ^try
  ^try:
    %done = nvvm.mbarrier.try_wait %bar, %state : !shared, i64 -> i1
    llvm.cond_br %done, ^write, ^try
  ^write:
    nvvm.cp.async.bulk.global.shared.cta %out, %tile, %c128 : !global, !shared
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    llvm.return
  }

  llvm.func @tensor_copies(%map: !llvm.ptr)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 1>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c128 = arith.constant 128 : i32
    %c256 = arith.constant 256 : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %bar = llvm.mlir.addressof @barrier : !shared
    nvvm.mbarrier.init %bar, %c1 : !shared, i32
    nvvm.mbarrier.arrive.expect_tx %bar, %c128 : !shared, i32
    nvvm.cp.async.bulk.tensor.shared.cluster.global %tile, %map, %bar, box[%c0] {isCTAOnly = true}
        : !shared, !llvm.ptr
    nvvm.mbarrier.try_wait.parity %bar, %c0, %c128 : !shared, i32, i32
    nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%c128] : !llvm.ptr, !shared
    nvvm.cp.async.bulk.tensor.reduce %map, %tile, box[%c256] {redKind = #nvvm.tma_redux_kind<add>}
        : !llvm.ptr, !shared
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0
    llvm.return
  }

  // Each of two blocks copies into the shared memory of the other.
  llvm.func @cluster()
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 1>, nvvm.cluster_dim = array<i32: 2>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c128 = arith.constant 128 : i32
    %tile = llvm.mlir.addressof @tile : !shared
    %bar = llvm.mlir.addressof @barrier : !shared
    %rank = nvvm.read.ptx.sreg.cluster.ctarank : i32
    %peer = arith.xori %rank, %c1 : i32
    %inbox = llvm.getelementptr %tile[128] : (!shared) -> !shared, i8
    %peerInbox = nvvm.mapa %inbox, %peer : !shared -> !llvm.ptr<7>
    %mapped = nvvm.mapa %bar, %peer : !shared -> !llvm.ptr<7>
    %peerBar = llvm.addrspacecast %mapped : !llvm.ptr<7> to !shared
    nvvm.mbarrier.init %bar, %c1 : !shared, i32
    nvvm.fence.mbarrier.init
    nvvm.cluster.arrive.relaxed
    nvvm.cluster.wait
    nvvm.mbarrier.arrive.expect_tx %bar, %c128 : !shared, i32
    nvvm.cp.async.bulk.shared.cluster.shared.cta %peerInbox, %tile, %peerBar, %c128
        : !llvm.ptr<7>, !shared
    nvvm.mbarrier.try_wait.parity %bar, %c0, %c128 : !shared, i32, i32
    nvvm.cluster.arrive
    nvvm.cluster.wait
    llvm.return
  }
}

gpu.module @blackwell [#nvvm.target<chip = "sm_100a">] {
  llvm.func @conversions(%out: !global, %x: f32, %four: vector<4xf32>)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i128
    %0 = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rn>}
    llvm.store volatile %0, %own : i32, !global
    %1 = nvvm.convert.f32x2.to.f16x2 %x, %x {rnd = #nvvm.fp_rnd_mode<rn>} : !h
    llvm.store volatile %1, %own : !h, !global
    %2 = nvvm.convert.f32x2.to.bf16x2 %x, %x {rnd = #nvvm.fp_rnd_mode<rn>} : vector<2xbf16>
    llvm.store volatile %2, %own : vector<2xbf16>, !global
    %3 = nvvm.convert.f32x2.to.f8x2 %x, %x
        {rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>} : i16 (f8E4M3FN)
    llvm.store volatile %3, %own : i16, !global
    %4 = nvvm.convert.f32x2.to.f6x2 %x, %x : vector<2xi8> (f6E2M3FN)
    llvm.store volatile %4, %own : vector<2xi8>, !global
    %5 = nvvm.convert.f32x2.to.f4x2 %x, %x : i8 (f4E2M1FN)
    llvm.store volatile %5, %own : i8, !global
    %6 = nvvm.convert.f32x4.to.f8x4 %four, %t : vector<4xf32> -> vector<4xi8> (f8E4M3FN)
    llvm.store volatile %6, %own : vector<4xi8>, !global
    %7 = nvvm.convert.f32x4.to.f6x4 %four, %t : vector<4xf32> -> vector<4xi8> (f6E2M3FN)
    llvm.store volatile %7, %own : vector<4xi8>, !global
    %8 = nvvm.convert.f32x4.to.f4x4 %four, %t : vector<4xf32> -> i16 (f4E2M1FN)
    llvm.store volatile %8, %own : i16, !global
    %9 = nvvm.convert.f16x2.to.f8x2 %1 : !h -> vector<2xi8> (f8E4M3FN)
    llvm.store volatile %9, %own : vector<2xi8>, !global
    %10 = nvvm.convert.bf16x2.to.f8x2 %2 {rnd = #nvvm.fp_rnd_mode<rz>}
        : vector<2xbf16> -> vector<2xi8> (f8E8M0FNU)
    llvm.store volatile %10, %own : vector<2xi8>, !global
    %11 = nvvm.convert.f8x2.to.f16x2 %9 : vector<2xi8> (f8E4M3FN) -> !h
    llvm.store volatile %11, %own : !h, !global
    %12 = nvvm.convert.f8x2.to.bf16x2 %10 : vector<2xi8> (f8E8M0FNU) -> vector<2xbf16>
    llvm.store volatile %12, %own : vector<2xbf16>, !global
    %13 = nvvm.convert.f6x2.to.f16x2 %4 : vector<2xi8> (f6E2M3FN) -> !h
    llvm.store volatile %13, %own : !h, !global
    %14 = nvvm.convert.f4x2.to.f16x2 %5 : i8 (f4E2M1FN) -> !h
    llvm.store volatile %14, %own : !h, !global
    llvm.return
  }

  llvm.mlir.global internal @slot() {addr_space = 3 : i32, alignment = 16} : i128
  llvm.mlir.global internal @done() {addr_space = 3 : i32, alignment = 8} : i64
  llvm.mlir.global internal @source() {addr_space = 3 : i32, alignment = 1024} : !llvm.array<4096 x i8>

  llvm.func @tensor_memory(%out: !global) attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i64
    %c32 = arith.constant 32 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %leads = arith.cmpi eq, %t, %c0 : i32
    %slot = llvm.mlir.addressof @slot : !shared
    %done = llvm.mlir.addressof @done : !shared
    nvvm.mbarrier.init %done, %c1, predicate = %leads : !shared, i32, i1
    nvvm.tcgen05.alloc %slot, %c32 : !shared, i32
    nvvm.tcgen05.relinquish_alloc_permit
    %columns = llvm.load %slot : !shared -> !llvm.ptr<6>
    nvvm.tcgen05.st %columns, %t {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
    nvvm.tcgen05.wait <store>
    nvvm.tcgen05.fence <before>
    nvvm.barrier0
    llvm.cond_br %leads, ^issue, ^wait
  ^issue:
    %source = llvm.mlir.addressof @source : !shared
    %address = llvm.ptrtoint %source : !shared to i64
    %descriptor = llvm.lshr %address, %c4 : i64
    nvvm.tcgen05.cp %columns, %descriptor {shape = #nvvm.tcgen05_cp_shape<shape_128x256b>}
    nvvm.tcgen05.shift %columns : !llvm.ptr<6>
    nvvm.tcgen05.commit %done : !shared
    llvm.br ^wait
  ^wait:
    nvvm.mbarrier.try_wait.parity %done, %c0, %c32 : !shared, i32, i32
    %value = nvvm.tcgen05.ld %columns {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
    nvvm.tcgen05.wait <load>
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i32
    llvm.store %value, %own : i32, !global
    nvvm.tcgen05.dealloc %columns, %c32 : !llvm.ptr<6>, i32
    llvm.return
  }

  llvm.func @cancel_launch() attributes {nvvm.kernel, nvvm.reqntid = array<i32: 1>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c16 = arith.constant 16 : i32
    %slot = llvm.mlir.addressof @slot : !shared
    %done = llvm.mlir.addressof @done : !shared
    nvvm.mbarrier.init %done, %c1 : !shared, i32
    nvvm.mbarrier.arrive.expect_tx %done, %c16 : !shared, i32
    nvvm.clusterlaunchcontrol.try.cancel %slot, %done
    nvvm.mbarrier.try_wait.parity %done, %c0, %c16 : !shared, i32, i32
    llvm.return
  }

  llvm.func @bit_fields(%out: !global, %response: i128, %swizzle: i8)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 1>} {
    %relative = arith.constant false
    %block = nvvm.clusterlaunchcontrol.query.cancel query = get_first_cta_id_x, %response : i32
    %descriptor = nvvm.tcgen05.mma_smem_desc(%block, %block, %block, %swizzle, %relative, %swizzle)
        : (i32, i32, i32, i8, i1, i8) -> i64
    llvm.store %descriptor, %out : i64, !global
    llvm.return
  }
}

gpu.module @blackwell_desktop [#nvvm.target<chip = "sm_120a">] {
  llvm.func @scaled_product(%out: !global, %w: i32, %x: f32)
      attributes {nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c0 = arith.constant 0 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %own = llvm.getelementptr %out[%t] : (!global, i32) -> !global, i128
    %id = arith.constant 0 : i16
    %dense = nvvm.mma.block_scale A[%w, %w, %w, %w] B[%w, %w] C[%x, %x, %x, %x]
        scaleA[%w, %id, %id] scaleB[%w, %id, %id]
        {shape = #nvvm.shape<m = 16, n = 8, k = 64>, kind = #nvvm.block_scale_kind<mxf4>,
         multiplicandAPtxType = #nvvm.mma_type<e2m1>, multiplicandBPtxType = #nvvm.mma_type<e2m1>,
         scaleVecSize = #nvvm.scale_vec_size<x2>,
         blockScaleFormat = #nvvm.block_scale_format<ue8m0>}
        : (i32, i32, f32) -> !f4
    %d = llvm.extractvalue %dense[0] : !f4
    %sparse = nvvm.mma.sp.block_scale A[%w, %w, %w, %w] B[%w, %w, %w, %w] C[%d, %d, %d, %d]
        sparseMetadata[%w] selector[%c0]
        scaleA[%w, %id, %id] scaleB[%w, %id, %id]
        {shape = #nvvm.shape<m = 16, n = 8, k = 128>, kind = #nvvm.block_scale_kind<mxf4>,
         multiplicandAPtxType = #nvvm.mma_type<e2m1>, multiplicandBPtxType = #nvvm.mma_type<e2m1>,
         scaleVecSize = #nvvm.scale_vec_size<x2>,
         blockScaleFormat = #nvvm.block_scale_format<ue8m0>,
         orderedMetadata}
        : (i32, i32, f32) -> !f4
    llvm.store %sparse, %own : !f4, !global
    llvm.return
  }
}
