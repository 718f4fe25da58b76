# The option table and the configuration file are a library of their own, so
# that Import can read options without linking the code that runs the analyses.
kopt_add_library(Options
  SOURCES
    Configuration.cpp
    ConfigurationParser.cpp
    Options.cpp
  LINKS KernelOpt::Report KernelOpt::Symbolic)
target_precompile_headers(KernelOptOptions REUSE_FROM KernelOptSemantics)

kopt_add_library(Pipeline
  SOURCES
    Analyze.cpp
    AscendInput.cpp
    Behaviour.cpp
    Budgets.cpp
    Cache.cpp
    CacheKey.cpp
    FaultSearch.cpp
    Launches.cpp
    Output.cpp
    PluginOutput.cpp
    RequiredProofs.cpp
    Resources.cpp
    Safety.cpp
    Shards.cpp
    Synchronization.cpp
    WorkFolder.cpp
  LINKS KernelOpt::Options KernelOpt::Performance KernelOpt::Safety KernelOpt::Sync)
target_precompile_headers(KernelOptPipeline REUSE_FROM KernelOptSemantics)
