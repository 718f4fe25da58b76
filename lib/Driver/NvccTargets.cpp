// The rules are those of "GPU Compilation" in nvcc's manual.
#include "Driver/NvccTargets.h"

#include "kernel-opt/Target/Arch.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

/// The names in `sm_80`, `[sm_80,compute_80]` or `"sm_80,sm_86"`. It leaves out
/// `all` and `native`, for which only nvcc's output names the targets.
static SmallVector<StringRef> targetNames(StringRef list) {
  SmallVector<StringRef> names;
  llvm::SplitString(list, names, ",[]\"\\' =");
  llvm::erase_if(names, [](StringRef name) {
    return !name.starts_with("sm_") && !name.starts_with("compute_") &&
           !name.starts_with("lto_");
  });
  return names;
}

static std::string realSpelling(StringRef name) {
  return canonicalArchName(name.split('_').second);
}

void NvccTargetFlags::add(StringRef flag, StringRef value) {
  if (flag == "arch")
    shorthand.arch = value;
  else if (flag == "code")
    shorthand.codes += "," + value.str();
  else
    gencodes.push_back(
        {value.split("arch=").second.split("code=").first.str(),
         value.split("code=").second.split("arch=").first.str()});
}

void NvccTargetFlags::applyTo(Command &command) const {
  std::vector<Generation> all = gencodes;
  if (!shorthand.arch.empty() || !shorthand.codes.empty())
    all.push_back({shorthand.arch,
                   shorthand.codes.empty() ? shorthand.arch : shorthand.codes});
  command.namesTarget = !all.empty();

  std::vector<NvccTarget> &targets = command.nvccTargets;
  Strings onlyPtx;
  for (const Generation &generation : all) {
    SmallVector<StringRef> archs = targetNames(generation.arch);
    for (StringRef code : targetNames(generation.codes))
      if (code.starts_with("compute_"))
        onlyPtx.push_back(realSpelling(code));
      else
        targets.push_back({realSpelling(code),
                           realSpelling(archs.empty() ? code : archs.front())});
  }
  // PTX that is left for the driver to assemble is a target of its own, unless
  // a real target has the same code.
  for (const std::string &arch : onlyPtx)
    if (llvm::none_of(targets, [&](const NvccTarget &target) {
          return target.virtualArch == arch;
        }))
      targets.push_back({arch, arch});
  for (const NvccTarget &target : targets)
    if (!llvm::is_contained(command.archs, target.arch))
      command.archs.push_back(target.arch);
}

} // namespace kopt
