// Watches one program's shared memory for races between warps, and for reads of bytes that nothing
// wrote or that an asynchronous copy owns. Only barriers order warps, so a race is found whichever
// of its two accesses happens to run first.
#pragma once

#include "utils/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_WARPS = 32 };

typedef struct Shadow Shadow;

// For each warp, the last of its stretches between barriers that is known to be over.
typedef struct {
  uint32_t of[MAX_WARPS];
} Clock;

typedef enum {
  USE_READ,
  USE_WRITE,
  USE_ATOMIC,
  USE_COPY, // an asynchronous copy starts
  USE_LAND, // its warp has waited for it
  // What earlier uses can turn into:
  USE_READ_BACK,   // a read of what the warp has just written itself
  USE_OVERWRITTEN, // a write of a value that the bytes no longer hold
} Use;

// One warp's execution of one instruction.
typedef struct {
  uint64_t step; // differs for each
  int warp, instruction;
  Use use;
} Touch;

typedef enum { HAZARD_UNWRITTEN, HAZARD_OWNED, HAZARD_RACE } HazardKind;

typedef struct {
  HazardKind kind;
  uint32_t address;
  int instruction;       // of the access that met the hazard
  int other_warp, other; // the earlier access and its instruction, unless the bytes are unwritten
} Hazard;

// Lives in the arena. Reset it before each program.
Shadow *shadow_create(Arena *arena, uint32_t size, int warps);
void shadow_reset(Shadow *shadow);

// Records a use of bytes that are in bounds. A write or a copy gives the bytes as they are and as
// they will be; otherwise `after` is null. False after filling `hazard`.
bool shadow_touch(Shadow *shadow, const Touch *touch, uint32_t address, uint32_t size,
                  const uint8_t *before, const uint8_t *after, Hazard *hazard);

// What a warp did before it arrives at a barrier is ordered before what others do after they leave.
void shadow_arrive(Shadow *shadow, int warp, Clock *barrier);
void shadow_leave(Shadow *shadow, uint32_t warps, const Clock *barrier); // a bit for each warp
