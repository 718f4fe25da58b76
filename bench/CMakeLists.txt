kopt_add_program(kernel-bench NO_INSTALL
  SOURCES Corpus.cpp Costs.cpp Fit.cpp Gather.cpp Reading.cpp Verdicts.cpp
          kernel-bench.cpp
  LINKS KernelOpt::Driver KernelOpt::PTX)
