// What the host interpreter knows of device memory: the tables that the host
// has copied there, and what it has last asked of the device.
#pragma once

#include "Model/HostValues.h"

#include <set>

namespace kopt::host {

struct DeviceState {
  /// What a buffer is known to hold.
  struct Contents {
    /// The offsets of their slots count from the start of the buffer.
    std::vector<HostValue> values;
    /// It is `__constant__`, so no kernel changes it.
    bool isConstant = false;
    /// Neither does the host.
    bool isFixed = false;
    /// The numbers that it held before something that may have changed them.
    std::vector<HostValue> likely;
  };

  /// Keeps what holds in `other` too.
  void join(const DeviceState &other);
  /// Drops what `bytes` at `offsetBytes` held. Either may be unknown.
  void overwrite(const std::string &buffer, const Expr &offsetBytes,
                 const Expr &bytes);
  /// Drops the numbers that a kernel could change, or with `alsoConstants` all
  /// numbers. Pointers stay, since an overlap that was seen must not be assumed
  /// away.
  void forgetNumbers(bool alsoConstants);

  std::map<std::string, std::shared_ptr<const Contents>> contents;
  /// The steps of the DeviceLog that may be the last one.
  std::set<int64_t> lastSteps;
  /// Which of them is the last depends on a branch.
  bool followsChoice = false;
};

/// The steps on all paths of one run of the interpreter.
class DeviceLog {
public:
  /// Makes `step` the last one of `state`.
  void append(DeviceState &state, DeviceStep step);
  /// The last step that was appended, and the nearest ones that lead to it.
  LaunchHistory history() const;
  /// Whether some launch has been given a pointer into `buffer`.
  bool isLaunchedWith(const std::string &buffer) const {
    return launchedBuffers.contains(buffer);
  }

private:
  std::vector<DeviceStep> steps;
  std::set<std::string> launchedBuffers;
};

} // namespace kopt::host
