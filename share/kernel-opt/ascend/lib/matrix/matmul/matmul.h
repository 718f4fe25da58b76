// An older name for the header of `Matmul`.
#pragma once

#include "../../matmul_intf.h"
