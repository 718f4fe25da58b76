// Takes a value of the host apart into the scalars that a kernel would load.
#pragma once

#include "Frontend/Host/HostState.h"
#include "clang/AST/ASTContext.h"

namespace kopt::host {

struct Scalar {
  /// All but where a pointer leads.
  HostValue value;
  Address address;
  /// It is an `unsigned` that is not constant, and `value` takes it to be below
  /// 2^31.
  bool mayHaveTopBit = false;
  /// It is an integer parameter, which `Launch::arguments` has too.
  bool isArgument = false;
};

/// The size of `type`; unknown if it has none. `void` has one byte, as in
/// pointer arithmetic.
Expr bytesOf(clang::QualType type, const clang::ASTContext &context);

/// Adds `value` of the scalar type `type`, if anything is known of it. An
/// integer becomes the signed value of its bits, as the verifier's are.
void addScalar(std::vector<Scalar> &scalars, const HostSlot &slot,
               const Value &value, clang::QualType type,
               const clang::ASTContext &context);

/// Adds the known scalars of the object of `type` at `place`, which lies at the
/// offset of `slot`. Unions and bit-fields are left out.
void addScalarsAt(std::vector<Scalar> &scalars, const HostSlot &slot,
                  const State &state, const Place &place, clang::QualType type,
                  const clang::ASTContext &context);

/// `scalar`, with `target` as the place to which it leads.
HostValue withTarget(const Scalar &scalar, const Target &target);

} // namespace kopt::host
