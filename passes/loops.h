// What the bounds of an scf.for say, and what its ops are for.
#pragma once

#include "dialects/ops.h"
#include "passes/pass.h"

// Offers each op to `rewrite`, inner ones first, and canonicalizes if that reports any change.
void rewrite_inside_out(const PassRun *run, bool (*rewrite)(const PassRun *, Op));

// An i1 that is true if the body runs at all.
Value build_loop_is_entered(Builder *b, Op loop);
// Whether a counter of the loop is below a bound.
Value build_below(Builder *b, Op loop, Value counter, Value bound);
// In the loop's body, whether this is not its first iteration.
Value build_is_later_trip(Builder *b, Op loop);
// In the type of the bounds, to be read as unsigned. It is right even where `upper - lower` wraps.
Value build_trip_count(Builder *b, Op loop);
// A loop from 0 by 1, with the attributes of `like`. Returns a builder for its empty body.
Builder build_counting_loop(Builder *b, Op like, Value count, Values state);

// How far the iterations of a loop have been written out.
typedef struct Progress {
  Op loop;
  Value first;  // The induction variable's value in the next iteration to run.
  Values state; // What the loop carries into that iteration.
} Progress;

Progress progress_at_start(Arena *arena, Op loop);
void build_iterations(Builder *b, Progress *progress, int64_t count);

// Whether a tt.dot is nested in the loop.
bool loop_multiplies(Arena *arena, Op loop);
// Whether the op only computes integers or pointers, so that it may be moved or repeated freely.
bool is_index_arithmetic(Op op);
