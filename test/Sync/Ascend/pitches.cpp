// A pitch is assumed to cover its row only if the caller can widen it.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=8
#include "common.h"

__aicore__ inline void Fill(GM_ADDR y, int64_t pitch, int64_t tiles) {
  TPipe pipe;
  auto a = Local(pipe);
  auto out = Own(y, pitch);
  for (int64_t i = 0; i < tiles; ++i)
    DataCopy(out[i * TILE], a, TILE);
}
// -----
KERNEL rounded(GM_ADDR y, uint32_t tiles) {
  Fill(y, (tiles + 1LL) / 2 * 2, tiles); // with 1LL => 0LL: unknown
}
// -----
KERNEL capped(GM_ADDR y, uint32_t tiles) {
  Fill(y, tiles < 8192 ? 8192 : tiles, tiles); // with < 8192 => > 8192: unknown
}
// -----
KERNEL rounded_if_small(GM_ADDR y, uint32_t tiles) {
  Fill(y, tiles < 64 ? 64 : tiles, tiles); // with ? 64 => ? tiles / 2 * 2: unknown
}
// -----
KERNEL under_a_condition(GM_ADDR y, uint32_t tiles, uint32_t mode) {
  if (mode > 2)
    Fill(y, tiles, tiles); // with y, tiles => y, tiles / 2 * 2: unknown
}
// -----
KERNEL product(GM_ADDR y, int64_t tiles, int64_t heads) {
  Fill(y, tiles * heads, tiles * heads); // with y, tiles => y, tiles / 2 * 2: unknown
}
// -----
// Another input in the pitch does not make it the caller's, unless it can make it large.
KERNEL other_input(GM_ADDR y, int64_t tiles, int64_t other) {
  Fill(y, tiles + other, tiles); // with + other => - other: unknown // with tiles + other => other ? tiles / 2 * 2 : tiles: unknown // with tiles + other => tiles - 1 + (other & 1): unknown
}
// -----
KERNEL callers_pitch(GM_ADDR y, uint32_t tiles, uint32_t pitch) {
  Fill(y, (pitch + 31) / 32 * 32, tiles); // with (pitch + 31) / 32 * 32 => pitch < tiles ? pitch : tiles: unknown
}
// -----
// The usual split of one length among cores and tiles.
KERNEL split_length(GM_ADDR y, uint32_t total) {
  TPipe pipe;
  auto a = Local(pipe);
  uint32_t share = total / GetBlockNum(), length = share / 16;
  auto out = Global(y, share * GetBlockIdx());
  for (int32_t i = 0; i < 16; ++i) // with 16 => 17: core-race
    DataCopy(out[i * length], a, length);
}
// -----
// The last tile is short.
KERNEL short_last_tile(GM_ADDR y, int64_t length) {
  TPipe pipe;
  auto a = Local(pipe);
  auto out = Global(y, length * GetBlockIdx());
  for (int64_t at = 0; at < length;) {
    int64_t count = length - at < TILE ? length - at : TILE;
    DataCopyPad(out[at], a, {1, uint32_t(count * 4), 0, 0, 0}); // with out[at] => out[at / 2]: pipe-race
    at += count;
  }
}
// -----
KERNEL count_down(GM_ADDR y, uint32_t length) {
  TPipe pipe;
  auto a = Local(pipe);
  auto out = Global(y, length * GetBlockIdx());
  for (uint32_t at = 0, left = length; left > 0;) {
    uint32_t count = left < TILE ? left : TILE;
    DataCopyPad(out[at], a, {1, count * 4, 0, 0, 0}); // with count * 4 => TILE * 4: core-race
    at += count;
    left -= count;
  }
}
// -----
KERNEL computed_elsewhere(GM_ADDR y, int32_t tiles) {
  int32_t power = 1;
  while (power * 2 <= tiles)
    power *= 2;
  Fill(y, tiles, tiles); // with y, tiles => y, power: unknown // with y, tiles => y, int32_t(tiles * 0.5f): unknown
}
// -----
KERNEL kept_narrow(GM_ADDR y, int32_t tiles, int32_t pitch) {
  if (pitch >= tiles) // with >= => <=: unknown
    Fill(y, pitch, tiles);
}
// -----
KERNEL rounded_up_tiles(GM_ADDR y, uint32_t length, uint32_t tile) {
  TPipe pipe;
  auto a = Local(pipe);
  auto out = Global(y, length * GetBlockIdx());
  uint32_t tiles = (length + tile - 1) / tile;
  for (uint32_t i = 0; i < tiles; ++i)
    DataCopy(out[i * tile], a, i == tiles - 1 ? length - i * tile : tile); // with tiles - 1 => tiles: unknown
}
// -----
KERNEL whole_tiles_and_a_tail(GM_ADDR y, int64_t length, int64_t tile) {
  TPipe pipe;
  auto a = Local(pipe);
  auto out = Global(y, length * GetBlockIdx());
  int64_t tiles = length / tile;
  for (int64_t i = 0; i < tiles; ++i)
    DataCopy(out[i * tile], a, tile);
  if (length % tile > 0)
    DataCopy(out[tiles * tile], a, length % tile); // with length % tile => tile: unknown
}
// -----
// The first cores take a larger share than the others.
KERNEL two_shares(GM_ADDR y, uint32_t first, uint32_t large, uint32_t small, uint32_t tiles) {
  TPipe pipe;
  auto a = Local(pipe);
  int64_t core = GetBlockIdx();
  int64_t start = core < first ? core * large : int64_t(first) * large + (core - first) * small; // with (first) * large => (first) * small: unknown
  for (int64_t i = 0; i < tiles; ++i)
    DataCopy(Global(y, (start + i) * TILE), a, TILE);
}
// -----
KERNEL one_more_for_some(GM_ADDR y, uint32_t rest, uint32_t share, uint32_t length) {
  TPipe pipe;
  auto a = Local(pipe);
  int64_t core = GetBlockIdx(), rows = core < rest ? share + 1LL : share;
  int64_t start = core < rest ? core * rows : core * rows + rest; // with + rest => + rest - 1: unknown
  for (int64_t i = 0; i < rows; ++i)
    DataCopy(Global(y, (start + i) * length), a, length);
}
// -----
// With the lengths swapped, each share would have to be at least the other.
KERNEL lengths_of_shares(GM_ADDR y, int64_t first, int64_t large, int64_t small) {
  TPipe pipe;
  int64_t core = GetBlockIdx();
  int64_t start = core < first ? core * large : first * large + (core - first) * small;
  if (first >= 0 && large > 0 && small > 0)
    DataCopy(Global(y, start), Local(pipe), core < first ? large : small); // with large : small => small : large: unknown
}
// -----
KERNEL tested_share(GM_ADDR y, int64_t share, int64_t tiles) {
  if (tiles == share)
    Fill(y, share, tiles); // with , tiles) => , tiles + 1): core-race
}
// -----
// The last core steps back from the end, and so into the share of the one before it.
KERNEL from_the_end(GM_ADDR y, int64_t share, int64_t total) {
  TPipe pipe;
  int64_t core = GetBlockIdx();
  DataCopy(Global(y, core * share), Local(pipe), TILE); // with core * share => core == 7 ? total - share : core * share: unknown
}
// -----
KERNEL tiles_of_a_share(GM_ADDR y, uint32_t share, uint32_t tiles, uint32_t tile) {
  TPipe pipe;
  auto a = Local(pipe);
  if (share == tiles * tile) // without: proved
    for (uint32_t i = 0; i < tiles; ++i)
      DataCopy(Global(y, GetBlockIdx() * share + i * tile), a, tile);
}
// -----
KERNEL dealt_in_turn(GM_ADDR y, int64_t tiles, int64_t tile, int64_t used) {
  TPipe pipe;
  auto a = Local(pipe);
  if (GetBlockIdx() < used) // with < => <=: unknown
    for (int64_t i = GetBlockIdx(); i < tiles; i += used)
      DataCopyPad(Global(y, i * tile), a, {1, uint32_t(tile * 4), 0, 0, 0});
}
// -----
// The search gives the loops so many paths that they are merged.
struct Search {
  __gm__ int64_t *lengths;
  uint64_t groups;
  int64_t known = 0, passed = 0;
  __aicore__ inline int64_t GroupOf(int64_t row) {
    int64_t end = passed;
    for (uint64_t group = known; group < groups; ++group) {
      int64_t length = lengths[group];
      if (row < end + length) {
        passed = end;
        return known = group;
      }
      end += length;
    }
    return -1;
  }
};
KERNEL rows_after_a_search(GM_ADDR y, GM_ADDR lengths, uint32_t groups, uint32_t rows,
                           uint32_t tiles, uint32_t pitch, uint32_t steps, uint32_t total) {
  TPipe pipe;
  TQue<TPosition::VECOUT, 2> queue;
  pipe.InitBuffer(queue, 2, TILE * sizeof(float));
  auto b = Local(pipe);
  Search search{(__gm__ int64_t *)lengths, groups};
  int64_t first = GetBlockIdx() * rows, last = first + rows > total ? total : first + rows;
  for (int64_t row = first; row < last; ++row) {
    int64_t group = search.GroupOf(row);
    if (group < 0 || search.lengths[groups + group] < 0)
      continue;
    for (int32_t i = 0; i < int32_t(tiles / TILE); ++i) {
      for (int32_t step = 0; step < steps; ++step)
        Abs(b, b, TILE);
      auto a = queue.AllocTensor<float>();
      Abs(a, b, TILE);
      queue.EnQue(a);
      a = queue.DeQue<float>();
      DataCopy(Global(y, row * pitch + i * TILE), a, TILE); // with i * TILE => i * 8: unknown
      queue.FreeTensor(a);
    }
    if (tiles % TILE != 0) {
      auto a = queue.AllocTensor<float>();
      Abs(a, b, TILE);
      queue.EnQue(a);
      a = queue.DeQue<float>();
      DataCopy(Global(y, row * pitch + tiles / TILE * TILE), a, tiles % TILE);
      queue.FreeTensor(a);
    }
  }
}
// -----
// The high word has the number of copies, and the low word their length.
KERNEL packed_length(GM_ADDR y, uint64_t packed) {
  TPipe pipe;
  auto a = Local(pipe);
  if (GetBlockIdx() == 0 && packed >> 32 != 0) // with == 0 => < 2: unknown
    DataCopyPad(Global(y), a, {1, uint32_t(packed), 0, 0, 0});
}
