// The places in one Ascend kernel at which a repair can add synchronisation.
#pragma once

#include "Program.h"

namespace kopt::pipes {

inline unsigned numberOf(const Event &site) { return site.operands[0]->value; }

/// Whether `site` is in the function that `event` is in, or in one of its
/// callers. Any other is a helper, which synchronisation would only burden.
bool isInScopeOf(const Event &site, const Event &event);

/// The scalar unit issues every pipe's work.
bool isWorkOf(const Event &event, Pipe pipe);

class Sites {
public:
  explicit Sites(const SyncModel &model);

  auto begin() const { return all.begin(); }
  auto end() const { return all.end(); }
  bool contains(unsigned number) const { return numbers.contains(number); }
  size_t depthOf(const Event &event) const {
    return model.loopsAround(event).size();
  }

  /// The sites that lead up to `event`, or on from it: the nearest, and the
  /// nearest outside each loop or branch around it.
  SmallVector<const Event *> near(const Event &event, bool isAfter) const;

  /// The sites of the same block as `from`, each with more work of `pipe`
  /// between them than the one before. `wraps` starts at the block's other end.
  SmallVector<const Event *> past(const Event &from, Pipe pipe, bool isAfter,
                                  bool wraps) const;

private:
  const SyncModel &model;
  std::vector<const Event *> all;
  std::set<unsigned> numbers;
};

} // namespace kopt::pipes
