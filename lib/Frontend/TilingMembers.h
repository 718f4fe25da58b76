// Finds the struct that an Ascend kernel reads through an untyped argument.
//
//   GET_TILING_DATA_WITH_STRUCT(AddTiling, data, tiling);
//   auto *data = reinterpret_cast<__gm__ AddTiling *>(tiling);
//
// The IR has only byte offsets. With the struct, a report and `--assume` can
// say `tiling.totalLength`.
#pragma once

#include "kernel-opt/Model/Kernel.h"

namespace clang {
class FunctionDecl;
} // namespace clang

namespace kopt {

/// The integers in those structs that have one name and one place.
std::vector<TilingMember>
findTilingMembers(const clang::FunctionDecl &declaration);

} // namespace kopt
