// Sums stay in tensor memory from one product to the next, and are loaded only where threads need
// them:
//
//                                          %d = tmem_alloc %start
//   for ... carrying %sum = %start {       for ... {
//     %d = tmem_alloc %sum           ->      tc_gen5_mma %a, %b, %d
//     tc_gen5_mma %a, %b, %d               }
//     yield tmem_load %d                   tmem_load %d
//   }
//
// If the loop changes the sums on the way, as attention does, it loads and stores them there.
#include "passes/tmem/keep_sums.h"

#include "analysis/trip_count.h"
#include "dialects/ops.h"
#include "dialects/ttng/products.h"
#include "ir/rewrite.h"
#include "ir/stretch.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/schedule/loop_slice.h"
#include "passes/tmem/columns.h"
#include "passes/tmem/products_of_dots.h"

static Value build_load(Builder *b, Type type, Value buffer) {
  return op_result(build_ttng_tmem_load(b, TYPES(type), buffer, NO_VALUE), 0);
}

static bool is_true(Value condition) {
  int64_t known = 0;
  return match_int(condition, &known) && known;
}

// Whether the op makes a buffer that only loads, stores and finished products use, under one name.
static bool is_plain_buffer(Op alloc) {
  if (op_kind(alloc) != OP_TTNG_TMEM_ALLOC || !memdesc_of(result_type(alloc, 0)).is_mutable)
    return false;
  FOR_USES (use, op_result(alloc, 0)) {
    Op user = use_op(use);
    bool is_plain = is_tensor_product(user)
                        ? !product_is_async(user)
                        : op_kind(user) == OP_TTNG_TMEM_LOAD || op_kind(user) == OP_TTNG_TMEM_STORE;
    if (!is_plain) return false;
  }
  return !exists(next_block(first_block(block_region(op_block(alloc)))));
}

// The load with which the life of such a buffer ends; null if there is none.
static Op final_load(Op alloc) {
  Op last = is_plain_buffer(alloc) ? uses_in(op_result(alloc, 0), op_block(alloc)).last : NO_OP;
  return op_kind(last) == OP_TTNG_TMEM_LOAD ? last : NO_OP;
}

// From one product to the next

static void continue_in_place(const PassRun *run, Op alloc) {
  Op load = defined_by(ttng_tmem_alloc_src(alloc), OP_TTNG_TMEM_LOAD);
  Op earlier = exists(load) ? defining_op(ttng_tmem_load_src(load)) : NO_OP;
  if (!exists(load) || !is_plain_buffer(alloc) || !same(final_load(earlier), load) ||
      !same(op_block(load), op_block(alloc)) ||
      !same(result_type(earlier, 0), result_type(alloc, 0)))
    return;
  Op last = uses_in(op_result(alloc, 0), op_block(alloc)).last;
  if (!exists(last) ||
      !has_columns_for(run, result_type(alloc, 0), earlier, last,
                       SLICE_OF(Ops, Op, earlier, alloc)) ||
      !pass_allows_rewrite(run, alloc))
    return;
  replace_op(alloc, VALUES(op_result(earlier, 0)));
  if (!op_is_used(load)) erase_op(load);
}

// From one iteration to the next

// The argument of the body to which the loop carries the load's result; null if there is none.
static Value argument_after(Op load) {
  Block body = op_block(load);
  FOR_USES (use, op_result(load, 0))
    if (same(use_op(use), last_op(body))) return block_argument(body, use_index(use) + 1);
  return NO_VALUE;
}

// Puts loads and a store in the place of the carried value and of the op that made a buffer of it.
static void work_in_place(Arena *arena, Op alloc, Value argument, Value buffer) {
  Builder b = builder_before(arena, alloc);
  Value contents = ttng_tmem_alloc_src(alloc);
  Op overwriting = alloc;
  if (exists(contents) && !same(contents, argument))
    overwriting = build_ttng_tmem_store(&b, (Types){0}, buffer, NO_VALUE, contents,
                                        build_int(&b, int_type(b.context, 1), true));
  Op reader = uses_in(argument, op_block(alloc)).first;
  b.before = exists(reader) && op_is_before(reader, overwriting) ? reader : overwriting;
  Value loaded = build_load(&b, type_of(argument), buffer);
  replace_uses(argument, loaded);
  replace_op(alloc, VALUES(buffer));
}

Op hoist_sums(const PassRun *run, Op alloc) {
  Op loop = op_parent(alloc), load = op_kind(loop) == OP_SCF_FOR ? final_load(alloc) : NO_OP;
  Value argument = exists(load) ? argument_after(load) : NO_VALUE;
  Type type = result_type(alloc, 0);
  if (!exists(argument) || !has_columns_for(run, type, loop, loop, (Ops){&alloc, 1})) return NO_OP;
  Carried sums = carried_as(argument);
  Builder before = builder_before(run->arena, loop), after = builder_after(run->arena, loop);
  before.loc = after.loc = op_loc(alloc);
  Value buffer = build_tmem_buffer(&before, type, sums.initial);
  work_in_place(run->arena, alloc, argument, buffer);
  if (is_used(sums.result))
    replace_uses(sums.result, build_load(&after, type_of(argument), buffer));
  rebuild_loop(run->arena, loop, (CarriedValues){0});
  return defining_op(buffer);
}

// Zeros

static bool always_adds_to(Op op, Value buffer) {
  return is_tensor_product(op) && same(op_operand(op, PRODUCT_D), buffer) &&
         !same(op_operand(op, PRODUCT_A), buffer) && is_true(product_pred(op)) &&
         is_true(product_use_d(op));
}

void store_zeros_unless_run(Arena *arena, Op loop, Value zeros, Value buffer, Op place) {
  uint64_t trips = 0;
  if (constant_trip_count(loop, &trips) && trips) return;
  Builder b = builder_before(arena, place);
  Value has_run = build_loop_is_entered(&b, loop);
  build_ttng_tmem_store(&b, (Types){0}, buffer, NO_VALUE, zeros,
                        build_arith_xori(&b, has_run, build_int(&b, type_of(has_run), true)));
}

static void skip_in_first_iteration(Arena *arena, Op product, Value zeros) {
  Op loop = op_parent(product);
  Value buffer = op_operand(product, PRODUCT_D);
  Builder b = builder_before(arena, product);
  set_operand(product, product_use_d_index(product), build_is_later_trip(&b, loop));
  Op next = uses_after(buffer, loop).first;
  if (exists(next)) store_zeros_unless_run(arena, loop, zeros, buffer, next);
}

void skip_zeros(Arena *arena, Op alloc) {
  Value zeros = ttng_tmem_alloc_src(alloc), buffer = op_result(alloc, 0);
  if (!exists(zeros) || !is_zero_constant(zeros) || !is_plain_buffer(alloc)) return;
  Op first = uses_in(buffer, op_block(alloc)).first;
  bool is_loop = op_kind(first) == OP_SCF_FOR;
  Op product = is_loop ? uses_in(buffer, op_body(first, 0)).first : first;
  if (!always_adds_to(product, buffer)) return;
  Builder b = builder_before(arena, alloc);
  if (is_loop) skip_in_first_iteration(arena, product, zeros);
  else
    set_operand(product, product_use_d_index(product),
                build_int(&b, int_type(b.context, 1), false));
  set_operands(alloc, (Values){0});
}

// The pass

static Ops allocations_in(Arena *arena, Block block) {
  Ops found = {0};
  FOR_OPS (op, block)
    if (op_kind(op) == OP_TTNG_TMEM_ALLOC) PUSH(arena, found, op);
  return found;
}

static void keep_in_block(const PassRun *run, Block block) {
  Ops allocations = allocations_in(run->arena, block);
  FOR_EACH (alloc, allocations) continue_in_place(run, *alloc);
  allocations = allocations_in(run->arena, block);
  FOR_EACH (alloc, allocations)
    if (pass_allows_rewrite(run, *alloc) && !exists(hoist_sums(run, *alloc)))
      skip_zeros(run->arena, *alloc);
}

static bool keep_sums_in_tensor_memory(PassRun *run) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY)) return true;
  if (!pass_call(run, &remove_tensor_memory_tokens_pass)) return false;
  Ops ops = ops_under_children_first(run->arena, run->module);
  Blocks blocks = {0};
  FOR_EACH (op, ops)
    for (int i = 0; i < region_count(*op); i++)
      FOR_BLOCKS (block, op_region(*op, i)) PUSH(run->arena, blocks, block);
  FOR_EACH (block, blocks) keep_in_block(run, *block);
  return true;
}

const Pass keep_sums_in_tensor_memory_pass = {
    .flag = "keep-sums-in-tensor-memory",
    .summary = "Leave accumulators in tensor memory between products",
    .description =
        "A sum that is loaded from tensor memory only to be stored there again stays in its "
        "buffer, and one that an `scf.for` carries gets a buffer for the whole loop, as far as the "
        "512 columns allow. A first product overwrites its buffer instead of adding to zeros.",
    .uses = USES_TARGET,
    .run = keep_sums_in_tensor_memory,
};
