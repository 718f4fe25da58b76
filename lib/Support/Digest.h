// The hash behind the cache's keys and checksums.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace kopt {

/// 32 hexadecimal digits. The hash is not cryptographic: it guards against
/// accidents, not against someone who can write to the cache.
inline std::string digestOf(StringRef bytes) {
  llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return llvm::utohexstr(hash.high64, /*LowerCase=*/true, /*Width=*/16) +
         llvm::utohexstr(hash.low64, /*LowerCase=*/true, /*Width=*/16);
}

} // namespace kopt
