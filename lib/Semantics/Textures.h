// Marks the results of texture fetches. A texture is read-only for the length
// of a launch, so a fetch is no event, but another kernel may have to finish
// first.
#pragma once

#include "llvm/IR/Instruction.h"
#include "llvm/IR/Metadata.h"

namespace kopt {

inline constexpr llvm::StringLiteral textureMetadata = "kopt.texture";

inline void markTextureFetch(llvm::Instruction &result) {
  result.setMetadata(textureMetadata,
                     llvm::MDNode::get(result.getContext(), {}));
}

inline bool isTextureFetch(const llvm::Instruction &instruction) {
  return instruction.hasMetadata(textureMetadata);
}

} // namespace kopt
