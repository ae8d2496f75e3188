// The pictures of layouts. Each type is a tensor with a register layout or a one-stage buffer.
#pragma once

#include "debug/layout/picture.h"
#include "gpu/target.h"
#include "ir/types.h"

typedef struct Viewer {
  Arena *arena;
  const Target *target;
  int max_rows, max_columns;
} Viewer;

// Who holds each element of a tensor, or where a buffer keeps it.
Picture view_layout(const Viewer *viewer, Type type);
// What moving the elements costs: a conversion, a store or a load. At most one is a buffer.
Picture view_move(const Viewer *viewer, Type from, Type to);
// A line on what each thread holds of a tensor.
const char *describe_threads(Arena *arena, Type tensor);
