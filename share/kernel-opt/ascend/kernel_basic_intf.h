// One of the vendor's inner headers, which some kernels include.
#pragma once

#include "kernel_operator.h"
