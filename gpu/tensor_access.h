// Blackwell's tensor memory, and how threads move a tensor between it and their registers.
#pragma once

#include "gpu/layout.h"

enum { TMEM_LANES = 128, TMEM_COLUMNS = 512, TMEM_COLUMN_BYTES = 4, TMEM_COLUMN_BITS = 32 };
// Each warp of a group of four reaches only its own quarter of the lanes.
enum { TMEM_WARPS = TMEM_LANES / WARP_SIZE };

// A place is a lane times TMEM_LANE_STEP, plus a byte of that lane. The hardware's address is the
// place divided by the bytes of a column.
enum { TMEM_LANE_STEP = TMEM_COLUMN_BYTES << 16 };
static inline uint32_t tmem_address(uint32_t place) { return place / TMEM_COLUMN_BYTES; }

// Where a buffer keeps its elements.
typedef struct TensorPlacement {
  Bases places;    // From an element's index. The bits that choose a cluster's block give 0.
  uint32_t copies; // The bits of a place along which lanes hold the same elements.
  int element_bytes;
} TensorPlacement;

// One tcgen05.ld or tcgen05.st, and its repetitions. Bases other than `warps` are element bits.
typedef struct TensorAccess {
  const char *shape; // As in "32x32b".
  int repeats;       // Of that shape along the columns.
  bool packs;        // Whether a register stands for the low halves of two columns.
  int half_offset;   // The columns between the two halves of the warp; -1 if the shape has none.
  Bases in_word;     // The elements of one register, from its low bits. A 0 is padding.
  Bases words;       // The registers of one instruction, in the order of its operands.
  Bases outer;       // An instruction for each combination.
  Bases warps;       // From a warp's number to the address at which it starts.
} TensorAccess;

// False if no instruction brings each element to the thread that the layout names.
bool plan_tensor_access(const Layout *layout, const TensorPlacement *placement,
                        TensorAccess *access);
