kopt_add_library(Report
  SOURCES
    JSONReport.cpp
    Report.cpp
    Rules.cpp
    SARIFReport.cpp
    SourceFiles.cpp
    Timelines.cpp
    HTML/HTMLFigures.cpp
    HTML/HTMLFindings.cpp
    HTML/HTMLPage.cpp
    HTML/HTMLReport.cpp
    HTML/Markup.cpp
    Review/Baseline.cpp
    Review/Copies.cpp
    Review/Fingerprints.cpp
    Review/LostProofs.cpp
    Review/Marking.cpp
    Review/Namesakes.cpp
    Review/Suppressions.cpp
    Text/DiagnosticPrinter.cpp
    Text/TextReport.cpp
  LINKS KernelOpt::Target
  PRECOMPILE <llvm/ADT/StringExtras.h> <llvm/Support/FormatVariadic.h>
             <llvm/Support/JSON.h>)
