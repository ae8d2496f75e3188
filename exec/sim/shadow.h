// Watches one program's shared and tensor memory for races between warps, and for reads of bytes
// that nothing wrote or that an asynchronous copy owns. Only barriers order warps, so a race is
// found whichever of its two accesses happens to run first.
#pragma once

#include "exec/launch/launch.h"
#include "exec/sim/clocks.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Shadow Shadow;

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
  bool watches_proxies;                // only then may shared memory be borrowed
  FenceRule fence_rule;
  bool has_thread_fences; // so that work that has been waited for needs them too
  bool is_tritons;        // as in KernelMetadata
} ShadowOptions;

// Lives in the arena. Reset it before each program.
Shadow *shadow_create(Arena *arena, const Clocks *clocks, ShadowOptions options);
void shadow_reset(Shadow *shadow);

// Records a use of bytes that are in bounds. A write or a copy gives the bytes as they are and as
// they will be; otherwise `after` is null, and a write counts as a change. False after filling
// `hazard`.
bool shadow_touch(Shadow *shadow, const Touch *touch, uint32_t address, uint32_t size,
                  const uint8_t *before, const uint8_t *after, Hazard *hazard);

// Makes the bytes as if nothing had touched them.
void shadow_forget(Shadow *shadow, uint32_t address, uint32_t size);
