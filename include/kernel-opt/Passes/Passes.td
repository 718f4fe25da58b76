// The passes, their options and their statistics. docs/pass-reference.md is
// generated from this file, and its examples are run as tests.
#ifndef KERNEL_OPT_PASSES_TD
#define KERNEL_OPT_PASSES_TD

include "mlir/Pass/PassBase.td"

// Values stay text here. They are parsed by the table that the programs use too,
// so an option means the same in every place.
class Text<string member, string flag, string help>
    : Option<member, flag, "std::string", "", help>;
class Switch<string member, string flag, string help>
    : Option<member, flag, "bool", "false", help>;

defvar commonOptions = [
  Text<"arch", "arch", "The target (default: the input's, or else sm_80)">,
  Text<"gpu", "gpu", "A named card, such as H100">,
  Text<"gpuFile", "gpu-file", "A JSON file of further cards">,
  Text<"block", "block", "Threads per block, as X[,Y[,Z]]">,
  Text<"grid", "grid", "Blocks in the grid">,
  Text<"cluster", "cluster", "Blocks per cluster">,
  Text<"cores", "cores", "Ascend: the number of blocks">,
  Text<"dynamicShared", "dynamic-smem", "Dynamic shared memory per block">,
  Text<"assume", "assume", "A fact about the arguments or the launch">,
  Text<"kernel", "kernel", "Only the kernels or functions whose name matches">,
  Text<"loweringPipeline", "lowering-pipeline",
       "Passes to run on the copy of the input that is analysed">,
  Text<"cudaPath", "cuda-path", "The CUDA toolkit">,
  Text<"config", "config", "The configuration file, or none">,
  Text<"baseline", "baseline", "Fail only on what is worse than in this report">,
  Text<"report", "report", "Write the report here">,
  Text<"reportFormat", "report-format", "text, json, sarif or html">,
  Switch<"annotate", "annotate", "Leave the results on each kernel as attributes">
];

defvar resourceOptions = [
  Text<"carveOut", "carve-out", "The preferred shared memory carve-out">,
  Text<"registers", "registers", "Use this register count">,
  Text<"registerSource", "register-source", "auto, estimate or ptxas">,
  Text<"registerCap", "maxrregcount", "Cap registers, as the compiler flag does">,
  Text<"ptxasFlag", "ptxas-flag", "Pass a flag to ptxas">,
  Text<"cubin", "cubin", "Take exact counts from this cubin, object or program">
];

defvar verifierOptions = [
  Text<"autoSync", "auto-sync", "Ascend: the vendor's automatic synchronisation">,
  Text<"syncBudget", "sync-budget", "Give the verifier N times its usual work">,
  Switch<"requireProof", "require-proof", "A kernel that is not proved is a fault">,
  Switch<"requireSharedProof", "require-shared-proof",
         "The same, but races in global memory may stay unknown">,
  Switch<"pedantic", "pedantic", "A formal-fault is an error">,
  Switch<"checkProofs", "check-proofs", "Test each proof with replays">,
  Switch<"printModel", "print-model", "Show the verifier's model of each kernel">,
  Switch<"stats", "stats", "Show what each of the verifier's engines settled">,
  Switch<"timing", "timing", "Put the verifier's time in the JSON report">
];

defvar kernelStatistics = [
  Statistic<"kernelCount", "num-kernels", "Kernels analysed, once for each target">
];

defvar verdictStatistics = kernelStatistics # [
  Statistic<"provedCount", "num-proved", "Kernels that are proved">,
  Statistic<"faultCount", "num-faults", "Kernels with a fault">,
  Statistic<"unknownCount", "num-unknown", "Kernels whose verdict is unknown">
];

defvar editStatistics = verdictStatistics # [
  Statistic<"editCount", "num-edits", "Places at which the IR was changed">
];

def AnalyzeOccupancy : Pass<"analyze-occupancy"> {
  let summary = "Report registers, shared memory and blocks per SM";
  let description = [{
    Gives each launch's [occupancy](occupancy.md), what limits it, and what
    would raise it. A budget that is exceeded is an error.

    ```mlir
    // RUN: kernel-opt --analyze-occupancy='arch=sm_90 block=128' %s | FileCheck %s
    // CHECK: 6 blocks, 24 warps
    gpu.module @kernels {
      gpu.func @tiled() workgroup(%tile: memref<8192xf32, 3>) kernel {
        gpu.return
      }
    }
    ```
  }];
  let constructor = "kopt::createAnalyzeOccupancyPass()";
  let options = commonOptions # resourceOptions # [
    Switch<"sweep", "sweep", "Tabulate occupancy against each resource">,
    Text<"coResident", "co-resident", "List the mixes of these kernels on one SM">,
    Text<"minOccupancy", "min-occupancy", "Budget: the lowest occupancy">,
    Text<"maxRegisters", "max-registers", "Budget: the most registers per thread">,
    Text<"maxShared", "max-shared", "Budget: the most shared memory per block">,
    Text<"maxLocal", "max-local", "Budget: the most local memory per thread">,
    Text<"registerTolerance", "register-tolerance",
         "Registers that a kernel may gain on the baseline">
  ];
  let statistics = kernelStatistics;
}

def AnalyzeLatency : Pass<"analyze-latency"> {
  let summary = "Report the warps needed to hide latency, and the chains that stay exposed";
  let description = [{
    Compares the warps that are resident with those that the
    [latency model](latency.md) needs.

    ```mlir
    // RUN: kernel-opt --analyze-latency='arch=sm_90 block=32' %s | FileCheck %s
    // CHECK: latency {{.*}}warps
    gpu.module @kernels {
      gpu.func @copy(%in: memref<?xf32>, %out: memref<?xf32>) kernel {
        %i = gpu.global_id x
        %value = memref.load %in[%i] : memref<?xf32>
        memref.store %value, %out[%i] : memref<?xf32>
        gpu.return
      }
    }
    ```
  }];
  let constructor = "kopt::createAnalyzeLatencyPass()";
  let options = commonOptions # resourceOptions;
  let statistics = kernelStatistics;
}

def AnalyzeMemory : Pass<"analyze-memory"> {
  let summary = "Report thread-index forms, bank conflicts and coalescing";
  let description = [{
    Counts the [wavefronts and sectors](memory.md) of each access.

    ```mlir
    // RUN: kernel-opt --analyze-memory='arch=sm_90 block=256' %s 2>&1 | FileCheck %s
    // CHECK: [uncoalesced-access]
    gpu.module @kernels {
      gpu.func @column(%matrix: memref<256x256xf32>, %j: index, %value: f32) kernel {
        %i = gpu.thread_id x
        memref.store %value, %matrix[%i, %j] : memref<256x256xf32>
        gpu.return
      }
    }
    ```
  }];
  let constructor = "kopt::createAnalyzeMemoryPass()";
  let options = commonOptions # resourceOptions;
  let statistics = kernelStatistics;
}

def VerifySync : Pass<"verify-sync"> {
  let summary = "Prove synchronisation right, or show a witness of a fault";
  let description = [{
    Gives each kernel a [verdict](sync.md): proved, fault or unknown.

    ```mlir
    // RUN: not kernel-opt --verify-sync='arch=sm_90' %s 2>&1 | FileCheck %s
    // CHECK: [global-race]
    func.func @reverse(%data: memref<64xf32>) {
      scf.forall (%i) in (64) {
        %mirror = affine.apply affine_map<(i) -> (63 - i)>(%i)
        %value = memref.load %data[%mirror] : memref<64xf32>
        memref.store %value, %data[%i] : memref<64xf32>
      } {mapping = [#gpu.thread<x>]}
      return
    }
    ```
  }];
  let constructor = "kopt::createVerifySyncPass()";
  let options = commonOptions # verifierOptions;
  let statistics = verdictStatistics;
}

def VerifySafety : Pass<"verify-safety"> {
  let summary = "Prove accesses safe, or show a witness of a fault";
  let description = [{
    Gives each kernel a [verdict](safety.md) on its bounds, alignment,
    initialisation and index overflow: proved, fault or unknown.

    ```mlir
    // RUN: not kernel-opt --verify-safety='arch=sm_90' %s 2>&1 | FileCheck %s
    // CHECK: [out-of-bounds]
    func.func @shift(%in: memref<64xf32>, %out: memref<64xf32>) {
      scf.forall (%i) in (64) {
        %next = affine.apply affine_map<(i) -> (i + 1)>(%i)
        %value = memref.load %in[%next] : memref<64xf32>
        memref.store %value, %out[%i] : memref<64xf32>
      } {mapping = [#gpu.thread<x>]}
      return
    }
    ```
  }];
  let constructor = "kopt::createVerifySafetyPass()";
  let options = commonOptions # verifierOptions # [
    Option<"maxBuffer", "max-buffer", "std::string", "",
           "The largest buffer for which an index may not overflow">];
  let statistics = verdictStatistics;
}

def InsertSync : Pass<"insert-sync"> {
  let summary = "Add the missing barriers, waits and fences";
  let description = [{
    Makes the [repair](repair.md#inserting) that costs least, and verifies the
    result.

    ```mlir
    // RUN: kernel-opt --insert-sync='arch=sm_90' %s | FileCheck %s
    // CHECK: memref.load
    // CHECK-NEXT: gpu.barrier
    func.func @reverse(%data: memref<64xf32>) attributes {workgroup_size = [64, 1, 1]} {
      %i = gpu.thread_id x
      %mirror = affine.apply affine_map<(i) -> (63 - i)>(%i)
      %value = memref.load %data[%mirror] : memref<64xf32>
      memref.store %value, %data[%i] : memref<64xf32>
      return
    }
    ```
  }];
  let constructor = "kopt::createInsertSyncPass()";
  let options = commonOptions # verifierOptions;
  let statistics = editStatistics;
}

def RemoveRedundantSync : Pass<"remove-redundant-sync"> {
  let summary = "Remove or weaken the barriers that are proved unnecessary";
  let description = [{
    [Removes](repair.md#removing) a barrier only if no standing assumption is
    needed to do without it.

    ```mlir
    // RUN: kernel-opt --remove-redundant-sync='arch=sm_90 grid=1' %s | FileCheck %s
    // CHECK: memref.load
    // CHECK-NEXT: memref.store
    func.func @keep(%data: memref<64xf32>) attributes {workgroup_size = [64, 1, 1]} {
      %i = gpu.thread_id x
      %value = memref.load %data[%i] : memref<64xf32>
      gpu.barrier
      memref.store %value, %data[%i] : memref<64xf32>
      return
    }
    ```
  }];
  let constructor = "kopt::createRemoveRedundantSyncPass()";
  let options = commonOptions # verifierOptions # [
    Switch<"trustAssumptions", "trust-assumptions",
           "Remove a barrier even if that rests on a standing assumption">
  ];
  let statistics = editStatistics;
}

#endif
