// Reads back what a tensor map says of its tensor. A kernel learns a host-made descriptor's base
// in no other way, and cannot trust the shape that some launchers pass beside it.
#pragma once

#include "codegen/emit/emit.h"

// Dimensions are numbered as a descriptor's, from the outermost.
typedef struct MapFields {
  Value base;     // A global pointer; null for an empty tensor, whose extents the map gives as 1.
  Values extents; // i32.
  Values strides; // i64, in bytes.
  Value pads_with_nan;
} MapFields;

// `may_change` is for a map in global memory, which the kernel can make again.
MapFields emit_map_fields(Emitter *e, Value map, Type descriptor, bool may_change);
