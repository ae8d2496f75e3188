// The scalars on which it depends whether a tensor of indices wraps or goes below zero.
#pragma once

#include "analysis/alignment.h"

// Maps scalars to an int64_t each. While they all lie between zero and that limit, the tensors that
// `ops` divide with a sign are not negative, as far as any such limits can show it.
Map limits_for_dividends(Arena *arena, const Alignments *alignments, Ops ops);
