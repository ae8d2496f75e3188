// What an op does besides computing its results, as its TableGen record declares. Ask here rather
// than list op kinds:
//
//   Effect write = op_effect(op, WRITES, IN_SHARED_MEMORY);
//   if (write.action && write.queue == COPY_QUEUE) ... write.on is the buffer ...
#pragma once

#include "ir/ir.h"

typedef enum Action {
  NO_ACTION,
  READS,
  WRITES,
  UPDATES, // Atomically.
  SIGNALS, // An mbarrier.
  ALLOCATES,
  FREES,
  COMMITS, // Closes a group of its queue.
  WAITS,   // For all groups of its queue but `groups_left`, or for a phase of the mbarrier `on`.
  MEETS,   // A barrier: what all threads did to the memory before it, all see after it.
  FENCES,  // Orders the thread's accesses with those of the asynchronous proxy.
  ACQUIRES,
  RELEASES,  // Starts with a barrier, so that it covers the whole program's accesses.
  POLLS,     // May be waiting for another program.
  CHECKS,    // May stop the kernel, so that later accesses do not happen.
  STAYS,     // Touches no memory, but may not be merged or dropped.
  IS_OPAQUE, // May do anything: impure user code, a call, or an op without a record.
} Action;

typedef enum MemoryKind {
  IN_GLOBAL_MEMORY,
  IN_SHARED_MEMORY,
  IN_TENSOR_MEMORY,
  IN_ITS_MEMORY, // Only in records: op_effects puts the buffer's memory in its place.
} MemoryKind;

// The way by which an access gets to memory.
typedef enum Proxy {
  PROXY_GENERIC,
  PROXY_ASYNC, // wgmma, tcgen05 and TMA.
  PROXY_NONE,  // It needs no fence before either: cp.async, and signals to an mbarrier.
} Proxy;

// An access in a queue only starts at its op, and is over after a wait for that queue.
typedef enum AsyncQueue {
  NO_QUEUE,
  COPY_QUEUE,
  MULTIPLY_QUEUE,
  BULK_LOAD_QUEUE,
  BULK_STORE_QUEUE,
  TENSOR_CORE_QUEUE, // Blackwell's products and copies to tensor memory.
} AsyncQueue;

typedef struct Effect {
  Action action;
  MemoryKind memory;
  Proxy proxy;
  AsyncQueue queue;
  bool by_leader; // Only the one thread that drives TMA takes part.
  Value on;       // The pointers, the descriptor or the buffer; null if it has none.
  Value mask;     // Of an access through pointers; may be null.
  int groups_left;
} Effect;

// On a ttng.fence_async_shared that also covers global memory.
#define GLOBAL_FENCE_ATTRIBUTE "global"
// On a ttng.arrive_barrier at which each warp arrives for itself.
#define BY_WARPS_ATTRIBUTE "by_warps"
bool arrives_by_warps(Op op);
// On a ttng.barrier_expect that only announces its bytes.
#define NO_ARRIVAL_ATTRIBUTE "no_arrival"
bool only_expects(Op op);

enum { MAX_EFFECTS = 7 };
typedef struct OpEffects {
  int count;
  Effect at[MAX_EFFECTS];
} OpEffects;

// In the order in which they happen. The ops in its regions have effects of their own.
OpEffects op_effects(Op op);

// The first such effect; its action is NO_ACTION if there is none.
Effect op_effect(Op op, Action action, MemoryKind memory);
// The same for a read, a write or an update.
Effect op_access(Op op, MemoryKind memory);
// In any memory.
bool op_does(Op op, Action action);
// The queue of the accesses that the op starts.
AsyncQueue op_starts(Op op);

static inline bool is_access(Action action) {
  return action == READS || action == WRITES || action == UPDATES;
}
