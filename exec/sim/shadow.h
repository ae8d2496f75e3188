// Watches one program's shared and tensor memory for races between warps, and for reads of bytes
// that nothing wrote or that an asynchronous copy owns. Only barriers order warps, so a race is
// found whichever of its two accesses happens to run first.
#pragma once

#include "exec/launch/launch.h"

#include <stdbool.h>
#include <stdint.h>

// The agents are the warps of a cluster, the engine that makes bulk copies, and then each warp's
// pipeline, which runs its tcgen05 multiplies and copies in order.
enum { MAX_CLUSTER_WARPS = 128, MAX_AGENTS = 2 * MAX_CLUSTER_WARPS + 1 };

typedef struct Shadow Shadow;

// For each agent, the last of its stretches between barriers that is known to be over, and the last
// that a fence is known to have followed: a proxy fence, or for a pipeline a tcgen05.fence.
typedef struct {
  uint32_t of[MAX_AGENTS], fenced[MAX_AGENTS];
  uint32_t handed[MAX_CLUSTER_WARPS]; // likewise for a warp's tcgen05.fence::before_thread_sync
} Clock;

typedef enum {
  USE_READ,
  USE_WRITE,
  USE_ATOMIC,
  USE_COPY,      // an asynchronous copy starts to write
  USE_LAND,      // its warp has waited for it
  USE_LAND_BULK, // some warp has waited for it, on an mbarrier
  USE_BORROW,    // a wgmma or a bulk copy starts to read
  USE_RETURN,    // its warp has waited for it
  // What earlier uses can turn into:
  USE_READ_BACK,     // a read of what the warp has just written itself
  USE_OVERWRITTEN,   // a write of a value that the bytes no longer hold
  USE_UNFENCED,      // a write that the asynchronous proxy may not see
  USE_UNFENCED_READ, // a read that it may overtake
} Use;

typedef enum { PROXY_GENERIC, PROXY_ASYNC, PROXY_NONE } Proxy;

// One use that one warp's execution of an instruction makes.
typedef struct {
  uint64_t step; // differs for each
  int warp, instruction;
  Use use;
  uint32_t ticket; // pairs a return with its borrowing; later ones are higher
  Proxy proxy;
} Touch;

typedef enum {
  HAZARD_NONE,
  HAZARD_UNWRITTEN,
  HAZARD_OWNED,
  HAZARD_RACE,
  HAZARD_UNFENCED,   // by a proxy fence
  HAZARD_NOT_HANDED, // over, by the first half of tcgen05.fence
  HAZARD_NOT_TAKEN,  // over, by the second
} HazardKind;

typedef struct {
  HazardKind kind;
  uint32_t address;
  Use use;               // of the access that met the hazard
  int instruction;       // likewise
  int other_warp, other; // the earlier access and its instruction, unless the bytes are unwritten
} Hazard;

typedef struct {
  uint32_t shared_bytes, tensor_cells; // whose addresses follow one another
  int warps;
  bool watches_proxies; // only then may shared memory be borrowed
  FenceRule fence_rule;
  bool has_thread_fences; // so that work that has been waited for needs them too
  bool is_tritons;        // as in KernelMetadata
} ShadowOptions;

// Lives in the arena. Reset it before each program.
Shadow *shadow_create(Arena *arena, ShadowOptions options);
void shadow_reset(Shadow *shadow);

// Records a use of bytes that are in bounds. A write or a copy gives the bytes as they are and as
// they will be; otherwise `after` is null, and a write counts as a change. False after filling
// `hazard`.
bool shadow_touch(Shadow *shadow, const Touch *touch, uint32_t address, uint32_t size,
                  const uint8_t *before, const uint8_t *after, Hazard *hazard);

// Makes the bytes as if nothing had touched them.
void shadow_forget(Shadow *shadow, uint32_t address, uint32_t size);

// What a warp did before it arrives at a barrier is ordered before what others do after they leave.
void shadow_arrive(Shadow *shadow, int warp, Clock *barrier);
// `warps` has a bit for each, counting from `first`.
void shadow_leave(Shadow *shadow, int first, uint32_t warps, const Clock *barrier);

// The last stretch of `other` between barriers that `warp` is ordered after; its own present one.
uint32_t shadow_time(const Shadow *shadow, int warp, int other);

void shadow_join(const Shadow *shadow, Clock *into, const Clock *other);

// Lets those who leave the barrier see the bulk copies that land from now until the next call.
void shadow_complete_bulk(Shadow *shadow, Clock *barrier);

// Lets the asynchronous proxy see the writes that the warp is ordered after.
void shadow_fence(Shadow *shadow, int warp);

// The agent for the warp's next pipelined operation, which follows all that the warp has seen.
int shadow_issue(Shadow *shadow, int warp);

// The two halves of tcgen05.fence. With a barrier between them, they put the second warp's pipeline
// behind what the first one's has been given, though that may still be running.
// They also order the tensor-memory accesses that have been waited for.
void shadow_hand_over(Shadow *shadow, int warp);
void shadow_take_over(Shadow *shadow, int warp);
