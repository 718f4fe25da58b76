// Named graphics cards: an architecture with an SM count, clock and bandwidth.
#pragma once

#include "kernel-opt/Target/Arch.h"

namespace kopt {

struct Card {
  std::string name;
  const Arch *arch = nullptr;
  unsigned sms = 0;
  double clockMHz = 0;
  double bandwidthGBps = 0;
  /// 0 if it is not known.
  int64_t memoryBytes = 0;
  /// The size of the L2 cache, or 0 if it is not known.
  int64_t l2Bytes = 0;
};

class CardCatalog {
public:
  /// Starts with the built-in cards.
  CardCatalog();

  /// Adds the card or cards of a JSON file, replacing those of the same name.
  Error load(StringRef path);

  /// Case, spaces, dashes and brand prefixes don't matter.
  Expected<Card> find(StringRef name) const;

  ArrayRef<Card> cards() const { return entries; }

private:
  std::vector<Card> entries;
};

/// The built-in card that stands for `arch` when the user names none: the
/// first of its capability, or else of the nearest older one.
Card typicalCard(const Arch &arch);

/// Prints the tables of architectures and cards.
void printDevices(const CardCatalog &catalog, llvm::raw_ostream &out);

} // namespace kopt
