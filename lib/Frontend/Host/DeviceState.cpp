#include "Frontend/Host/DeviceState.h"

namespace kopt::host {

using Contents = DeviceState::Contents;

/// States share their contents, so a change makes a copy. With `staysLikely`,
/// what is erased is probably still there.
static void eraseIf(std::shared_ptr<const Contents> &contents,
                    llvm::function_ref<bool(const HostValue &)> test,
                    bool staysLikely) {
  if (llvm::none_of(contents->values, test) &&
      (staysLikely || llvm::none_of(contents->likely, test)))
    return;
  Contents kept = *contents;
  if (staysLikely)
    llvm::copy_if(kept.values, std::back_inserter(kept.likely), test);
  else
    llvm::erase_if(kept.likely, test);
  llvm::erase_if(kept.values, test);
  contents = std::make_shared<Contents>(std::move(kept));
}

void DeviceState::join(const DeviceState &other) {
  lastSteps.insert(other.lastSteps.begin(), other.lastSteps.end());
  followsChoice |= other.followsChoice;
  std::erase_if(contents, [&](const auto &entry) {
    return !other.contents.contains(entry.first);
  });
  for (auto &[buffer, own] : contents)
    if (const auto &theirs = other.contents.at(buffer); theirs != own) {
      auto isMissing = [&](const HostValue &value) {
        return !llvm::is_contained(theirs->values, value);
      };
      eraseIf(
          own,
          [&](const HostValue &value) {
            return isMissing(value) &&
                   !llvm::is_contained(theirs->likely, value);
          },
          /*staysLikely=*/false);
      eraseIf(own, isMissing, /*staysLikely=*/true);
    }
}

void DeviceState::overwrite(const std::string &buffer, const Expr &offsetBytes,
                            const Expr &bytes) {
  auto found = contents.find(buffer);
  if (found == contents.end())
    return;
  int64_t first = offsetBytes.constant().value_or(INT64_MIN),
          end = Expr::binary(Expr::Op::Add, offsetBytes, bytes)
                    .constant()
                    .value_or(INT64_MAX);
  eraseIf(
      found->second,
      [&](const HostValue &value) {
        int64_t at = value.slot.offsetBytes.value_or(0);
        return at < end && first < at + value.bytes;
      },
      /*staysLikely=*/false);
}

void DeviceState::forgetNumbers(bool alsoConstants) {
  for (auto &own : llvm::make_second_range(contents))
    if (!own->isFixed && (alsoConstants || !own->isConstant))
      eraseIf(
          own,
          [](const HostValue &value) {
            return !value.isPointer || value.buffer.empty();
          },
          /*staysLikely=*/true);
}

void DeviceLog::append(DeviceState &state, DeviceStep step) {
  // One call that is not followed says as much as many.
  if (step.isUnseen && llvm::all_of(state.lastSteps, [&](int64_t last) {
        return steps[last].isUnseen;
      }))
    return;
  if (step.launch)
    for (const HostValue &pointer : step.pointers)
      launchedBuffers.insert(pointer.buffer);
  step.followsChoice = std::exchange(state.followsChoice, false);
  step.before.assign(state.lastSteps.begin(), state.lastSteps.end());
  state.lastSteps = {static_cast<int64_t>(steps.size())};
  steps.push_back(std::move(step));
}

LaunchHistory DeviceLog::history() const {
  constexpr size_t mostSteps = 64;
  assert(!steps.empty() && "a history starts with a launch");
  // A breadth-first search, in which a step's new index is its place in
  // `found`.
  std::vector<int64_t> found{static_cast<int64_t>(steps.size()) - 1};
  LaunchHistory history;
  for (size_t next = 0; next < found.size(); ++next) {
    DeviceStep &step = history.steps.emplace_back(steps[found[next]]);
    for (int64_t before : std::exchange(step.before, {})) {
      size_t index = llvm::find(found, before) - found.begin();
      if (index == mostSteps)
        continue;
      if (index == found.size())
        found.push_back(before);
      step.before.push_back(static_cast<int64_t>(index));
    }
  }
  return history;
}

} // namespace kopt::host
