// What each op of a lowered block needs and how freely it may move, for pressure_order.c.
#pragma once

#include "codegen/emit/ptx.h"

// TUNING: a value with more users is one that many elements share. Passing those over also keeps
// the work linear.
enum { MAX_PRIVATE_USES = 8 };

typedef enum Mobility {
  FREE,    // Only its operands hold it.
  LOAD,    // It may go later, but not past a FIXED op.
  SHUFFLE, // Or a prefetch. It keeps its order, but loads may pass it.
  FIXED,
} Mobility;

typedef struct GraphNode {
  Op op; // Null for a value that enters the block.
  Mobility mobility;
  int registers, depth, use_count;
  VEC(struct GraphNode *) operands, users;
  int position;
  int stretch;  // How many FIXED ops and shuffles come before it.
  int wave;     // The longest chain of loads in its stretch that it waits for.
  bool is_part; // It names a part of its operand, which needs no instruction.

  // While an order is made.
  bool is_placed, is_awaited;
  int uses_left;
} GraphNode;
typedef VEC(GraphNode *) GraphNodes;

typedef struct BlockGraph {
  Arena *arena;
  GraphNodes ops, entering;
} BlockGraph;

BlockGraph block_graph_of(Arena *arena, const Emitter *e, Block block);
// Whether a load stands behind one of a later wave.
bool has_late_wave(const BlockGraph *graph);
// ptxas moves no instruction across this place.
void emit_keep_order_before(Emitter *e, Op op);
