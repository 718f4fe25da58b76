// What must not happen at one event, and what is known of the memory it is
// about.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

/// Memory that an object of the model stands for.
struct Buffer {
  /// The size, and where in it the object starts. `bytes` is null if the size
  /// is not known.
  Term bytes, start;
  /// When the object is this buffer. Null if that may be always, or never.
  Term condition;
  /// The buffer starts at a multiple of this; 0 if that is not known.
  int64_t alignment = 0;
  /// Where it is allocated or declared, if that is known.
  Location location;
};

struct Question {
  enum class Kind : uint8_t { Bounds, Alignment, Overflow, Unwritten };

  Kind kind = Kind::Bounds;
  const Event *event = nullptr;
  /// When it goes wrong, given that the event runs.
  Term violation;
  /// For Bounds and Alignment.
  Buffer buffer;

  Term condition() const { return event->guard & violation; }
};

} // namespace kopt
