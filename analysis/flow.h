// The order in which a module's ops can run, as one graph over scf, cf, calls and regions that run
// at the same time. Regions of other ops, such as a reduction's combiner, are left out. The graph
// describes the module as it was.
#pragma once

#include "ir/stretch.h"
#include "utils/map.h"

typedef enum PointKind {
  POINT_OP,           // An op runs, or starts to.
  POINT_BLOCK_START,  // A block's arguments get their values.
  POINT_AFTER_REGION, // Control is back from the regions of an op.
  POINT_AFTER_CALL,
} PointKind;

typedef VEC(struct Point *) Points;

typedef struct Point {
  PointKind kind;
  int index; // In the order of the text.
  Op op;     // For the start of a block, the op that holds the block.
  Points previous, next;
  Points concurrent; // What other warps may be running meanwhile.
} Point;

typedef struct Flow {
  Points points;
  Map starts, ends, sources;
} Flow;

// Whether the op runs one of its regions at a time, as scf's ops do.
bool is_structured_control(Op op);
// An scf.for or scf.while.
bool is_loop(Op op);

// Each tt.func by its name, of which the context keeps one copy.
Map functions_by_name(Arena *arena, Op module);
// The names of the functions that are called, as a set.
Map called_functions(Arena *arena, Op module);

Flow flow_of(Arena *arena, Op module);
// Of a part of a function that calls none, as if nothing ran before it.
Flow flow_of_stretch(Arena *arena, Stretch stretch);

// Where the op starts, and where its results appear. Null for an op that is left out.
Point *flow_start(const Flow *flow, Op op);
Point *flow_end(const Flow *flow, Op op);
Point *flow_definition(const Flow *flow, Value value);

// The values that control flow hands to a block argument, or to a result of an op with regions or
// of a call. Empty for any other value.
Values flow_sources(Arena *arena, const Flow *flow, Value value);

// Visits each point once: `Walk walk = walk_new(arena, flow); walk_add(&walk, start);` and then
// `for (Point *point; (point = walk_next(&walk));)`, adding the neighbours to go on to.
typedef struct Walk {
  Arena *arena;
  Points waiting;
  int *seen_in_round, round;
} Walk;

Walk walk_new(Arena *arena, const Flow *flow);
// Forgets what was visited, in constant time.
void walk_restart(Walk *walk);
void walk_add(Walk *walk, Point *point);
void walk_add_all(Walk *walk, Points points);
// Null when no point is left.
Point *walk_next(Walk *walk);
