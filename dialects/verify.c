// Verification starts here. TableGen's constraints have checked each op's kinds of operands and
// attributes; a function then checks every type inside it, and each op its own rules.
#include "dialects/verify.h"

#include "dialects/hints.h"
#include "dialects/reader/reader.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/upgrade.h"
#include "gpu/shared_access.h"
#include "gpu/target.h"
#include "utils/bits.h"

#include <inttypes.h>
#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

// Twice what a GPU has, which check_support refuses.
enum { MAX_MODULE_WARPS = 64, MAX_WARP_SIZE = 64 };

Shape permuted_shape(const Shape *shape, Attr order) {
  Shape permuted = {.rank = shape->rank};
  for (int dim = 0; dim < shape->rank; dim++)
    permuted.size[dim] = shape->size[attr_int_item(order, dim)];
  return permuted;
}

bool is_own_op(Op op) { return *op_kind_help(op_kind(op)) != '\0'; }

bool layouts_agree(Type a, Type b) {
  return !exists(encoding_of(a)) || !exists(encoding_of(b)) || same(encoding_of(a), encoding_of(b));
}

static bool same_shape_and_layout(Type a, Type b) {
  if (same(a, b)) return true;
  Shape a_shape = shape_of(a), b_shape = shape_of(b);
  return shape_equal(&a_shape, &b_shape) && layouts_agree(a, b);
}

bool verify_one_shape(Op op) {
  Type model = result_type(op, 0);
  bool agree = true;
  for (int i = 0; i < operand_count(op); i++)
    agree &= same_shape_and_layout(model, operand_type(op, i));
  for (int i = 1; i < result_count(op); i++)
    agree &= same_shape_and_layout(model, result_type(op, i));
  return agree || op_error(op, "needs one shape and layout for all operands and results");
}

bool verify_result_shape(Op op, Shape expected) {
  Shape actual = any_shape_of(result_type(op, 0));
  if (shape_equal(&actual, &expected)) return true;
  Arena arena = {0};
  Text text = {.arena = &arena};
  for (int dim = 0; dim < expected.rank; dim++)
    text_format(&text, "%s%" PRId64, dim ? ", " : "", expected.size[dim]);
  report_op_error(op, "should give the shape [%s]", text_string(&text));
  arena_free(&arena);
  return false;
}

bool verify_order(Op op, Attr order, int rank) {
  uint64_t seen = 0;
  for (int i = 0; i < attr_length(order); i++) {
    int64_t dim = attr_int_item(order, i);
    if (dim >= 0 && dim < rank) seen |= 1ULL << dim;
  }
  if (attr_length(order) == rank && seen == low_mask(rank)) return true;
  return op_error(op, "needs an order that lists each of its %d dimensions once", rank);
}

static bool has_operand_types(Op op, Types types) {
  bool equal = operand_count(op) == types.count;
  for (int i = 0; equal && i < types.count; i++) equal = same(operand_type(op, i), types.at[i]);
  return equal;
}

static const char *type_list(Arena *arena, Types types) {
  Text text = {.arena = arena};
  FOR_EACH (type, types)
    text_format(&text, "%s%s", text.length ? ", " : "", type_string(arena, *type));
  return text_string(&text);
}

bool verify_yields(Op op, OpKind terminator, Types types) {
  FOR_BLOCKS (block, op_region(op, 0)) {
    Op last = last_op(block);
    if (exists(last) && successor_count(last)) continue;
    if (op_kind(last) == terminator && has_operand_types(last, types)) continue;
    Arena arena = {0};
    report(op_loc(exists(last) ? last : op), SEVERITY_ERROR, "'%s' must end with a '%s' of (%s)",
           op_name(op), op_kind_name(terminator), type_list(&arena, types));
    arena_free(&arena);
    return false;
  }
  return true;
}

bool verify_region_arguments(Op op, int region, Types types) {
  Block entry = op_body(op, region);
  bool equal = argument_count(entry) == types.count;
  for (int i = 0; equal && i < types.count; i++)
    equal = same(type_of(block_argument(entry, i)), types.at[i]);
  if (equal) return true;
  Arena arena = {0};
  report_op_error(op, "needs a region that takes (%s)", type_list(&arena, types));
  arena_free(&arena);
  return false;
}

static bool verify_parameter_attributes(Op function) {
  Attr parameters = tt_func_arg_attrs(function);
  for (int i = 0; i < attr_length(parameters); i++) {
    Attr named = attr_item(parameters, i);
    for (intptr_t j = 0; j < mlirDictionaryAttrGetNumElements(named); j++) {
      MlirNamedAttribute entry = mlirDictionaryAttrGetElement(named, j);
      if (!verify_attribute(function, mlirIdentifierStr(entry.name).data, entry.attribute))
        return false;
    }
  }
  return true;
}

bool verify_returns(Op function) {
  Arena arena = {0};
  Type signature = mlirTypeAttrGetValue(tt_func_function_type(function));
  bool ok = verify_yields(function, OP_TT_RETURN, function_results(&arena, signature));
  arena_free(&arena);
  return ok;
}

static bool has_foreign_exit(Op function) {
  FOR_BLOCKS (block, op_region(function, 0))
    if (exists(last_op(block)) && op_kind(last_op(block)) == OP_UNKNOWN) return true;
  return false;
}

static bool verify_function(Op function) {
  return verify_types_under(function) && verify_parameter_attributes(function) &&
         (has_foreign_exit(function) || verify_returns(function));
}

bool verify_op(Op op) {
  if (op_kind(op) == OP_TT_FUNC) return verify_function(op);
  if (!exists(enclosing_op(op, OP_TT_FUNC)) && !verify_types_under(op)) return false;
  return verify_elementwise_op(op) && verify_memory_op(op) && verify_tensor_op(op) &&
         verify_dot_op(op) && verify_ttg_op(op) && verify_warp_op(op) && verify_ring_op(op) &&
         verify_ttng_op(op) && verify_tensor_memory_op(op) && verify_nvws_op(op);
}

bool verify_call(Op call, Op callee) {
  const char *name = tt_call_callee(call);
  if (op_kind(callee) != OP_TT_FUNC)
    return op_error(call, "calls @%s, which is not a tt.func of this module", name);
  Arena arena = {0};
  Type declared = mlirTypeAttrGetValue(tt_func_function_type(callee));
  Type used = function_type(op_context(call), types_of(&arena, op_operands(&arena, call)),
                            types_of(&arena, op_results(&arena, call)));
  if (!same(declared, used))
    report_op_error(call, "does not match @%s, whose type is %s", name,
                    type_string(&arena, declared));
  arena_free(&arena);
  return same(declared, used);
}

// A large function stays a call, or functions that each call the next twice would grow without
// bound. It is marked, so that it is not counted again at each call.
bool function_may_be_inlined(Op function) {
  enum { MAX_INLINED_OPS = 1 << 14 };
  if (attr_int_or(op_attr(function, "noinline"), 0)) return false;
  Arena arena = {0};
  bool is_large = ops_under(&arena, function).count > MAX_INLINED_OPS;
  arena_free(&arena);
  if (is_large) op_set_attr(function, "noinline", attr_bool(op_context(function), true));
  return !is_large;
}

// Attributes

static bool is_named(const char *name, const char *wanted) { return strcmp(name, wanted) == 0; }

static bool is_small_int(Attr value) {
  return attr_is_int(value) && number_bits(mlirAttributeGetType(value)) <= 64;
}

static bool is_hint(Attr value) {
  if (!mlirAttributeIsADenseIntElements(value)) return is_small_int(value);
  return scalar_of(mlirAttributeGetType(value)) != SCALAR_OTHER;
}

static bool verify_count(Op op, const char *name, Attr value, int most) {
  int64_t count = is_small_int(value) ? attr_int_or(value, 0) : 0;
  if (is_power_of_two(count) && count <= most) return true;
  return op_error(op, "needs %s to be a power of two from 1 to %d", name, most);
}

static bool is_run(Op load, Attr bits) {
  if (op_kind(load) != OP_TT_LOAD || !is_tensor(operand_type(load, 0)) ||
      !mlirAttributeIsADenseI32Array(bits))
    return false;
  Type tile = result_type(load, 0);
  int64_t unused = element_count(tile) - 1, bytes = stored_bytes(tile);
  for (int i = 0; i < attr_length(bits); i++, bytes *= 2) {
    int64_t bit = attr_int_item(bits, i);
    if (bit < 0 || bit >= MAX_BASES || !(unused >> bit & 1)) return false;
    unused ^= 1LL << bit;
  }
  return bytes <= MAX_VECTOR_BYTES;
}

bool verify_attribute(Op op, const char *name, Attr value) {
  if (is_named(name, "tt.divisibility") || is_named(name, "tt.contiguity") ||
      is_named(name, "tt.constancy"))
    return is_hint(value) || op_error(op, "needs %s to be an integer or a tensor of them", name);
  if (is_named(name, RUN_ATTRIBUTE))
    return is_run(op, value) ||
           op_error(
               op,
               "needs %s to list different bits of a loaded tensor's index, for at most %d bytes",
               name, MAX_VECTOR_BYTES);
  if (is_named(name, "tt.num_stages") || is_named(name, "tt.loop_unroll_factor"))
    return is_small_int(value) || op_error(op, "needs an integer for %s", name);
  if (is_named(name, REFUSAL_ATTRIBUTE) && attr_text(value))
    return loc_error(op_loc(op), "%s", attr_text(value));
  if (is_named(name, "ttg.num-warps")) {
    if (!verify_count(op, name, value, MAX_MODULE_WARPS)) return false;
    upgrade_cluster_layouts(op); // Attributes come in order, so ttg.num-ctas is sound too.
    return true;
  }
  if (is_named(name, CHOSEN_WARPS_ATTRIBUTE))
    return verify_count(op, name, value, MAX_THREADS_PER_BLOCK / WARP_SIZE);
  if (is_named(name, "ttg.num-ctas")) return verify_count(op, name, value, MAX_CLUSTER_BLOCKS);
  if (is_named(name, "ttg.threads-per-warp")) return verify_count(op, name, value, MAX_WARP_SIZE);
  if (is_named(name, "ttg.target"))
    return mlirAttributeIsAString(value) || op_error(op, "needs a string for ttg.target");
  return true;
}
