// What the IR's types are to the interpreter, and to a launch.
#include "exec/ref/interpreter.h"
#include "exec/ref/memory.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

static Type element_of(Type type) {
  return is_memdesc(type) ? memdesc_of(type).element : element_type(type);
}

bool ref_data_type(Type type, DataType *data_type) {
  static bool (*const IS_FLOAT[DATA_TYPE_COUNT])(MlirType) = {
      [DATA_E4M3] = mlirTypeIsAFloat8E4M3FN,
      [DATA_E5M2] = mlirTypeIsAFloat8E5M2,
      [DATA_E4M3FNUZ] = mlirTypeIsAFloat8E4M3FNUZ,
      [DATA_E5M2FNUZ] = mlirTypeIsAFloat8E5M2FNUZ,
      [DATA_E4M3B11FNUZ] = mlirTypeIsAFloat8E4M3B11FNUZ,
      [DATA_F16] = mlirTypeIsAF16,
      [DATA_BF16] = mlirTypeIsABF16,
      [DATA_F32] = mlirTypeIsAF32,
      [DATA_F64] = mlirTypeIsAF64,
  };
  Type element = element_of(type);
  int integer_width = is_float(element) ? 0 : ref_element_width(type);
  for (DataType candidate = 0; exists(element) && candidate < DATA_TYPE_COUNT; candidate++) {
    if (IS_FLOAT[candidate] ? !IS_FLOAT[candidate](element)
                            : data_width(candidate) != integer_width)
      continue;
    *data_type = candidate;
    return true;
  }
  return false;
}

int ref_element_width(Type type) {
  Type element = element_of(type);
  return exists(element) && mlirTypeIsAIndex(element) ? POINTER_BITS : element_bits(element);
}

Shape ref_shape(Type type) { return is_memdesc(type) ? memdesc_of(type).shape : shape_of(type); }

static int64_t window_word_count(Type block) {
  DataType element;
  return ref_data_type(block, &element) && ref_word_count(block) ? window_words(rank_of(block)) : 0;
}

int64_t ref_word_count(Type type) {
  if (is_token(type)) return 1;
  if (is_tensordesc(type)) return window_word_count(tensordesc_block(type));
  if (type_is_block_pointer(type)) return window_word_count(pointee_type(type));
  DataType ignored;
  int width = ref_element_width(type);
  bool is_odd_integer = is_int(element_of(type)) && width > 0 && width < POINTER_BITS;
  if ((!is_odd_integer && !ref_data_type(type, &ignored)) || rank_of(type) > MAX_RANK) return 0;
  if (type_holds_pointers(type) && !ref_data_type(pointee_type(type), &ignored)) return 0;
  Shape shape = ref_shape(type);
  int64_t count = 1;
  for (int d = 0; d < shape.rank; d++) {
    if (shape.size[d] < 1 || shape.size[d] > (1 << MAX_TENSOR_BITS) / count) return 0;
    count *= shape.size[d];
  }
  return count;
}

// Kernels

Op ref_find_kernel(Op module) {
  FOR_OPS (op, op_body(module, 0)) {
    if (op_kind(op) != OP_TT_FUNC || !exists(op_body(op, 0))) continue;
    const char *visibility = tt_func_sym_visibility(op);
    if (!visibility || strcmp(visibility, "public") == 0) return op;
  }
  return NO_OP;
}

static const char *name_of(Value value) {
  Loc loc = value_loc(value);
  return mlirLocationIsAName(loc) ? mlirIdentifierStr(mlirLocationNameGetName(loc)).data : NULL;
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

bool ref_signature(Arena *arena, Op kernel, Signature *signature, Fault *fault) {
  Values arguments = block_arguments(arena, op_body(kernel, 0));
  *signature = (Signature){.kernel = tt_func_sym_name(kernel), .count = arguments.count};
  signature->at = NEW(arena, Parameter, arguments.count);
  for (int i = 0; i < arguments.count; i++) {
    Attr hint = attr_field(attr_item(tt_func_arg_attrs(kernel), i), "tt.divisibility");
    Parameter *parameter = &signature->at[i];
    parameter->name = name_of(arguments.at[i]);
    parameter->divisibility = (uint64_t)MAX(attr_int_or(attr_uniform_value(hint), 0), 0);
    if (describe_parameter(type_of(arguments.at[i]), parameter)) continue;
    ref_locate_fault(fault, kernel);
    return fault_set(fault, FAULT_UNSUPPORTED, "a launch cannot pass parameter %d, of type %s", i,
                     type_string(arena, type_of(arguments.at[i])));
  }
  Ops ops = ops_under(arena, op_root(kernel));
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_GET_PROGRAM_ID)
      signature->uses_axis[tt_get_program_id_axis(*op)] = true;
  return true;
}
