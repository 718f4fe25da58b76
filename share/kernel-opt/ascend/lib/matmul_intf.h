// The vendor's name for the header of `Matmul`.
#pragma once

#include "../kernel_operator.h"
