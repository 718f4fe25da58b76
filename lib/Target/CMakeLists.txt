kopt_add_library(Target
  SOURCES
    Arch.cpp
    Ascend.cpp
    Card.cpp
    CoResidency.cpp
    MemoryCost.cpp
    Occupancy.cpp
    Timing.cpp
    Toolkit.cpp
  LINKS KernelOpt::Support)
