// An older name for the header of `TCubeTiling`.
#pragma once

#include "../../matmul_intf.h"
