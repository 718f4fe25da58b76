kopt_add_library(Symbolic
  SOURCES
    BitSolver.cpp
    Bounds.cpp
    Budget.cpp
    CaseSplitter.cpp
    Expr.cpp
    ExprParser.cpp
    PeriodFinder.cpp
    Polynomial.cpp
    Relaxation.cpp
    Solver.cpp
    Term.cpp
    TermArithmetic.cpp
    TermEvaluator.cpp
    TermLogic.cpp
    TermPrinter.cpp
    TermRewriting.cpp
    Watchdog.cpp
    Z3Support.cpp
  LINKS KernelOpt::Support ${KOPT_Z3_LIBRARY} -pthread)
target_include_directories(KernelOptSymbolic SYSTEM PRIVATE ${KOPT_Z3_INCLUDE_DIR})
