// Pairs of accesses, for two symbolic threads. Accesses that differ only by a
// fixed offset are asked about as one family, which is halved only if it may
// race, so that the work grows with the kernel and not with its square.
#pragma once

#include "Prover.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

using Family = ArrayRef<const Event *>;

/// The summands of an offset that differ within a launch.
Term varyingPartOf(Term offset);

class RaceChecker {
public:
  RaceChecker(Prover &prover, const llvm::BitVector &settled);
  bool check(DoubtSink doubts);
  size_t countShared();

private:
  bool isSettled(const Event &event) const;
  void noteAssumptions(const MemoryObject &object);
  static bool mayAlias(const MemoryObject &a, const MemoryObject &b);
  static Term doOverlap(const Instance &a, const Instance &b);

  /// Accesses through two pointers that may be one conflict unless ordered.
  bool checkAliases();

  /// An address with no known object may be in any other.
  bool checkUnnamed();
  bool forEachPair(Family accesses, bool isOneBlock,
                   llvm::function_ref<bool(Family, Family)> visit);
  bool areParted(Family a, Family b) const;

  /// One event that makes every access of the family, and perhaps more.
  Event summarize(Family family, Term &choice) const;
  static Term isInBounds(const Event &event);

  /// That the two belong to threads that can race.
  Term areRivals(const Event &a, const Event &b, const View &other,
                 bool isOneBlock) const;

  /// Before sm_70, a warp runs one instruction at a time, though its lanes take
  /// the two sides of a branch in no fixed order.
  Term isInLockstep(const Instance &a, const Instance &b) const;

  /// The multiples of arguments that an access adds, whatever the thread.
  static Term stepsOf(const Event &event);

  /// For the unrolled runs of one store in an array whose pitch is already
  /// assumed: the steps that the host has worked out for it are pitches too.
  bool areInOwnRows(Family first, Family second, bool isOneBlock);
  static bool isSameStatement(const Event &a, const Event &b);
  bool checkFamilies(Family first, Family second, bool isOneBlock);

  /// Whether no two members of the family touch one byte in one thread.
  static bool haveOwnBytes(Family family);
  bool checkHalves(Family first, Family second, bool isOneBlock);

  using Cause = std::tuple<const MemoryObject *, unsigned, unsigned, unsigned>;
  Cause causeOf(const Event &a, const Event &b, bool isOneBlock) const;

  /// Whether the kernel itself compares the index within a row with its only
  /// pitch, which leaves nothing to assume.
  static bool boundsOwnColumn(const Event &event, Term sameRow);

  /// Whether the race needs a pitch that is too small, which the launch does
  /// not force.
  bool assumesPitch(const Doubt &race, Term bothRun, Term sameRow);
  /// Whether the reader has itself stored what the other thread stores.
  bool readsOwnValue(const Doubt &race);

  // Rewrites.cpp
  /// Whether a form of `race` with fewer variables is refuted. `meet` is that
  /// both run, with no order between them.
  bool isRefutedSimply(const Instance &a, const Instance &b, Term meet,
                       Term race, Term difference);
  bool isRefutedInStep(const Instance &a, const Instance &b, Term meet,
                       Term race, Term difference);
  bool isRefutedOnFlatGrid(const Instance &a, const Instance &b, Term race,
                           Term difference);

  bool settle(Doubt doubt, Term bothRun, Solver::Answer answer);

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  const llvm::BitVector &settled;
  DoubtSink sink;
  /// For each event, how many that synchronise come before it.
  std::vector<unsigned> slots;
  llvm::MapVector<const MemoryObject *, std::vector<const Event *>> byObject;
  std::set<Cause> doubted;
  /// The objects for which a pitch has been assumed.
  llvm::DenseSet<const MemoryObject *> pitched;
  llvm::DenseSet<Term> pitchedPairs;
  /// A counter for each thread, depth and bound.
  std::map<std::tuple<size_t, size_t, int64_t>, Term> standIns;
};

} // namespace kopt
