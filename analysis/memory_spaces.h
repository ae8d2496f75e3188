// The kinds of memory that the compiler hands out. One lifetime analysis and one allocator serve
// them all, and know a space only by its row.
#pragma once

#include "gpu/target.h"
#include "ir/ir.h"

#include <stdint.h>

// What puts one access to a byte before another thread's.
typedef enum Ordering {
  ORDERED_BY_BLOCK_BARRIER,
  ORDERED_BY_CLUSTER_BARRIER,
  ORDERED_BY_NOTHING, // So no byte is handed out twice.
} Ordering;

// What an op takes of a space.
typedef struct Room {
  int64_t bytes, alignment; // An alignment of 0: nothing.
  bool is_scratch;          // Only while the op runs; else while its result is in use.
} Room;

typedef struct MemorySpace {
  const char *name;
  const char *unit;     // In which all sizes and offsets are counted, though they are called bytes.
  const char *resource; // For a shortage that an autotuner may pass over; null for none.
  int64_t (*capacity)(const Target *target);
  int64_t granule; // Every offset is a multiple of it.
  Ordering ordering;
  Room (*room_of)(Op op);
  // Where the allocator writes each op's offset, and the module's total and greatest alignment.
  const char *offset_attribute, *bytes_attribute, *alignment_attribute;
} MemorySpace;

extern const MemorySpace shared_space, tensor_space, global_scratch_space;
// The shared memory of a cluster's other blocks. Each has its buffers at this block's offsets, so
// nothing is allocated there.
extern const MemorySpace peer_space;

// What a tensor or a memdesc takes in one block's shared memory.
int64_t shared_bytes(Type type);
// Of a buffer with this layout.
int64_t shared_alignment(Attr encoding);
