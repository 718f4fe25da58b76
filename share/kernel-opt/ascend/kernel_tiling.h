// Some builds have the folder of this header on their path.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
