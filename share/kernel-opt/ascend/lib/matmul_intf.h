// The vendor's name for the header of `Matmul`.
#pragma once

#include "../kernel_operator.h"

#ifdef ASCENDC_CUBE_ONLY
#undef KOPT_MATMUL_ON_CUBE
#define KOPT_MATMUL_ON_CUBE true
#endif
