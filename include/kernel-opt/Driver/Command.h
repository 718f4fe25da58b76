// A compiler's command line, reduced to what an analysis needs.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

/// One of the targets of an nvcc command. Both names have their `sm_` spelling.
struct NvccTarget {
  /// Where the code runs.
  std::string arch;
  /// What the source is read for, which gives `__CUDA_ARCH__`.
  std::string virtualArch;
};

struct Command {
  /// Where relative paths start; empty for the current folder.
  std::string directory;
  Strings cudaSources;
  Strings otherSources;
  /// Objects, libraries and anything else that is not compiled.
  Strings otherInputs;
  std::string output;
  /// Clang flags that affect how the sources are read and optimised.
  Strings flags;
  /// In their `sm_` spelling; empty for the compiler's default.
  Strings archs;
  std::string cudaPath;
  /// Flags that clang does not have, such as some of gcc's. They are left out.
  Strings unknownFlags;

  bool isNvcc = false;
  /// False for `-E`, `-M`, `--version` and the like.
  bool compiles = true;
  bool links = true;
  /// The command already links the CUDA runtime library.
  bool namesRuntime = false;
  /// Adding a flag such as `-fplugin` would change the output. Relocatable
  /// device code, for one, has a hash of the command line in its symbols.
  bool recordsFlags = false;

  /// The rest are set only for nvcc.
  std::vector<NvccTarget> nvccTargets;
  /// The command has a flag for its targets, if only `-arch=native`.
  bool namesTarget = false;
  /// The macros by which a CUDA source can tell nvcc's flags, such as
  /// `__CUDACC_RDC__`.
  Strings nvccFeatureMacros;
  /// Without `output`, the folder and the extension of each source's output.
  std::string outputFolder, outputExtension = ".o";
  /// The flags that affect the PTX which nvcc makes of a source, as nvcc spells
  /// them. They leave out the targets.
  Strings nvccFlags;

  /// An Ascend compiler's command has `--cce-auto-sync=off`. Its kernel sources
  /// are in `cudaSources`, and its target in `archs`.
  bool disablesAutoSync = false;
};

/// `arguments` leave out the program. Response files are expanded.
Expected<Command> parseClangCommand(ArrayRef<std::string> arguments,
                                    StringRef directory);
Expected<Command> parseNvccCommand(ArrayRef<std::string> arguments,
                                   StringRef directory);

/// Parses a whole command line as nvcc or as clang does, according to the
/// compiler that it names after any launchers such as ccache.
Expected<Command> parseCommand(ArrayRef<std::string> commandLine,
                               StringRef directory);

/// Replaces each `@file` by the arguments in it.
Expected<Strings> expandResponseFiles(ArrayRef<std::string> arguments,
                                      StringRef directory);

/// Whether `argument` names a compiler or a launcher, and not a source file.
bool isCompilerName(StringRef argument);

/// The entries of the compilation database at or in `path`. One that cannot be
/// understood adds to `problems` instead.
Expected<std::vector<Command>> readDatabase(StringRef path, Strings &problems);

} // namespace kopt
