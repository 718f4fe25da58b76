// What the host is seen to give a launch besides its integer arguments: which
// pointers lead into one buffer, the members of structs, floats, tables, and
// what was done to device memory before.
//
//   cudaMalloc(&data, bytes);
//   shift<<<grid, 256>>>(Params{data, data + 1, n});
//
// Here the struct has a pointer into a buffer at byte 0, one that lies 4 bytes
// further into the same buffer, and the number `n`. Whatever is not listed is
// open: a number may have any value, and a pointer has a buffer of its own
// under the assumption that arguments do not alias.
#pragma once

#include "kernel-opt/Model/Kernel.h"

namespace kopt {

/// Where a kernel finds a scalar.
struct HostSlot {
  /// The parameter's position, or -1 for a slot in `variable`.
  int64_t parameter = -1;
  /// The symbol of a `__device__` or `__constant__` variable.
  std::string variable;
  /// The place in the variable, in the struct that is passed, or behind the
  /// pointer that is passed. Absent for the parameter itself.
  std::optional<int64_t> offsetBytes;

  bool operator==(const HostSlot &) const = default;
};

struct HostValue {
  /// The buffer that is a device variable has this before its symbol.
  static constexpr char variableMark = '@';

  HostSlot slot;
  int64_t bytes = 8;
  /// An integer, the bits of a float, or a pointer's byte offset in `buffer`.
  Expr value;
  bool isPointer = false;
  /// Equal names mean one buffer. Empty for a null pointer.
  std::string buffer;

  bool operator==(const HostValue &) const = default;
};

/// A buffer into which a pointer that the kernel is given may lead.
struct HostAllocation {
  HostSlot slot;
  /// The buffer's size, which is unknown if its allocation was not seen, and
  /// the pointer's place in it.
  Expr bytes, offsetBytes;
  /// When the pointer leads here; unknown if nothing says when.
  Expr condition = 1;
  Location location;

  bool operator==(const HostAllocation &) const = default;
};

/// The host's arithmetic that overflows on the way to a launch.
struct HostOverflow {
  /// The argument that it goes into, or -1 for the launch's size.
  int64_t parameter = -1;
  Note note;

  bool operator==(const HostOverflow &) const = default;
};

/// Something that the host does which may change device memory: a launch, a
/// write such as `cudaMemset`, or a call that is not followed.
struct DeviceStep {
  /// The symbol of the kernel, if it is a launch.
  std::string kernel;
  std::shared_ptr<const Launch> launch;
  /// Where the launch's pointers lead, or the write goes. A pointer that may
  /// lead to several places is listed for each.
  std::vector<HostValue> pointers;
  /// How much is written, and the numbers in it that are known not to be 0.
  Expr bytes;
  std::vector<HostValue> nonZeros;
  /// It may do anything.
  bool isUnseen = false;
  /// The host chooses what comes before it, on conditions that are not kept.
  bool followsChoice = false;
  /// The steps that may come just before it, as indices among its fellows.
  std::vector<int64_t> before;
};

/// What leads up to one run of a launch.
struct LaunchHistory {
  /// The most recent steps. The first is the launch itself.
  std::vector<DeviceStep> steps;
};

/// One way in which the host makes a launch.
struct ArgumentCase {
  /// If not empty, these replace the launch's, which are only those that all
  /// cases share.
  std::vector<LaunchArgument> arguments;
  /// What holds in this case, besides the launch's facts.
  std::vector<Expr> facts;
  /// A pointer is listed only if it is null, leads into a variable, or shares
  /// its buffer. Unless it is a variable, a buffer is named by a number and
  /// starts at the first pointer into it, so that cases can be compared.
  std::vector<HostValue> values;
  std::vector<LaunchHistory> histories;
  /// The host may never pass pointers that overlap as these do, so a proof must
  /// cover them but a fault with them is not reported.
  bool isDoubtful = false;
  /// A value was taken from a global that other files could link against.
  bool readsExportedGlobal = false;

  // What the host's code fixes but the analysis has lost. A proof must hold for
  // every value of these, and a fault also for the likely one.
  /// The axes on which the extent is lost, and does not come from outside.
  std::vector<int64_t> lostBlockAxes, lostGridAxes;
  /// What was known before some call that may have changed it.
  std::vector<Expr> likelyFacts;
  std::vector<HostValue> likelyValues;
  /// If this case stands for several with different numbers, some of those.
  std::vector<ArgumentCase> merged;

  /// For each pointer of which some buffer is known, all of its buffers.
  std::vector<HostAllocation> allocations;
  std::vector<HostOverflow> overflows;
  /// The symbols in the launch and its sizes that are lost, and are no inputs.
  Strings lostSymbols;
};

/// The cases together cover every run of the launch.
struct HostValues {
  std::vector<ArgumentCase> cases;
  /// If cases have been merged, the first of them as they were, since a
  /// buffer's size means something only beside the arguments that it goes with.
  std::vector<ArgumentCase> unmerged;
  bool hasAllUnmerged = true;
};

/// Null unless `launch` has exactly one case.
const ArgumentCase *soleCaseOf(const Launch &launch);

/// `launch`, once for each of its cases.
std::vector<Launch> splitIntoCases(const Launch &launch);

/// As `splitIntoCases`, with the cases from before any merge.
std::vector<Launch> splitIntoUnmergedCases(const Launch &launch);

/// The launches, of one case each, of which one must have a fault for that of
/// `launch` to be real. Empty if nothing was lost.
std::vector<Launch> likelyLaunches(const Launch &launch);

/// Whether two launches of `splitIntoCases` give their kernel the same values.
bool haveSameHostValues(const Launch &a, const Launch &b);

/// Makes the cases of `into` cover `other` too. Call it while both still have
/// their own arguments and facts. A few cases stay apart; of more, those whose
/// pointers overlap alike become one, which has the numbers that they share.
void mergeHostValues(Launch &into, const Launch &other);

/// Applies `change` to every expression that depends on the host's variables.
HostValues transformed(HostValues values,
                       llvm::function_ref<Expr(const Expr &)> change);

} // namespace kopt
