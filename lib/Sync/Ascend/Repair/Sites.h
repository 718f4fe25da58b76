// The places in one Ascend kernel at which a repair can add synchronisation.
// The caller marks them before lifting, so each is an event with a number. One
// place in the source has several events if it is inlined or unrolled.
#pragma once

#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

inline unsigned numberOf(const Event &site) { return site.operands[0]->value; }

/// Whether `site` is in the function that `event` is in, or in one of its
/// callers. Synchronisation in any other function would also slow down that
/// function's unrelated uses.
bool isInScopeOf(const Event &site, const Event &event);

/// Whether `event` is an access by `pipe`. Every pipe's access counts for the
/// scalar unit, which issues them.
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

  /// The sites before `event`, or after it, that run whenever it does: the
  /// nearest, and the nearest outside each loop or branch around it.
  SmallVector<const Event *> near(const Event &event, bool isAfter) const;

  /// The sites to which an action at `from` can move, forwards or backwards,
  /// under the same guard and in the same loop. Each lies beyond more work of
  /// `pipe` than the one before. With `wraps`, the move continues from the
  /// other end of the loop's body, and so into the next or the previous
  /// iteration.
  SmallVector<const Event *> past(const Event &from, Pipe pipe, bool isAfter,
                                  bool wraps) const;

private:
  const SyncModel &model;
  std::vector<const Event *> all;
  std::set<unsigned> numbers;
};

} // namespace kopt::pipes
