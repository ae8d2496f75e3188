// What a module keeps in a memory that its threads share, when, and where it would lie.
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
  int64_t offset; // Set by shared_memory_pack.
  int index;
  bool is_scratch;
  bool overlaps_itself; // It is still in use when its op runs again.
} Buffer;
typedef VEC(Buffer *) Buffers;

// Everything is in the arena, and describes the module as it was.
typedef struct SharedMemory {
  Arena *arena;
  const MemorySpace *space;
  Flow flow;
  Walk walk;
  Buffers buffers;
  Buffers *live;    // For each point: what must keep its contents there.
  Buffers *awaited; // For each wait: what the ops that it may finish are using.
  Map buffer_of_op;
  bool trusts_waits;
} SharedMemory;

SharedMemory *memory_of(Arena *arena, Op module, const MemorySpace *space);
static inline SharedMemory *shared_memory_of(Arena *arena, Op module) {
  return memory_of(arena, module, &shared_space);
}
// May leave out the parts of a long kernel that have no buffer in common with the ops from `first`
// to `last`, so that the cost of a choice does not grow with the kernel.
SharedMemory *memory_around(Arena *arena, Op module, Op first, Op last, const MemorySpace *space);
// With the shortest lives that the IR allows: a copy that signals one of an array of mbarriers, and
// whose buffer is not used again, has ended at the next wait on any of them, or where no
// such wait is still to come.
SharedMemory *least_shared_memory_of(Arena *arena, Op module);

// The buffer that a ttg.local_alloc makes, or the op's scratch; null if it has neither.
Buffer *shared_memory_buffer(const SharedMemory *memory, Op op);
// The buffers that a memdesc may be a view of.
Buffers shared_memory_viewed(const SharedMemory *memory, Value memdesc);
// The same for all the op's operands.
Buffers shared_memory_operands(const SharedMemory *memory, Op op);
// Adds a buffer that lives from the start of `first` to the end of `last`, which it dominates.
Buffer *shared_memory_reserve(SharedMemory *memory, int64_t bytes, Op first, Op last);

// Gives each buffer an offset clear of those that are live with it, and returns the bytes needed.
int64_t shared_memory_pack(SharedMemory *memory);

// Whether the module fits the target without these buffers. If it does, they stay left out.
bool shared_memory_fits_without(SharedMemory *memory, Buffers buffers, const Target *target);
// The same for `room` bytes.
bool shared_memory_fits_in(SharedMemory *memory, Buffers buffers, int64_t room);

// What a value takes of each thread's registers; all of it, if it has no layout.
int64_t bytes_per_thread(Type type);
