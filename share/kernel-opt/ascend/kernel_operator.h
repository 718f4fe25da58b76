// Ascend C for analysis only. Nothing here computes: a function's body, where it has one, only
// tells the verifier which pipe touches which bytes, or what it orders. A function with no body
// makes the verdict `unknown`. The names and meanings follow the vendor's public documentation.
#pragma once

#include "kopt/copies.h"
#include "kopt/cube.h"
#include "kopt/language.h"
#include "kopt/library.h"
#include "kopt/matmul.h"
#include "kopt/queues.h"
#include "kopt/sync.h"
#include "kopt/tensors.h"
#include "kopt/vector.h"
