#include "passes/tma/map_types.h"

#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"

#include <mlir-c/BuiltinAttributes.h>

static bool is_plain_descriptor(Value value) {
  return is_tensordesc(type_of(value)) && !is_tensor_map(type_of(value));
}

Values find_plain_descriptors(Arena *arena, Ops ops) {
  Values all = values_defined_by(arena, ops), found = {0};
  FOR_EACH (value, all)
    if (is_plain_descriptor(*value)) PUSH(arena, found, *value);
  return found;
}

static void update_signature(Arena *arena, Op function) {
  Types results = function_results(arena, mlirTypeAttrGetValue(tt_func_function_type(function)));
  FOR_BLOCKS (block, tt_func_body(function))
    if (op_kind(last_op(block)) == OP_TT_RETURN)
      results = types_of(arena, op_operands(arena, last_op(block)));
  Types inputs = types_of(arena, block_arguments(arena, op_body(function, 0)));
  tt_func_set_function_type(function,
                            attr_type(function_type(op_context(function), inputs, results)));
}

void update_signatures(Arena *arena, Op module) {
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_FUNC && exists(op_body(*op, 0))) update_signature(arena, *op);
}

void make_tensor_maps(const PassRun *run, Values descriptors) {
  if (!descriptors.count) return;
  Cuts copies = {0};
  cuts_fill(&copies, run->num_ctas);
  FOR_EACH (value, descriptors)
    if (is_plain_descriptor(*value)) set_type(*value, as_tensor_map(type_of(*value), copies));
  update_signatures(run->arena, run->module);
}

void adopt_ready_made_maps(const PassRun *run) {
  Arena *arena = run->arena;
  Values descriptors = find_plain_descriptors(arena, ops_under(arena, run->module)), adopted = {0};
  Map types = {.arena = arena};
  FOR_EACH (value, descriptors)
    if (exists(defined_by(*value, OP_TTNG_REINTERPRET_TENSOR_DESCRIPTOR)))
      set_add(&types, type_of(*value).ptr);
  FOR_EACH (value, descriptors)
    if (set_has(&types, type_of(*value).ptr)) PUSH(arena, adopted, *value);
  Cuts copies = {0};
  cuts_fill(&copies, run->num_ctas);
  // Up to Triton 3.3, the maker of such a map went by a row's length alone.
  FOR_EACH (value, adopted) {
    Type block = tensordesc_block(type_of(*value));
    if (rank_of(block) < 2) continue;
    int64_t row_bytes = dim_size(block, rank_of(block) - 1) * stored_bytes(block);
    set_type(*value, as_swizzled_map(type_of(*value), copies, widest_swizzle_bytes(row_bytes)));
  }
  make_tensor_maps(run, adopted);
}
