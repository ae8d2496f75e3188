// Edits of a whole module: its tensors' sizes and its kernel's parameters.
#include "debug/reduce/edits.h"
#include "dialects/ops.h"
#include "exec/ref/ref.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <stdlib.h>

// Sizes. `sizes` has a bit for each power of two that is to be halved.

static Shape halved_shape(Shape shape, uint64_t sizes) {
  for (int d = 0; d < shape.rank; d++)
    if (is_power_of_two(shape.size[d]) && sizes & (uint64_t)shape.size[d]) shape.size[d] /= 2;
  return shape;
}

static Type halved_type(Type type, uint64_t sizes) {
  if (is_memdesc(type)) {
    MemDesc memdesc = memdesc_of(type);
    memdesc.shape = halved_shape(memdesc.shape, sizes);
    memdesc.alloc_shape = halved_shape(memdesc.alloc_shape, sizes);
    return memdesc_type(&memdesc);
  }
  if (type_is_block_pointer(type)) return pointer_type(halved_type(pointee_type(type), sizes));
  if (!is_tensor(type)) return type;
  Shape shape = halved_shape(shape_of(type), sizes);
  return tensor_type(&shape, element_type(type), encoding_of(type));
}

// Keeps the first elements.
static void shorten_constant(Arena *arena, Op op) {
  Attr old = arith_constant_value(op);
  Type type = result_type(op, 0);
  if (!mlirAttributeIsADenseElements(old)) return;
  Type flat =
      tensor_type(&(Shape){1, {mlirElementsAttrGetNumElements(old)}}, element_type(type), NO_ATTR);
  old = mlirDenseElementsAttrReshapeGet(old, flat);
  int64_t count = mlirDenseElementsAttrIsSplat(old) ? 1 : element_count(type);
  Attr *elements = NEW(arena, Attr, count);
  for (uint64_t i = 0; i < (uint64_t)count; i++) elements[i] = mlirElementsAttrGetValue(old, 1, &i);
  op_set_attr(op, "value", mlirDenseElementsAttrGet(type, count, elements));
}

// A range that is reshaped shrinks as much as the tensor that it becomes.
static void shorten_range(Op op) {
  Type type = result_type(op, 0);
  Op user = only_user(op_result(op, 0));
  int64_t count = element_count(op_kind(user) == OP_TT_RESHAPE ? result_type(user, 0) : type);
  set_type(op_result(op, 0),
           tensor_type(&(Shape){1, {count}}, element_type(type), encoding_of(type)));
  tt_make_range_set_end(op, tt_make_range_start(op) + (int)count);
}

static void restate_signature(Arena *arena, Op function) {
  Block entry = op_body(function, 0);
  Types results = function_results(arena, mlirTypeAttrGetValue(op_attr(function, "function_type")));
  FOR_BLOCKS (block, op_region(function, 0))
    if (op_kind(last_op(block)) == OP_TT_RETURN)
      results = types_of(arena, op_operands(arena, last_op(block)));
  if (!exists(entry)) return;
  Types inputs = types_of(arena, block_arguments(arena, entry));
  op_set_attr(function, "function_type",
              attr_type(function_type(op_context(function), inputs, results)));
}

// The first choice is all sizes, and the others each size from the largest down.
EditResult halve_tensors(const Site *site) {
  Ops ops = ops_under(site->arena, site->module);
  Values values = values_defined_by(site->arena, ops);
  uint64_t sizes = 0;
  FOR_EACH (value, values)
    for (int d = 0; d < rank_of(type_of(*value)); d++)
      sizes |= (uint64_t)dim_size(type_of(*value), d);
  sizes &= ~1ULL;
  for (int i = 1; i < site->choice && sizes; i++) sizes ^= 1ULL << floor_log2(sizes);
  if (!sizes) return EDIT_EXHAUSTED;
  if (site->choice > 0) sizes = 1ULL << floor_log2(sizes);
  FOR_EACH (value, values) set_type(*value, halved_type(type_of(*value), sizes));
  FOR_EACH (op, ops) {
    if (op_kind(*op) == OP_ARITH_CONSTANT) shorten_constant(site->arena, *op);
    if (op_kind(*op) == OP_TT_FUNC) restate_signature(site->arena, *op);
    if (op_kind(*op) == OP_TT_MAKE_RANGE) shorten_range(*op);
  }
  return EDIT_MADE;
}

// Parameters

// Each parameter's hints, with room for one more.
static Attr *parameter_hints(Arena *arena, Op kernel) {
  int count = argument_count(op_body(kernel, 0)) + 1;
  Attr *hints = NEW(arena, Attr, count);
  for (int i = 0; i < count; i++) {
    hints[i] = attr_item(op_attr(kernel, "arg_attrs"), i);
    if (!exists(hints[i])) hints[i] = mlirDictionaryAttrGet(op_context(kernel), 0, NULL);
  }
  return hints;
}

static void restate_parameters(Arena *arena, Op kernel, const Attr *hints) {
  int count = argument_count(op_body(kernel, 0));
  op_set_attr(kernel, "arg_attrs", attr_array(op_context(kernel), hints, count));
  restate_signature(arena, kernel);
}

Value add_pointer_parameter(Arena *arena, Op kernel, Type type) {
  Attr *hints = parameter_hints(arena, kernel);
  hints[argument_count(op_body(kernel, 0))] =
      attr_parse(op_context(kernel), "{tt.divisibility = 16 : i32}");
  Value parameter = mlirBlockAddArgument(op_body(kernel, 0), type, op_loc(kernel));
  restate_parameters(arena, kernel, hints);
  return parameter;
}

// The first choice is all that are unused. Each moves the generated inputs of those after it.
EditResult drop_parameters(const Site *site) {
  Op kernel = ref_find_kernel(site->module);
  if (gives_arguments(site->inputs) || !exists(kernel)) return EDIT_EXHAUSTED;
  Block entry = op_body(kernel, 0);
  Values parameters = block_arguments(site->arena, entry);
  if (site->choice > parameters.count) return EDIT_EXHAUSTED;
  Attr *hints = parameter_hints(site->arena, kernel);
  int kept = 0;
  for (int i = 0; i < parameters.count; i++) {
    if (is_used(parameters.at[i]) || (site->choice > 0 && site->choice != i + 1))
      hints[kept++] = hints[i];
    else mlirBlockEraseArgument(entry, (unsigned)kept);
  }
  if (kept == parameters.count) return EDIT_DECLINED;
  restate_parameters(site->arena, kernel, hints);
  return EDIT_MADE;
}

static void bind_scalar(Builder *b, Value parameter, const char *number) {
  DataType data;
  uint64_t bits;
  Error error;
  if (!exists(parameter) || !data_from_name(type_string(b->arena, type_of(parameter)), &data) ||
      !data_parse(data, number, &bits, &error))
    return;
  Type type = type_of(parameter);
  replace_uses(parameter, data_is_float(data)
                              ? build_number(b, type, data_to_double(data, bits))
                              : build_int(b, type, sign_extend(bits, data_width(data))));
}

// What would override goes first, and leaves no uses for the rest.
EditResult bind_scalars(const Site *site) {
  Op kernel = ref_find_kernel(site->module);
  const InputRequest *inputs = site->inputs;
  if (site->choice > 0 || !exists(kernel)) return EDIT_EXHAUSTED;
  Block entry = op_body(kernel, 0);
  Builder b = builder_at_start(site->arena, entry, op_loc(kernel));
  for (int i = inputs->settings.count - 1; i >= 0; i--) {
    char *end;
    int64_t index = strtoll(inputs->settings.at[i], &end, 10);
    if (*end == '=' && index < argument_count(entry))
      bind_scalar(&b, block_argument(entry, (int)index), end + 1);
  }
  for (int i = 0; inputs->file && i < inputs->file->argument_count; i++)
    if (inputs->file->arguments[i].kind == GIVEN_NUMBER)
      bind_scalar(&b, block_argument(entry, i), inputs->file->arguments[i].text);
  return EDIT_MADE;
}

EditResult merge_equal_values(const Site *site) {
  if (site->choice > 0) return EDIT_EXHAUSTED;
  eliminate_common_subexpressions(site->module);
  return EDIT_MADE;
}

// A load is dead too once nothing uses it.
void tidy_module(Arena *arena, Op module) {
  eliminate_dead_code(module);
  erase_dead_ops(arena, module);
}
