// Turns the definition of a tiling struct in an operator's host code into a plain struct. kernel-cc
// copies such definitions in after this header.
#pragma once

#include "../kernel_tiling/kernel_tiling.h"

#define BEGIN_TILING_DATA_DEF(name) struct name {
#define TILING_DATA_FIELD_DEF(type, name) type name;
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) type name;
#define TILING_DATA_FIELD_DEF_ARR(type, count, name) type name[count];
