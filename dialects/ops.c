// The generated accessors and builders, and the few functions that they are written in.
#include "dialects/ops.h"

#include "dialects/op_hash.h"
#include "ir/rewrite.h"

// The operands that stand for one named operand of a definition.
typedef struct OperandGroup {
  int first, count;
} OperandGroup;

static const char SEGMENT_SIZES[] = "operandSegmentSizes";

static OperandGroup recorded_group(Op op, int group) {
  Attr sizes = op_attr(op, SEGMENT_SIZES);
  int first = 0;
  for (int i = 0; i < group; i++) first += (int)attr_int_item(sizes, i);
  return (OperandGroup){first, (int)attr_int_item(sizes, group)};
}

// Without recorded sizes, the optional and variadic groups share what the fixed ones leave.
static int shared_size(Op op, int fixed_groups, int variable_groups) {
  return (operand_count(op) - fixed_groups) / variable_groups;
}

static Value group_value(Op op, OperandGroup group) {
  return group.count ? op_operand(op, group.first) : NO_VALUE;
}

static Values group_values(Arena *arena, Op op, OperandGroup group) {
  Values values = values_new(arena, group.count);
  for (int i = 0; i < group.count; i++) values.at[i] = op_operand(op, group.first + i);
  return values;
}

static void set_group_value(Op op, OperandGroup group, Value value) {
  if (group.count) set_operand(op, group.first, value);
}

static Values value_if_present(Value *value) { return (Values){value, exists(*value), 0}; }

static Op build_from_groups(Builder *b, OpSpec spec, const Values *groups, int group_count,
                            bool records_sizes) {
  int32_t *sizes = NEW(b->arena, int32_t, group_count);
  for (int i = 0; i < group_count; i++) {
    sizes[i] = groups[i].count;
    FOR_EACH (operand, groups[i]) PUSH(b->arena, spec.operands, *operand);
  }
  if (records_sizes)
    PUSH(b->arena, spec.attrs,
         (NamedAttr){SEGMENT_SIZES, attr_i32_array(b->context, sizes, group_count)});
  return build_op(b, spec);
}

#include "dialects/ops.c.inc"

static OpKind kind_named(MlirStringRef name) {
  for (unsigned slot = op_name_slot(name.data, name.length);; slot = (slot + 1) % OP_TABLE_SLOTS) {
    OpKind kind = KIND_IN_SLOT[slot];
    MlirStringRef known = KIND_NAMES[kind];
    if (kind == OP_UNKNOWN) return kind;
    if (known.length == name.length && memcmp(known.data, name.data, name.length) == 0) return kind;
  }
}

// Every rewrite asks for kinds all the time. A registered op's class has one address in all
// contexts.
OpKind op_kind(Op op) {
  enum { CACHE_SLOTS = 512 };
  static _Thread_local struct KnownClass {
    MlirTypeID class;
    OpKind kind;
  } cache[CACHE_SLOTS];
  if (!exists(op)) return OP_UNKNOWN;
  MlirTypeID class = mlirOperationGetTypeID(op);
  struct KnownClass *known = &cache[(uintptr_t)class.ptr / sizeof(void *) % CACHE_SLOTS];
  if (!exists(class) || !same(known->class, class))
    *known = (struct KnownClass){class, kind_named(mlirIdentifierStr(mlirOperationGetName(op)))};
  return known->kind;
}

const char *op_kind_name(OpKind kind) { return KIND_NAMES[kind].data; }
const char *op_kind_help(OpKind kind) { return KIND_HELP[kind] ? KIND_HELP[kind] : ""; }

bool is_plain_load(Op op) {
  return op_kind(op) == OP_TT_LOAD && !tt_load_is_volatile(op) &&
         !type_is_block_pointer(type_of(tt_load_ptr(op)));
}

Value build_load_like(Builder *b, Op load, Value mask, Value other) {
  Value operands[] = {tt_load_ptr(load), mask, other};
  int32_t sizes[] = {1, exists(mask), exists(mask) && exists(other)};
  Values present = {operands, sizes[0] + sizes[1] + sizes[2], 0};
  Op now = build_like(b, load, TYPES(result_type(load, 0)), present);
  op_set_attr(now, SEGMENT_SIZES, attr_i32_array(b->context, sizes, COUNT_OF(sizes)));
  return op_result(now, 0);
}

Value build_stricter_mask(Builder *b, Op load, Value mask, Value condition) {
  Type type = mask_type(operand_type(load, 0));
  Value holds = is_tensor(type) ? build_tt_splat(b, type, condition) : condition;
  return exists(mask) ? build_arith_andi(b, mask, holds) : holds;
}

void mask_load(Arena *arena, Op load, Value condition) {
  Builder b = builder_before(arena, load);
  Value mask = build_stricter_mask(&b, load, tt_load_mask(load), condition);
  replace_op(load, VALUES(build_load_like(&b, load, mask, tt_load_other(load))));
}

Op defined_by(Value value, OpKind kind) {
  Op op = defining_op(value);
  return op_kind(op) == kind ? op : NO_OP;
}

Op enclosing_op(Op op, OpKind kind) {
  do op = op_parent(op);
  while (exists(op) && op_kind(op) != kind);
  return op;
}

Op build_gpu_barrier(Builder *b) { return build_op(b, (OpSpec){op_kind_name(OP_GPU_BARRIER)}); }
