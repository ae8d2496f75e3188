#include "dialects/ttg/timing.h"

bool has_timing(Op op) { return exists(op_attr(op, STAGE_ATTRIBUTE)); }

static int number_in(Op op, const char *name) { return (int)attr_int_or(op_attr(op, name), 0); }

Timing timing_of(Op op) {
  return (Timing){number_in(op, STAGE_ATTRIBUTE), number_in(op, ORDER_ATTRIBUTE),
                  number_in(op, PARTITION_ATTRIBUTE)};
}

void set_timing(Op op, Timing timing) {
  Context context = op_context(op);
  op_set_attr(op, STAGE_ATTRIBUTE, attr_i32(context, timing.stage));
  op_set_attr(op, ORDER_ATTRIBUTE, attr_i32(context, timing.order));
  op_set_attr(op, PARTITION_ATTRIBUTE, attr_i32(context, timing.partition));
}

void clear_timing(Op op) {
  op_set_attr(op, STAGE_ATTRIBUTE, NO_ATTR);
  op_set_attr(op, ORDER_ATTRIBUTE, NO_ATTR);
  op_set_attr(op, PARTITION_ATTRIBUTE, NO_ATTR);
}
