// Turns what the host interpreter knows at a launch, or at a call that
// configures a kernel, into HostFacts.
#pragma once

#include "Frontend/Host/HostState.h"
#include "kernel-opt/Frontend/HostLaunches.h"

namespace kopt::host {

/// Takes the last launch out of `state`. If `launch` is a programmatic
/// dependent launch on the same stream, that is the one which it may overlap.
void linkToPreviousLaunch(State &state, Launch &launch, const Value &stream);

/// Writes out the choices that the block's width is made of, where `facts`
/// define them, so that each can become a launch of its own.
void expandBlockChoice(Launch &launch, ArrayRef<Expr> facts);

/// In the path of a CallValue, this comes before the name of the buffer into
/// which a pointer leads. The value is then its byte offset.
inline constexpr char sharedBufferMark = '*';

class LaunchRecorder {
public:
  explicit LaunchRecorder(const SymbolNamer &symbolOf) : symbolOf(symbolOf) {}

  std::string symbolFor(const clang::FunctionDecl &kernel) const {
    return symbolOf(kernel);
  }

  /// Completes `launch` with the path condition, and makes it the last launch
  /// of `state`.
  void addLaunch(State &state, const clang::FunctionDecl &kernel, Launch launch,
                 const Value &stream);

  /// Code that was not read gets hold of `kernel` at `location`, and so may
  /// launch it in any way.
  void addUnreadLaunch(const clang::FunctionDecl &kernel,
                       const Location &location);

  /// A `cudaFuncSetAttribute`. `kernel` is null, and `attribute` is absent, if
  /// it is not known.
  void addAttribute(const State &state, const clang::FunctionDecl *kernel,
                    std::optional<int64_t> attribute, const Expr &value,
                    const Location &location);

  /// A call of a function in another file that launches kernels. Only the
  /// integers inside `arguments` are passed on, and which pointers overlap.
  void addForeignCall(const State &state, const clang::FunctionDecl &callee,
                      ArrayRef<Place> arguments, std::vector<Note> callers);

  /// A kernel, or a function that launches one, which other files can name.
  void addExport(const clang::FunctionDecl &function);

  /// Code that was not read can name `kernel`, and so may set its attributes.
  void markSettingsIncomplete(const clang::FunctionDecl &kernel);

  /// All that was recorded, with repeated launches merged. Call it once.
  HostFacts finish();

private:
  const SymbolNamer &symbolOf;
  HostFacts facts;
  /// An attribute was set on a kernel that could not be identified.
  bool configuresUnknownKernel = false;
};

} // namespace kopt::host
