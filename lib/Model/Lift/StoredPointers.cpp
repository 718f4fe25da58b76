#include "Model/Lift/StoredPointers.h"

namespace kopt::lift {

void StoredPointers::noteWrite(const Place &place, Term bytes, Term value) {
  writesAnywhere |= !place.object->base && !place.object->isFamily;
  writes[place.object].push_back(
      {place.offset->range + Interval{0, (bytes - 1)->range.high}, place.offset,
       bytes, value});
}

/// The stored value. If a thread id or a counter picks the entry that is
/// written, a read of a fixed entry tells which value that variable had.
Term StoredPointers::valueSeen(const Write &write, const Read &read) {
  Linear distance(write.offset - read.offset);
  if (!read.offset.constant() || distance.parts.size() != 1)
    return write.value;
  auto [index, stride] = distance.parts[0];
  return index.is(Term::Kind::Apply) && index->operands.empty() &&
                 stride >= read.bytes && distance.constant % stride == 0
             ? substitute(write.value, index,
                          index.number(-distance.constant / stride))
             : write.value;
}

void StoredPointers::addWritesTo(const Read &read) {
  constexpr size_t mostTargets = 8, mostWrites = 1024;
  Targets &targets = *read.targets;
  const std::vector<Write> &all = writes[read.object];
  if (writesAnywhere || all.size() > mostWrites)
    targets.isWritten = targets.isUnknown = true;
  for (const Write &write : all) {
    if (targets.isUnknown)
      return;
    if (!overlap(write.offsets, read.offsets))
      continue;
    targets.isWritten = true;
    // Global memory may also still hold a pointer of the host's.
    targets.isUnknown = !write.value || write.bytes.constant() != read.bytes ||
                        read.object->space != Space::Shared;
    if (targets.isUnknown || write.value.isFalse())
      continue;
    for (const Place &place : pointers.resolve(valueSeen(write, read))) {
      targets.hasOffset |= !place.offset.isFalse();
      targets.objects.insert(place.object);
      targets.isUnknown |= !place.object->base ||
                           mentions(place.offset, model.remoteUnit) ||
                           targets.objects.size() > mostTargets;
    }
  }
}

StoredPointers::Targets StoredPointers::targetsOf(const llvm::Instruction &load,
                                                  const Leaf &leaf,
                                                  const Place &place) {
  Targets &targets = answers[{&load, leaf.offsetBytes, place.object}];
  reads.push_back({place.object,
                   place.offset->range + Interval{0, leaf.bytes() - 1},
                   place.offset, leaf.bytes(), &targets});
  addWritesTo(reads.back());
  return targets;
}

bool StoredPointers::finishPass() {
  bool hasGrown = false;
  for (const Read &read : reads) {
    Targets before = *read.targets;
    addWritesTo(read);
    hasGrown |= before != *read.targets;
  }
  reads.clear();
  writes.clear();
  return hasGrown;
}

} // namespace kopt::lift
