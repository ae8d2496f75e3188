// A module as --remove-layout-conversions sees it: without its conversions, and with one choice of
// layout for each op. A tensor whose source and user choose differently costs a conversion.
//
// Cheap arithmetic on ranges, constants and small loads is left out. It is "recomputable": made
// again in each layout that wants it, so that it ties no two choices together.
#pragma once

#include "analysis/roots.h"
#include "passes/layout/access_pattern.h"
#include "passes/layout/layout_rules.h"
#include "utils/map.h"

typedef VEC(struct Tensor *) Tensors;

typedef struct Placed {
  Op op;
  int64_t frequency; // A guess at how often it runs.
} Placed;

// Slow ops that are repeated for each combination of some bits of the element index that a thread
// holds. That makes a row's scale dear where a thread has many rows.
typedef struct Work {
  uint32_t bits;
  int64_t cost; // For each, times how often it runs.
} Work;
typedef VEC(Work) Works;

// One op; or accesses that must keep one layout; or, without ops, a place where control flow merges
// values or where an op such as a dot dictates a layout.
typedef struct Node {
  VEC(Placed) ops;
  bool is_fixed;
  Sides sides;
  Tensors inputs, outputs;
  VEC(Value) recomputed; // Its recomputable operands that are not trivial.

  // The move under trial, if `move` is its number.
  int move, choice;
  Sides proposed;
} Node;

// One operand.
typedef struct Demand {
  Op op;
  int index;
  Value value; // Before any conversion.
  Node *user;  // Null if any layout will do.
  int64_t frequency;
} Demand;

typedef struct Tensor {
  Value value;
  Node *source;
  int64_t frequency;
  VEC(Demand) demands;

  int move;
  VEC(Attr) tried; // Encodings that moves have given it.
} Tensor;

typedef struct Recomputable {
  int depth;
  bool is_trivial; // It has no load and no slow op, so that even a dot's operand may repeat it.
  Works works;     // For each set of bits, along the dearest path.
} Recomputable;

typedef struct LayoutGraph {
  Arena *arena;
  Alignments *alignments;
  Distances *distances;
  PointerRoots *roots;
  Tensors tensors;
  VEC(Demand) demands; // Of every op that stays, whether or not the value is recomputable.
  Ops dissolved;       // Conversions and recomputable ops, each after those that it uses.
  Map tensor_of, recomputable, layouts, patterns;
  Map written; // The buffers that a store or an atomic changes.
} LayoutGraph;

// False if a tensor has no layout or a block cannot be reached.
bool build_layout_graph(LayoutGraph *graph, Arena *arena, Op module);
// Changes the nodes' sides so as to lower the total cost.
void choose_layouts(LayoutGraph *graph);

typedef struct Suggestions {
  int count;
  Attr at[4];
} Suggestions;

// For a demand that has a user.
Suggestions suggest_encodings(LayoutGraph *graph, const Demand *demand);

Value before_conversions(Value value);
// A base pointer of the access, or its own pointers if none is known.
Value buffer_of(const LayoutGraph *graph, Op access);
// A dot_op encoding, or a slice of one.
bool is_dot_operand(Attr encoding);

// Costs, in rough issue slots for one warp.

// TUNING: an estimate, for an op such as a division or exp.
enum { SLOW_OP_COST = 8 };

// FORBIDDEN if a global access would become narrower than it is, or would need a barrier.
int64_t op_cost(LayoutGraph *graph, Op op, Sides sides);
int64_t recompute_cost(LayoutGraph *graph, Value value, Attr encoding);
int64_t convert_cost(LayoutGraph *graph, Type type, Attr from, Attr to);
const AccessPattern *pattern_of(LayoutGraph *graph, Op access);
bool is_slow_op(Op op);
// An access with fewer elements than there are threads.
bool is_small_access(Op op);
