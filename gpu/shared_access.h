// How threads best move a tensor between their registers and shared memory, and what that costs.
#pragma once

#include "gpu/layout.h"

enum { MAX_VECTOR_BYTES = 16, BANK_BYTES = 4, BANK_ROW_BYTES = 128 };

// Where a buffer keeps its elements.
typedef struct SharedLayout {
  Bases offsets; // From an element's index to its byte offset, before gaps.
  int element_bytes;
  // Offset bits that the bases do not decide: a view into a larger buffer may flip them at run
  // time, or a gap may move them.
  uint32_t view_bits;
  // From an element's index to the rank of its block. Blocks whose ranks differ only in bits that
  // no element sets hold copies.
  Bases ranks;
  Bases gaps; // After every 2^i bytes, at[i] more are skipped.
} SharedLayout;

void shared_add_gap(SharedLayout *shared, uint32_t interval_bytes, uint32_t bytes);
// Where an offset lies once the gaps before it are skipped.
int64_t shared_past_gaps(const SharedLayout *shared, int64_t offset);

// Gives each block the elements that its threads hold under the layout.
void shared_follow_blocks(SharedLayout *shared, const Layout *layout);
// The rank bits along which blocks hold copies of the buffer.
uint32_t shared_copying_ranks(const SharedLayout *shared, int blocks);
// The rank bits along which the buffer has copies of what only one block has in registers.
uint32_t shared_spread_ranks(const SharedLayout *shared, const Layout *layout);
// Whether each thread's elements are in its own block's shared memory.
bool shared_is_at_hand(const SharedLayout *shared, const Layout *layout);

// Along order[0], runs of `vec` elements; their position in a row is XORed with the phase
// (row / per_phase) % max_phase, where rows count along order[1].
typedef struct Swizzle {
  int vec, per_phase, max_phase;
  int order[MAX_RANK];
  // If not 0, rows are cut into panels of this many elements, as wgmma and TMA want them. The
  // buffer is a sequence of boxes: one panel wide, and at most MAX_BOX_EXTENT in each dimension.
  int panel;
  Cuts cuts; // The rest describes one block's part. Without any, each block has all.
  // For tcgen05: every 8 bytes of 4-bit numbers take 16, or the rows lie as those of scales must.
  // Only a buffer's type gives these two their meaning.
  bool is_padded, holds_scales;
} Swizzle;

enum { MAX_BOX_EXTENT = 256 };

// `bytes` is 32, 64 or 128, or 0 for none. The first dimension is contiguous if `transposed`.
Swizzle panel_swizzle(int rank, bool transposed, int element_bytes, int bytes);
// The widest such swizzle that rows of this length allow.
int widest_swizzle_bytes(int64_t row_bytes);
// Of a swizzle with panels.
int swizzle_bytes(const Swizzle *swizzle);

SharedLayout shared_layout_swizzled(const Shape *shape, int element_bytes, const Swizzle *swizzle);

typedef enum AccessKind {
  ACCESS_VECTOR,            // ld.shared, st.shared
  ACCESS_MATRIX,            // ldmatrix, stmatrix
  ACCESS_MATRIX_TRANSPOSED, // the same with .trans
} AccessKind;

typedef struct SharedAccess {
  AccessKind kind;
  Bases inner;     // The element bits that one instruction covers, in the order of its operands.
  Bases outer;     // The other element bits in registers: an instruction for each combination.
  Bases addresses; // From the thread id to the byte offset that the thread supplies.
  int conflicts;   // Passes over the banks for each one that the instruction needs at best.
  int64_t cost;    // Instructions plus passes, for one warp.
} SharedAccess;

// The cheapest access; with `matrices`, ldmatrix or stmatrix may be used.
SharedAccess plan_shared_access(const Layout *layout, const SharedLayout *shared, bool matrices);

// The swizzle under which storing from `writer` and loading into `reader` costs least. If
// `copied_dim` is not negative the buffer is filled by asynchronous copies, which need that
// dimension to be the contiguous one and the writer's runs along it to stay whole.
Swizzle choose_swizzle(const Layout *writer, const Layout *reader, int element_bytes,
                       int copied_dim, const Target *target);
