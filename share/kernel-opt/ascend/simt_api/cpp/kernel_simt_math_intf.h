// One of the vendor's inner headers, which some kernels include.
#pragma once

#include "../asc_simt.h"
