#include "analysis/global_memory.h"

#include "dialects/effects.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"

static bool is_barrier(Op op) { return op_effect(op, MEETS, IN_GLOBAL_MEMORY).action; }

bool orders_loads(Op op) {
  return is_barrier(op) || op_does(op, ACQUIRES) || op_does(op, POLLS) || op_does(op, CHECKS) ||
         op_does(op, IS_OPAQUE);
}

bool publishes_stores(Op op) { return is_barrier(op) || op_does(op, RELEASES); }

bool may_write_global_memory(Op op) {
  Action access = op_access(op, IN_GLOBAL_MEMORY).action;
  return access == WRITES || access == UPDATES || orders_loads(op);
}

static bool keeps_its_array(Op op) {
  switch (op_kind(op)) {
  case OP_TT_ADDPTR:
  case OP_TT_BITCAST:
  case OP_TT_BROADCAST:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_MAKE_TENSOR_DESCRIPTOR:
  case OP_TT_RESHAPE:
  case OP_TT_SPLAT:
  case OP_TT_TRANS:
  case OP_TTG_CONVERT_LAYOUT: return true;
  default: return false;
  }
}

// An op in an unreachable block may use its own result, so the steps are counted.
static Value trace_back(Value address, Value goal, int *steps_left) {
  while (!same(address, goal) && --*steps_left > 0) {
    Op op = defining_op(address);
    if (keeps_its_array(op)) {
      address = op_operand(op, 0);
      continue;
    }
    Op loop = exists(op) ? op : block_parent(value_block(address));
    if (op_kind(loop) != OP_SCF_FOR) break;
    // A loop that exchanges two pointers carries neither array alone.
    int position = value_index(address) - !exists(op);
    Value carried = block_argument(op_body(loop, 0), position + 1);
    Value next = op_operand(last_op(op_body(loop, 0)), position);
    if (!same(trace_back(next, carried, steps_left), carried)) break;
    address = op_operand(loop, operand_count(loop) - result_count(loop) + position);
  }
  return address;
}

Value root_parameter(Value address) {
  enum { MAX_STEPS = 256 };
  if (!type_holds_pointers(type_of(address)) && !is_tensordesc(type_of(address))) return NO_VALUE;
  Value root = trace_back(address, NO_VALUE, &(int){MAX_STEPS});
  Op holder = block_parent(value_block(root));
  bool is_parameter = !exists(defining_op(root)) && op_kind(holder) == OP_TT_FUNC &&
                      same(value_block(root), op_body(holder, 0));
  return is_parameter ? root : NO_VALUE;
}

static bool is_global_load(Op op) {
  return op_kind(op) == OP_TT_LOAD || op_kind(op) == OP_TT_DESCRIPTOR_LOAD;
}

static bool has_other_parameter(Op writer, Op load) {
  Value written = root_parameter(op_operand(writer, 0)), read = root_parameter(op_operand(load, 0));
  return exists(written) && exists(read) && !same(written, read);
}

// Whatever the layouts, since only these are the author's to choose.
static bool has_other_tile(Op writer, Op load) {
  Type written = operand_type(writer, 1), read = result_type(load, 0);
  Shape written_shape = shape_of(written), read_shape = shape_of(read);
  return !shape_equal(&written_shape, &read_shape) || element_bits(written) != element_bits(read);
}

Op writer_seen_by(Ops writers, Ops readers, Aliasing aliasing) {
  FOR_EACH (writer, writers) {
    if (!may_write_global_memory(*writer)) continue;
    FOR_EACH (reader, readers)
      if (is_global_load(*reader) &&
          !(has_other_parameter(*writer, *reader) &&
            (aliasing == PARAMETERS_APART || has_other_tile(*writer, *reader))))
        return *writer;
  }
  return NO_OP;
}
