// Reads back what a tensor map says of its tensor. A kernel learns a host-made descriptor's base
// in no other way, and cannot trust the shape that some launchers pass beside it.
#pragma once

#include "codegen/emit/emit.h"

// Dimensions are numbered as a descriptor's, from the outermost.
typedef struct MapFields {
  Value base;     // A global pointer.
  Values extents; // i32. The first is negative if the host stood in for an empty tensor.
  Values strides; // i64, in bytes.
  Value pads_with_nan;
} MapFields;

// `may_change` is for a map in global memory, which the kernel can make again.
MapFields emit_map_fields(Emitter *e, Value map, Type descriptor, bool may_change);
