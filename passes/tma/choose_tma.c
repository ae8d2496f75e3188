// Decides which descriptors become tensor maps, and says so by giving their block a shared layout.
// An access that TMA cannot do gets a plain twin of its descriptor, and costs only itself:
//
//   %d = tt.make_tensor_descriptor ...             %d = ... : tensordesc<64x64xf16, #shared>
//   tt.descriptor_load %d[%i, %j]          =>      %t = ... : tensordesc<64x64xf16>
//   tt.descriptor_gather %d[%rows, %j]             tt.descriptor_load %d[%i, %j]
//                                                  tt.descriptor_gather %t[%rows, %j]
//
// A descriptor that control flow hands on has no twin, so all of its type go the same way. What can
// only be known at run time, such as the sign of a store's index, is left to the lowering.
#include "analysis/alignment.h"
#include "analysis/flow.h"
#include "analysis/lifetimes.h"
#include "analysis/scratch.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/dot/scale_buffers.h"
#include "passes/list.h"
#include "passes/tma/map_types.h"

typedef struct Choice {
  const PassRun *run;
  const Alignments *alignments;
  Flow flow;
  Walk walk;
  Map called;        // Names of functions.
  Map refused_types; // No descriptor of these is used as a tensor map.
  Map refused_ops;   // Accesses that go through pointers.
} Choice;

static bool is_access(Op op) {
  switch (op_kind(op)) {
  case OP_TT_DESCRIPTOR_LOAD:
  case OP_TT_DESCRIPTOR_STORE:
  case OP_TT_DESCRIPTOR_REDUCE:
  case OP_TT_DESCRIPTOR_GATHER:
  case OP_TT_DESCRIPTOR_SCATTER: return true;
  default: return false;
  }
}

static bool is_called(const Choice *c, Op function) {
  return set_has(&c->called, tt_func_sym_name(function));
}

static bool is_from_host(const Choice *c, Value descriptor) {
  Op owner = block_parent(value_block(descriptor));
  return !exists(defining_op(descriptor)) && op_kind(owner) == OP_TT_FUNC &&
         same(value_block(descriptor), op_body(owner, 0)) && !is_called(c, owner);
}

static bool has_twin(const Choice *c, Value descriptor) {
  return is_from_host(c, descriptor) ||
         exists(defined_by(descriptor, OP_TT_MAKE_TENSOR_DESCRIPTOR));
}

// What TMA cannot do

static bool can_run_again(Choice *c, Op op) {
  Point *start = flow_start(&c->flow, op), *point = start;
  walk_restart(&c->walk);
  do walk_add_all(&c->walk, point->next);
  while ((point = walk_next(&c->walk)) && point != start);
  return point != NULL;
}

static const char *access_problem(const Choice *c, Op op) {
  OpKind kind = op_kind(op);
  Type block = tensordesc_block(operand_type(op, 0));
  if (kind == OP_TT_DESCRIPTOR_GATHER || kind == OP_TT_DESCRIPTOR_SCATTER)
    return "Hopper's TMA cannot gather or scatter";
  if (!flow_start(&c->flow, op)) return "it is in a region that not all threads run";
  if (kind == OP_TT_DESCRIPTOR_REDUCE &&
      !tma_reduces_like_atomics(tt_descriptor_reduce_kind(op),
                                tma_format(as_tensor_map(operand_type(op, 0), (Cuts){0})).element))
    return "TMA lacks this reduction for this element type";
  int64_t step = value_divisibility(c->alignments, op_operand(op, operand_count(op) - 1), 0);
  if (kind == OP_TT_DESCRIPTOR_LOAD && step < TMA_ALIGNMENT * 8 / element_bits(block))
    return "its last index is not known to be a multiple of 16 bytes";
  return NULL;
}

static const char *maker_problem(Choice *c, Op op, bool is_handed_on) {
  if (!flow_start(&c->flow, op) || is_called(c, enclosing_op(op, OP_TT_FUNC)))
    return "only the kernel itself has room for tensor maps";
  if (tt_make_tensor_descriptor_padding(op) == PADDING_OPTION_NAN &&
      element_bits(tensordesc_block(result_type(op, 0))) == 8)
    return "TMA cannot pad 8-bit floats with NaN";
  // The op has one place for its map.
  return is_handed_on && can_run_again(c, op)
             ? "it may still be in use when its loop makes the next"
             : NULL;
}

// Why not even the host can make such a map.
static const char *encoding_problem(Type descriptor) {
  enum { MAX_MAP_RANK = 5 };
  Type block = tensordesc_signless_block(descriptor);
  if (element_bits(block) < 8 || scalar_of(block) == SCALAR_OTHER)
    return "TMA has no such elements";
  if (!rank_of(block) || rank_of(block) > MAX_MAP_RANK) return "TMA takes 1 to 5 dimensions";
  return tensor_map_problem(as_tensor_map(descriptor, (Cuts){0}));
}

static const char *type_problem(const Choice *c, Type descriptor) {
  const char *problem = encoding_problem(descriptor);
  if (problem) return problem;
  int64_t bytes = shared_bytes(tensordesc_signless_block(descriptor));
  if (bytes < SHARED_ALIGNMENT) return "the block is under 128 bytes";
  // TUNING: leaves a quarter for the scratch of the ops around the access.
  return bytes > c->run->target->shared_bytes * 3 / 4 ? "the block would take most of shared memory"
                                                      : NULL;
}

// Deciding

static void refuse_type(Choice *c, Value descriptor, Loc loc, const char *reason) {
  if (reason && set_add(&c->refused_types, type_of(descriptor).ptr) && c->run->remarks)
    report(loc, SEVERITY_REMARK, "descriptors of this type use pointers, not TMA: %s", reason);
}

static void refuse_access(Choice *c, Op access, const char *reason) {
  Value descriptor = op_operand(access, 0);
  if (!has_twin(c, descriptor)) refuse_type(c, descriptor, op_loc(access), reason);
  else if (reason && set_add(&c->refused_ops, access.ptr) && c->run->remarks)
    report(op_loc(access), SEVERITY_REMARK, "this access uses pointers, not TMA: %s", reason);
}

static void check_uses(Choice *c, Value descriptor) {
  bool is_handed_on = false;
  FOR_USES (use, descriptor) is_handed_on |= !is_access(use_op(use));
  Op maker = defined_by(descriptor, OP_TT_MAKE_TENSOR_DESCRIPTOR);
  const char *problem = exists(maker) ? maker_problem(c, maker, is_handed_on) : NULL;
  if (is_handed_on) refuse_type(c, descriptor, value_loc(descriptor), problem);
  if (set_has(&c->refused_types, type_of(descriptor).ptr)) return;
  FOR_USES (use, descriptor)
    if (is_access(use_op(use)))
      refuse_access(c, use_op(use), problem ? problem : access_problem(c, use_op(use)));
}

// A launcher passes either all of a kernel's descriptors as tensor maps, or none.
static bool host_can_make_maps(Choice *c, Values descriptors) {
  bool can = true;
  FOR_EACH (value, descriptors)
    can &= !is_from_host(c, *value) || !encoding_problem(type_of(*value));
  FOR_EACH (value, descriptors)
    if (!can && is_from_host(c, *value))
      refuse_type(c, *value, value_loc(*value), "another parameter of the kernel does");
  return can;
}

// Rewriting

static Value build_from_fields(Builder *b, Type type, Values fields, PaddingOption padding) {
  int rank = rank_of(tensordesc_block(type));
  Value made = build_tt_make_tensor_descriptor(b, type, fields.at[0], values_slice(fields, 1, rank),
                                               values_slice(fields, 1 + rank, rank));
  tt_make_tensor_descriptor_set_padding(defining_op(made), padding);
  return made;
}

static Value build_twin(Arena *arena, Value descriptor) {
  Builder b = builder_after_value(arena, descriptor);
  if (exists(defining_op(descriptor)))
    return op_result(clone_op(&b, defining_op(descriptor), &(Map){.arena = arena}), 0);
  Type type = type_of(descriptor);
  Types types = {0};
  for (int i = 0; i < tensor_map_field_count(type); i++)
    PUSH(arena, types, tensor_map_field_type(type, i));
  Values fields = op_results(arena, build_ttng_tensormap_fields(&b, types, descriptor));
  Value padded_with_zero = build_from_fields(&b, type, fields, PADDING_OPTION_ZERO);
  if (!type_holds_floats(tensordesc_block(type))) return padded_with_zero;
  Value padded_with_nan = build_from_fields(&b, type, fields, PADDING_OPTION_NAN);
  return build_arith_select(&b, type, LAST(fields), padded_with_nan, padded_with_zero);
}

// Gives a twin to the uses that need one, and returns whether the descriptor becomes a tensor map.
static bool settle(const Choice *c, Value descriptor) {
  bool is_refused = set_has(&c->refused_types, type_of(descriptor).ptr);
  bool stays_map = is_from_host(c, descriptor);
  VEC(Use) plain = {0};
  FOR_USES (use, descriptor)
    if (is_refused || set_has(&c->refused_ops, use_op(use).ptr)) PUSH(c->run->arena, plain, use);
    else stays_map = true;
  if (!has_twin(c, descriptor)) return !is_refused;
  Value twin = stays_map && plain.count ? build_twin(c->run->arena, descriptor) : descriptor;
  FOR_EACH (use, plain) set_operand(use_op(*use), use_index(*use), twin);
  return stays_map;
}

// tcgen05.cp reads scales where TMA has put them, if that was without a swizzle.
static void unswizzle_scales(const Choice *c, Value descriptor) {
  if (!target_has(c->run->target, FEATURE_TENSOR_MEMORY) || c->run->num_ctas > 1 ||
      !has_twin(c, descriptor) || !is_used(descriptor))
    return;
  FOR_USES (use, descriptor)
    if (op_kind(use_op(use)) != OP_TT_DESCRIPTOR_LOAD ||
        !serves_as_scales(op_result(use_op(use), 0)))
      return;
  set_type(descriptor, as_swizzled_map(type_of(descriptor), (Cuts){0}, 0));
}

static bool choose_tma(PassRun *run) {
  if (!target_has(run->target, FEATURE_TMA)) return true;
  Arena *arena = run->arena;
  adopt_ready_made_maps(run);
  Values descriptors = find_plain_descriptors(arena, ops_under(arena, run->module)), chosen = {0};
  if (!descriptors.count || !pass_allows_rewrite(run, run->module)) return true;

  Map empty = {.arena = arena};
  Choice c = {run,
              analyze_alignments(arena, run->module),
              flow_of(arena, run->module),
              .called = called_functions(arena, run->module),
              .refused_types = empty,
              .refused_ops = empty};
  c.walk = walk_new(arena, &c.flow);
  FOR_EACH (value, descriptors)
    refuse_type(&c, *value, value_loc(*value), type_problem(&c, type_of(*value)));
  bool takes_maps = host_can_make_maps(&c, descriptors);
  FOR_EACH (value, descriptors) check_uses(&c, *value);
  FOR_EACH (value, descriptors)
    if ((takes_maps || !is_from_host(&c, *value)) && settle(&c, *value))
      PUSH(arena, chosen, *value);
  FOR_EACH (value, chosen) unswizzle_scales(&c, *value);
  make_tensor_maps(run, chosen);
  return true;
}

const Pass choose_tma_pass = {
    .flag = "choose-tma",
    .summary = "Keep the descriptors that Hopper's TMA can serve",
    .description =
        "On sm_90a, gives a descriptor's block an `nvmma_shared` layout, which makes it a tensor "
        "map: `--rewrite-tensor-descriptor` leaves it alone, and `--pipeline` and `--lower-tma` "
        "turn its accesses into bulk copies. With `remarks`, it says why an access is left to "
        "pointers. A kernel's parameter stays a tensor map even then, as Triton's launchers "
        "expect.",
    .uses = USES_TARGET | USES_NUM_CTAS | USES_REMARKS,
    .run = choose_tma,
};
