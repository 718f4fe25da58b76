// The tiling struct of an Ascend operator that defines it on the host's side.
//
//   BEGIN_TILING_DATA_DEF(AddTilingData)         // op_host/add_tiling.h
//     TILING_DATA_FIELD_DEF(uint32_t, tiles);
//   END_TILING_DATA_DEF;
//
// The vendor's build turns that into a plain struct for op_kernel/add.cpp. The
// header itself cannot be included, since it needs the host's libraries.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

/// C++ that defines the structs in the `op_host` folder beside that of
/// `source`, and registers the operator's. Empty if there are none.
std::string readHostTiling(StringRef source);

} // namespace kopt
