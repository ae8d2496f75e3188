// What a module keeps in shared or tensor memory, when, and where it would lie.
// --allocate-shared-memory records the answer; optimizations ask whether a change would still fit
// before they make it.
#pragma once

#include "analysis/flow.h"
#include "analysis/memory_spaces.h"

// A ttg.local_alloc, an op's scratch, or room that an optimization is thinking of taking.
typedef struct Buffer {
  Op op;         // Where its life starts.
  int64_t bytes; // Set it to 0 to see what the module would need without the buffer.
  int64_t alignment;
  int64_t offset; // Set by pack_buffers.
  int index;
  bool is_scratch;
  bool overlaps_itself; // It is still in use when its op runs again.
} Buffer;
typedef VEC(Buffer *) Buffers;

// Adds those that the set lacks.
void buffers_include(Arena *arena, Buffers *set, Buffers more);

// Everything is in the arena, and describes the module as it was.
typedef struct Lifetimes {
  Arena *arena;
  const MemorySpace *space;
  Flow flow;
  Walk walk;
  Buffers buffers;
  Buffers *live;    // For each point: what must keep its contents there.
  Buffers *awaited; // For each wait: what the ops that it may finish are using.
  Map buffer_of_op;
  bool trusts_waits;
} Lifetimes;

Lifetimes *lifetimes_in(Arena *arena, Op module, const MemorySpace *space);
static inline Lifetimes *shared_lifetimes(Arena *arena, Op module) {
  return lifetimes_in(arena, module, &shared_space);
}
// May leave out the parts of a long kernel that have no buffer in common with the ops from `first`
// to `last`, so that the cost of a choice does not grow with the kernel.
Lifetimes *lifetimes_around(Arena *arena, Op module, Op first, Op last, const MemorySpace *space);
// With the shortest lives that the IR allows: a copy that signals one of an array of mbarriers, and
// whose buffer is not used again, has ended at the next wait on any of them, or where no
// such wait is still to come.
Lifetimes *shortest_shared_lifetimes(Arena *arena, Op module);

// The buffer that a ttg.local_alloc makes, or the op's scratch; null if it has neither.
Buffer *buffer_made_by(const Lifetimes *memory, Op op);
// The ops that made what a memdesc may be a view of, in any space.
Ops allocations_viewed(const Lifetimes *memory, Value memdesc);
// The buffers that a memdesc may be a view of.
Buffers buffers_viewed(const Lifetimes *memory, Value memdesc);
// The same for all the op's operands.
Buffers buffers_used_by(const Lifetimes *memory, Op op);
// Adds a buffer that lives from the start of `first` to the end of `last`, which it dominates.
Buffer *reserve_buffer(Lifetimes *memory, int64_t bytes, Op first, Op last);

// Gives each buffer an offset clear of those that are live with it, and returns the bytes needed.
int64_t pack_buffers(Lifetimes *memory);

// Whether the module fits the target without these buffers. If it does, they stay left out.
bool buffers_fit_without(Lifetimes *memory, Buffers buffers, const Target *target);
// The same for `room` bytes.
bool buffers_fit_in(Lifetimes *memory, Buffers buffers, int64_t room);
