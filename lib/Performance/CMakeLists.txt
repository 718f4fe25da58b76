kopt_add_library(Performance
  SOURCES
    Advice.cpp
    LaunchCheck.cpp
    Latency/HotPaths.cpp
    Latency/Latency.cpp
    Latency/WarpSimulation.cpp
    Memory/IndexReader.cpp
    Memory/MemoryFindings.cpp
    Memory/MemoryProfile.cpp
    Memory/SharedMemory.cpp
    Memory/ThreadIndex.cpp
    Registers/LinePressure.cpp
    Registers/LocalMemory.cpp
    Registers/RegisterModels.cpp
    Registers/Registers.cpp
    Time/BlockCost.cpp
    Time/Footprint.cpp
    Time/Gains.cpp
    Time/Time.cpp
    Time/Traffic.cpp
    Time/TypicalBlock.cpp
    Time/Workload.cpp
    Toolchain/Cubin.cpp
    Toolchain/FatBinary.cpp
    Toolchain/Ptxas.cpp
  LINKS KernelOpt::Model ${KOPT_LZ4_LIBRARY})
target_precompile_headers(KernelOptPerformance REUSE_FROM KernelOptSemantics)
