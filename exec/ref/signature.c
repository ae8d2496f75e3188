// Finds a module's kernel, and describes its parameters for a launch.
#include "dialects/tt/functions.h"
#include "exec/ref/interpreter.h"
#include "exec/ref/steering.h"

Op ref_find_kernel(Op module) {
  FOR_OPS (op, op_body(module, 0))
    if (op_kind(op) == OP_TT_FUNC && exists(op_body(op, 0)) && function_is_public(op)) return op;
  return NO_OP;
}

// The parts of a tuple or a descriptor all bear its name, which then stands for the first.
static const char *name_of(Value value, Map *taken) {
  Loc loc = value_loc(value);
  if (!mlirLocationIsAName(loc)) return NULL;
  const char *name = mlirIdentifierStr(mlirLocationNameGetName(loc)).data;
  return set_add(taken, name) ? name : NULL;
}

static bool describe_parameter(Type type, Parameter *parameter) {
  if (is_tensordesc(type)) {
    parameter->kind = PARAMETER_DESCRIPTOR;
    parameter->rank = rank_of(tensordesc_block(type));
    return parameter->rank <= MAX_DESCRIPTOR_RANK &&
           ref_data_type(tensordesc_block(type), &parameter->type);
  }
  parameter->kind = is_pointer(type) ? PARAMETER_POINTER : PARAMETER_SCALAR;
  Type data = is_pointer(type) ? pointee_type(type) : type;
  return !is_tensor(data) && !is_memdesc(data) && ref_data_type(data, &parameter->type);
}

// The kernel's parameter that a pointer is an offset from; -1 if that is not plain to see.
static int parameter_under(Value pointer, Op kernel) {
  while (exists(defining_op(pointer))) {
    Value source = op_operand(defining_op(pointer), 0);
    if (!type_holds_pointers(type_of(source))) return -1;
    pointer = source;
  }
  return same(value_block(pointer), op_body(kernel, 0)) ? value_index(pointer) : -1;
}

// The least multiple that a generated size is, where a hint or a descriptor depends on it.
enum { COMMON_MULTIPLE = 16 };

static bool is_scaled(Op op) {
  if (op_kind(op) != OP_ARITH_MULI) return op_kind(op) == OP_ARITH_SHLI;
  for (int i = 0; i < operand_count(op); i++) {
    Op factor = defined_by(op_operand(op, i), OP_ARITH_CONSTANT);
    if (exists(factor) &&
        attr_int_or(attr_uniform_value(arith_constant_value(factor)), 1) % COMMON_MULTIPLE == 0)
      return true;
  }
  return false;
}

// Follows a value that is said to be a multiple back to the inputs that have to make it one.
static void note_multiple(Value value, int64_t multiple, Op kernel, Signature *signature,
                          Map *seen) {
  if (!set_add(seen, value.ptr)) return;
  Op op = defining_op(value);
  if (!exists(op) && same(value_block(value), op_body(kernel, 0))) {
    Parameter *parameter = &signature->at[value_index(value)];
    parameter->needed_multiple = MAX(parameter->needed_multiple, multiple);
  }
  if (!exists(op) || is_scaled(op)) return;
  if (op_kind(op) == OP_TT_LOAD) {
    int table = parameter_under(tt_load_ptr(op), kernel);
    if (table >= 0) signature->at[table].contents = CONTENTS_ZEROS;
    return;
  }
  for (int i = 0; i < operand_count(op); i++)
    note_multiple(op_operand(op, i), multiple, kernel, signature, seen);
}

static void note_multiples(Arena *arena, Op op, Op kernel, Signature *signature) {
  Map seen = {.arena = arena};
  Values aligned = {0};
  if (op_kind(op) == OP_TT_MAKE_TENSOR_DESCRIPTOR)
    aligned = values_concat(arena, VALUES(tt_make_tensor_descriptor_base(op)),
                            tt_make_tensor_descriptor_strides(arena, op));
  if (op_kind(op) == OP_TTNG_TENSORMAP_CREATE)
    aligned = ttng_tensormap_create_global_stride(arena, op);
  FOR_EACH (value, aligned) note_multiple(*value, COMMON_MULTIPLE, kernel, signature, &seen);
  int64_t hint = result_count(op) == 1 ? ref_largest_hint(op_result(op, 0)) : 0;
  if (hint > 1) note_multiple(op_result(op, 0), hint, kernel, signature, &seen);
}

// Generated inputs should let the kernel finish: a lock starts free, and a checked index is small.
static void note_use(Op op, Op kernel, Signature *signature) {
  if (op_kind(op) == OP_TT_GET_PROGRAM_ID) signature->uses_axis[tt_get_program_id_axis(op)] = true;
  if (op_kind(op) == OP_TT_ATOMIC_CAS) {
    int lock = parameter_under(tt_atomic_cas_ptr(op), kernel);
    if (lock >= 0) signature->at[lock].contents = CONTENTS_ZEROS;
  }
  if (op_kind(op) != OP_TT_ASSERT) return;
  FOR_EACH (parameter, *signature)
    if (parameter->contents == CONTENTS_RANDOM) parameter->contents = CONTENTS_INDICES;
}

bool ref_signature(Arena *arena, Op kernel, Signature *signature, Fault *fault) {
  Values arguments = block_arguments(arena, op_body(kernel, 0));
  *signature = (Signature){.kernel = tt_func_sym_name(kernel), .count = arguments.count};
  signature->at = NEW(arena, Parameter, arguments.count);
  Map names = {.arena = arena};
  for (int i = 0; i < arguments.count; i++) {
    Attr hint = attr_field(attr_item(tt_func_arg_attrs(kernel), i), "tt.divisibility");
    Parameter *parameter = &signature->at[i];
    parameter->name = name_of(arguments.at[i], &names);
    parameter->divisibility = (uint64_t)MAX(attr_int_or(attr_uniform_value(hint), 0), 0);
    if (describe_parameter(type_of(arguments.at[i]), parameter)) continue;
    ref_locate_fault(fault, kernel);
    return fault_set(fault, FAULT_UNSUPPORTED, "a launch cannot pass parameter %d, of type %s", i,
                     type_string(arena, type_of(arguments.at[i])));
  }
  Ops ops = ops_under(arena, op_root(kernel));
  FOR_EACH (op, ops) {
    note_use(*op, kernel, signature);
    note_multiples(arena, *op, kernel, signature);
  }
  find_roles(arena, kernel, signature);
  return true;
}
