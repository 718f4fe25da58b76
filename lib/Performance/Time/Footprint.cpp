#include "Performance/Time/Footprint.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace kopt {

static constexpr size_t mostRuns = 1024;

SmallVector<Repeat> findRepeats(std::vector<int64_t> offsets) {
  llvm::sort(offsets);
  offsets.erase(llvm::unique(offsets), offsets.end());
  SmallVector<Repeat> repeats;
  while (offsets.size() > 1) {
    int64_t stride = offsets[1] - offsets[0];
    size_t count = 2;
    while (count < offsets.size() &&
           offsets[count] - offsets[count - 1] == stride)
      ++count;
    repeats.push_back({stride, static_cast<double>(count)});
    std::vector<int64_t> starts;
    for (size_t index = 0; index < offsets.size(); index += count)
      starts.push_back(offsets[index]);
    offsets = std::move(starts);
  }
  return repeats;
}

Footprint::Runs Footprint::unite(const Runs &a, const Runs &b, int64_t shift) {
  Runs all;
  all.reserve(a.size() + b.size());
  for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end();) {
    bool takesA = y == b.end() || (x != a.end() && x->first < y->first + shift);
    std::pair run =
        takesA ? *x : std::pair(y->first + shift, y->second + shift);
    ++(takesA ? x : y);
    if (!all.empty() && run.first <= all.back().second)
      all.back().second = std::max(all.back().second, run.second);
    else
      all.push_back(run);
  }
  return all;
}

void Footprint::add(int64_t begin, int64_t end) {
  Footprint one;
  one.runs = {{begin, end}};
  one.low = static_cast<double>(begin);
  one.high = static_cast<double>(end);
  add(one);
}

void Footprint::add(const Footprint &other) {
  if (runs.empty() || other.runs.empty()) {
    if (runs.empty())
      *this = other;
    return;
  }
  double least = std::min(low, other.low), most = std::max(high, other.high);
  if (copies == other.copies) {
    runs = unite(runs, other.runs, /*shift=*/0);
  } else {
    double mine = bytes(1), theirs = other.bytes(1);
    bool overlaps = low < other.high && other.low < high;
    if (theirs > mine)
      *this = other;
    if (!overlaps)
      copies *= (mine + theirs) / std::max(mine, theirs);
  }
  low = least;
  high = most;
}

void Footprint::repeat(Repeat how) {
  constexpr double farthest = 0x1p56;
  if (how.strideBytes == 0 || how.count <= 1 || runs.empty())
    return;
  double reach = static_cast<double>(how.strideBytes) * (how.count - 1);
  (reach < 0 ? low : high) += reach;
  // Doubling takes few steps, and stays small where the copies join up.
  double done = 1;
  while (done + 1 <= how.count && high - low < farthest) {
    double step = std::min(done, std::floor(how.count - done));
    Runs doubled = unite(runs, runs, how.strideBytes * std::llround(step));
    if (doubled.size() > mostRuns && doubled.size() > runs.size())
      break;
    runs = std::move(doubled);
    done += step;
  }
  if (done + 1 <= how.count)
    copies *= how.count / done;
}

double Footprint::bytes(int64_t unitBytes) const {
  int64_t units = 0, last = INT64_MIN;
  for (auto [begin, end] : runs) {
    int64_t next = llvm::divideCeilSigned(end, unitBytes);
    units += next - std::max(last, llvm::divideFloorSigned(begin, unitBytes));
    last = next;
  }
  double own = static_cast<double>(units * unitBytes);
  return std::min(own * copies, std::max(own, extentBytes()));
}

} // namespace kopt
