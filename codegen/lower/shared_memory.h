// Moving registers to and from shared memory.
#pragma once

#include "codegen/emit/emit.h"
#include "gpu/shared_access.h"

#define SHARED_MEMORY_SYMBOL "global_smem"

typedef struct SharedView {
  Value base;    // A shared pointer.
  Value flipped; // An i32 that is XORed into every offset.
  SharedLayout layout;
} SharedView;

// `offset` bytes into the buffer or scratch that --allocate-shared-memory gave the op.
SharedView allocated_view(Emitter *e, Op op, int64_t offset, const SharedLayout *layout);

// The address that this thread supplies to the instruction that starts at `element`, which has only
// register bits.
Value emit_shared_address(Emitter *e, const SharedView *view, const SharedAccess *access,
                          uint32_t element);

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
