// What the scheduler, the expander and --issue-wgmma all know of a dot that can be a wgmma, or a
// product of tcgen05.
#pragma once

#include "gpu/target.h"
#include "ir/builder.h"
#include "utils/map.h"

// What a ttng.warp_group_dot would multiply: buffers, or for `left` also the dot's own operand.
typedef struct WgmmaForm {
  Value left, right; // Both null if the op is no such dot.
  bool is_async;     // Not one that adds its parts in f32, or whose scales the threads store.
  Value scales[2];   // Of a tt.dot_scaled for tcgen05: buffers, or the dot's own operands.
} WgmmaForm;

WgmmaForm wgmma_form(Op op, const Target *target);
// Whether the op is such a dot, and in a function where it will become a product of tcgen05.
bool is_for_tcgen05(Op op, const Target *target, const Map *called_functions);
// Whether all users of a ttg.local_load are such dots, and would read the buffer instead.
bool is_read_by_wgmma(Op read, const Target *target);

// Puts a ttng.warp_group_dot_wait between a sum and its users, and returns it.
Op wait_before_use(Builder *b, Value sum);

// Whether the op, or one in it, may write shared memory or start a wgmma.
bool disturbs_running_dot(Arena *arena, Op op, const Target *target);
