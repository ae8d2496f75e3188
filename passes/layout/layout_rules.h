// The layouts under which an op moves no data between threads.
//
// An op that has a rule takes all its tensor operands in one encoding and gives all its results in
// one, and either side suggests the other.
#pragma once

#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"

typedef enum LayoutRule {
  RULE_NONE,      // Dots, calls, control flow and ops that we do not know.
  RULE_SAME,      // Elementwise ops, global memory, scans, broadcasts and sources such as splat.
  RULE_UNRELATED, // A histogram.
  RULE_REDUCE,
  RULE_EXPAND,
  RULE_TRANSPOSE,
  RULE_RESHAPE,
  RULE_JOIN, // tt.join and tt.cat: the new bit of the index is a register's.
  RULE_SPLIT,
  RULE_UNPACK, // ttg.fp4_to_fp: the new lowest bit along its axis is a register's.
} LayoutRule;

LayoutRule layout_rule(Op op);
// False for scalars, and for a gather's source, which may be in any layout.
bool operand_follows_rule(Op op, int index);

// A side without tensors may be null.
typedef struct Sides {
  Attr operands, results;
} Sides;

// The op's present encodings; if they break its rule, one side is replaced.
Sides settled_sides(Op op);
// Each fills in one side from the other; false if no encoding would do.
bool infer_results(Op op, Sides *sides);
bool infer_operands(Op op, Sides *sides);

// Changes a value's type in place, and a constant's attribute with it.
void set_encoding(Value value, Attr encoding);
// The value itself if it has that encoding, else a ttg.convert_layout of it.
Value build_in_encoding(Builder *b, Value value, Attr encoding);
// Gives the op these encodings, and converts around it so that its neighbours see no change.
void relayout_op(Arena *arena, Op op, Sides sides);
// The two halves of that.
void convert_operand(Arena *arena, Op op, int index, Attr encoding);
void convert_result(Arena *arena, Value result, Attr encoding);
