// Moving registers to and from shared memory, this block's or another's.
#pragma once

#include "analysis/memory_spaces.h"
#include "codegen/emit/emit.h"
#include "gpu/shared_access.h"

#define SHARED_MEMORY_SYMBOL "global_smem"

typedef struct SharedView {
  Value base;    // A shared pointer.
  Value flipped; // An i32 that is XORed into every offset.
  SharedLayout layout;
  bool from_owners; // What is stored is right only in the first of the threads with copies.
} SharedView;

// `offset` bytes into the buffer or scratch that --allocate-shared-memory gave the op.
SharedView allocated_view(Emitter *e, Op op, int64_t offset, const SharedLayout *layout);

// The address of the view's first element.
Value emit_view_start(Emitter *e, const SharedView *view);
// The address that this thread supplies to the instruction that starts at `element`, which has only
// register bits.
Value emit_shared_address(Emitter *e, const SharedView *view, const SharedAccess *access,
                          uint32_t element);

// The memory that a store from this layout reaches: shared_space or peer_space.
const MemorySpace *stored_space(const Emitter *e, const SharedView *view, const Layout *layout);
// Whether this thread is the one of its block that stores its elements, if they stay in the block.
Value emit_is_storer(Emitter *e, const SharedView *view, const Layout *layout);
// The barrier that orders accesses to a space.
void emit_barrier_for(Emitter *e, const MemorySpace *space);
// --insert-barriers orders accesses within a block. Those to peers stand between two of these.
void emit_peer_barrier(Emitter *e, const MemorySpace *space);

// These two have their peer barriers; rounds do not.
void store_to_shared(Emitter *e, const SharedView *view, const Layout *layout, Values registers);
Values load_from_shared(Emitter *e, const SharedView *view, const Layout *layout, Type element);

// The part of a tensor whose element indices have the bits `value` under `mask`. A view for rounds
// gives those bits no offset.
typedef struct Round {
  uint32_t mask, value;
} Round;

void store_round(Emitter *e, const SharedView *view, const Layout *layout, Values registers,
                 Round round);
// Fills the round's part of `registers`, whose items start null.
void load_round(Emitter *e, const SharedView *view, const Layout *layout, Type element,
                Values registers, Round round);
