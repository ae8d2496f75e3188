// What the ways of running a reduction or a scan have in common.
#pragma once

#include "exec/ref/walk.h"

// The plan of a reduce, a scan or a map_elementwise.
typedef struct {
  bool lanewise; // The region is plain arithmetic.
  AroundAxis around;
  bool reverse;
  int pack;
} Combining;

// Applies the step's region to vectors of `lanes` arguments. Releases those, and gives new
// references in `results`.
bool ref_combine(Interpreter *in, const Step *step, Tensor **arguments, int64_t lanes,
                 Tensor **results);
