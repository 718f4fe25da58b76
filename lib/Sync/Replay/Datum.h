// A value in a replay: its bits, and whether a real run would have the same.
#pragma once

#include <cstdint>

namespace kopt {

/// One scalar. A vector or a struct has one for each of its leaves.
struct Datum {
  enum class Trust : uint8_t {
    /// A real run with the same input has these bits.
    Exact,
    /// Made up, because an operation that led to it is not modelled.
    Invented,
    /// It comes from a shuffle that read a lane which did not take part.
    Undefined,
  };

  /// Sign-extended, except that an `i1` is 0 or 1.
  int64_t bits = 0;
  Trust trust = Trust::Exact;
  /// If a wgmma wrote it: the number of that wgmma's commit group, from 1.
  uint32_t wgmmaGroup = 0;

  bool isExact() const { return trust == Trust::Exact; }
};

/// The trust in a value that is computed from two others.
inline Datum::Trust combine(Datum::Trust a, Datum::Trust b) {
  return a == Datum::Trust::Exact || b == Datum::Trust::Undefined ? b : a;
}

/// Adds `bits` to a hash. An operation that is not modelled gives the hash of
/// its operands, so that equal operands still give equal results.
inline int64_t mix(uint64_t hash, uint64_t bits) {
  constexpr uint64_t multiplier = 0x9E3779B1;
  return hash * multiplier + bits;
}

} // namespace kopt
