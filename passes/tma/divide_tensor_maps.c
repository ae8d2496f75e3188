// In a cluster, TMA's box is part of the tensor map, so a block can copy less than a whole tile
// only if every access through the map is divided alike:
//
//   %d : tensordesc<256x64xf16, CGALayout = [[0, 0]]>          CGALayout = [[1, 0]]
//   tt.descriptor_load %d -> CGALayout = [[1, 0]]        =>    each block loads its 128 rows
#include "analysis/flow.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/tma/map_types.h"

// The map's type if it were divided as the access's tile is; null if it cannot be.
static Type divided_for(Op access) {
  Type map = operand_type(access, 0);
  if (!is_tma_access(access) || !exists(encoding_of(accessed_tile(access)))) return NO_TYPE;
  Layout layout = layout_of(accessed_tile(access));
  if (layout.rank != rank_of(tensordesc_block(map))) return NO_TYPE;
  Type divided = as_tensor_map(map, layout_cuts(&layout));
  return tensor_map_problem(divided) ? NO_TYPE : divided;
}

static Type divided_for_all(Value map) {
  Type agreed = NO_TYPE;
  FOR_USES (use, map) {
    if (op_kind(use_op(use)) == OP_TTNG_TENSORMAP_FIELDS) continue;
    Type divided = divided_for(use_op(use));
    if (!exists(divided) || (exists(agreed) && !same(agreed, divided))) return NO_TYPE;
    agreed = divided;
  }
  return agreed;
}

// Those whose box is ours to choose: the kernel makes them, or its launcher does from the metadata.
static Values own_maps(Arena *arena, Op module) {
  Map called = called_functions(arena, module);
  Ops ops = ops_under(arena, module);
  Values maps = {0};
  FOR_EACH (op, ops) {
    bool is_kernel = op_kind(*op) == OP_TT_FUNC && exists(op_body(*op, 0)) &&
                     !set_has(&called, tt_func_sym_name(*op));
    if (!is_kernel && op_kind(*op) != OP_TT_MAKE_TENSOR_DESCRIPTOR) continue;
    Values values = is_kernel ? block_arguments(arena, op_body(*op, 0)) : op_results(arena, *op);
    FOR_EACH (value, values)
      if (is_tensor_map(type_of(*value))) PUSH(arena, maps, *value);
  }
  return maps;
}

static bool divide_tensor_maps(PassRun *run) {
  if (module_num_ctas(run->module) == 1) return true;
  Values maps = own_maps(run->arena, run->module);
  FOR_EACH (map, maps) {
    Type divided = divided_for_all(*map);
    if (exists(divided) && pass_allows_rewrite(run, use_op(first_use(*map))))
      set_type(*map, divided);
  }
  update_signatures(run->arena, run->module);
  return true;
}

const Pass divide_tensor_maps_pass = {
    .flag = "divide-tensor-maps",
    .summary = "Let each block of a cluster copy only its own part of a tile",
    .description =
        "Gives a tensor map the `CGALayout` of the tiles that go through it, if they all "
        "have the same one. For a kernel's parameter, this changes the box that the "
        "metadata tells its launcher to encode.",
    .run = divide_tensor_maps,
};
