// Plans the move of a tensor from one register layout to another. Both cover the same elements.
#pragma once

#include "gpu/shared_access.h"

typedef enum ConversionKind {
  CONVERT_RENAME,  // Free: every thread has what it needs.
  CONVERT_SHUFFLE, // Selects and shuffles inside each warp.
  CONVERT_SHARED,  // Through shared memory, behind a barrier.
  CONVERT_PEERS,   // Through other blocks' shared memory, between barriers of the cluster.
} ConversionKind;

ConversionKind conversion_kind(const Layout *from, const Layout *to);

// A step that moves the element bit `leaving` from registers to a thread id bit. The sender picks
// the register by its own thread bit `sender`. If that bit held an element bit that the receiver
// wants in registers, the two are exchanged: that one is `arriving`, else 0.
typedef struct Exchange {
  uint32_t leaving, arriving;
  int sender, receiver;
} Exchange;

typedef struct ShufflePlan {
  int exchange_count;
  Exchange exchanges[MAX_BASES];
  Bases staying;     // Element bits in registers on both sides.
  Bases arriving;    // Element bits that come into registers from lanes: a shuffle for each value.
  Bases source_lane; // From the receiver's thread id to the lane that it reads, for the value 0.
} ShufflePlan;

// False when data must leave its warp, or more bits leave registers than there are lanes to send
// them.
bool plan_shuffle(const Layout *from, const Layout *to, ShufflePlan *plan);

typedef struct ScratchPlan {
  Bases rounds; // Element bits that are left out of the buffer: a round for each combination.
  int bytes;
  SharedLayout shared;
  SharedAccess store, load; // For one round.
} ScratchPlan;

// TUNING: what one op may use, a third of the smallest target's shared memory, so that any
// conversion fits beside other buffers on any target.
enum { SCRATCH_BUDGET_BYTES = 16 << 10 };

// A block's scratch holds the elements that the block is to have. This gives the `bytes` of the
// plan, without making it.
int scratch_size(const Layout *to, int element_bytes, int budget_bytes);
ScratchPlan plan_scratch(const Layout *from, const Layout *to, int element_bytes, int budget_bytes,
                         const Target *target);

// TUNING: an estimate of the issue slots lost at the two barriers of the cluster around any
// exchange between blocks. Each waits for every block, and for all stores that are under way.
enum { CROSS_BLOCK_COST = 1024 };

// A rough count of issue slots for one warp, to weigh conversions against other work.
int64_t conversion_cost(const Layout *from, const Layout *to, int element_bytes);
