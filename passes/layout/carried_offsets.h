// Turns loop-carried tensors that only ever gain a splat into loop-carried scalars.
#pragma once

#include "ir/ir.h"

// `for (x = start; ...; x += splat(step))` becomes `x = start + splat(total)`, where the loop
// carries `total`. A carried tensor has one layout; this one can be made again in any. Pointers
// that serve a single access are left alone, unless they are a few beside a dot, or a thread has
// many, as when rows are not aligned: then `total` is added to their scalar base. Only tensors with
// layouts are changed.
void carry_offsets_as_scalars(Arena *arena, Op module);
// The same for all such tensors of one scf.for, whatever it costs and with or without layouts.
void carry_all_as_scalars(Arena *arena, Op loop);
