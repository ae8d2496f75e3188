// Regions, scf and cf, straight to LLVM's blocks. Conditions are scalars, so all threads of a
// region take the same way and a barrier may stand anywhere.
#include "codegen/lower/lowering.h"

#include "analysis/rare_paths.h"
#include "analysis/staggering.h"
#include "analysis/trip_count.h"
#include "codegen/lower/wgmma.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

static const char ANNOTATION[] = "#llvm.loop_annotation<";

static Values carried_operands(Lowering *l, Op op, int first, int count) {
  return carried(l, values_slice(op_operands(l->arena, op), first, count));
}

static Block block_for(Lowering *l, Values values) {
  return emit_block(l->e, carried_types(l, types_of(l->arena, values)));
}

void set_threads(Lowering *l, Threads threads) {
  l->e->threads = threads;
  l->layouts = (Map){.arena = l->arena}; // A scalar's depends on the warps.
}

// Lowers all but the terminator, and returns that.
static Op lower_block(Lowering *l, Block block, Values arguments) {
  set_carried(l, block_arguments(l->arena, block), arguments);
  Op terminator = last_op(block);
  FOR_OPS (op, block) {
    l->e->b.loc = op_loc(op);
    if (!same(op, terminator)) family_of(op)(l, op);
  }
  return terminator;
}

// One region of several blocks.
typedef struct Graph {
  Map blocks;
  Block exit; // Made when the first block leaves the region.
} Graph;

static Block successor_of(const Graph *graph, Op branch, int index) {
  return (Block){map_get(&graph->blocks, op_successor(branch, index).ptr)};
}

// A branch lists its successors' arguments in order, from operand `*next`.
static Values successor_arguments(Lowering *l, Op branch, int index, int *next) {
  int count = argument_count(op_successor(branch, index));
  *next += count;
  return carried_operands(l, branch, *next - count, count);
}

static void lower_switch(Lowering *l, const Graph *graph, Op op) {
  Emitter *e = l->e;
  Value flag = lowered_at(l, cf_switch_flag(op), 0);
  int next = 1;
  Values otherwise = successor_arguments(l, op, 0, &next);
  for (int i = 1; i < successor_count(op); i++) {
    Attr label =
        mlirElementsAttrGetValue(cf_switch_case_values(op), 1, (uint64_t[]){(uint64_t)i - 1});
    Values arguments = successor_arguments(l, op, i, &next);
    Block rest = emit_block(e, (Types){0});
    emit_branch(e, emit_icmp(e, IS_EQ, flag, emit_constant(e, label)), successor_of(graph, op, i),
                arguments, rest, (Values){0});
    emit_continue_in(e, rest);
  }
  emit_jump(e, successor_of(graph, op, 0), otherwise);
}

static void lower_terminator(Lowering *l, Graph *graph, Op op) {
  Emitter *e = l->e;
  int next = 1;
  emit_scope_begin(e);
  if (op_kind(op) == OP_CF_SWITCH) {
    lower_switch(l, graph, op);
  } else if (op_kind(op) == OP_CF_COND_BR) {
    Values if_true = successor_arguments(l, op, 0, &next);
    emit_branch(e, lowered_at(l, cf_cond_br_condition(op), 0), successor_of(graph, op, 0), if_true,
                successor_of(graph, op, 1), successor_arguments(l, op, 1, &next));
  } else if (op_kind(op) == OP_UB_UNREACHABLE) {
    emit(e, (Instruction){LLVM_UNREACHABLE});
  } else {
    Values operands = op_operands(l->arena, op);
    if (!successor_count(op) && !exists(graph->exit)) graph->exit = block_for(l, operands);
    emit_jump(e, successor_count(op) ? successor_of(graph, op, 0) : graph->exit,
              carried(l, operands));
  }
  emit_scope_end(e);
}

static Values lower_graph(Lowering *l, Region region, Values arguments) {
  Emitter *e = l->e;
  Blocks blocks = reachable_blocks(l->arena, region);
  Graph graph = {{.arena = l->arena}};
  for (int i = 1; i < blocks.count; i++)
    map_put(&graph.blocks, blocks.at[i].ptr,
            block_for(l, block_arguments(l->arena, blocks.at[i])).ptr);

  lower_terminator(l, &graph, lower_block(l, blocks.at[0], arguments));
  for (int i = 1; i < blocks.count; i++) {
    Block block = {map_get(&graph.blocks, blocks.at[i].ptr)};
    emit_continue_in(e, block);
    emit_scope_begin(e);
    lower_terminator(l, &graph, lower_block(l, blocks.at[i], block_arguments(l->arena, block)));
    emit_scope_end(e);
  }
  emit_continue_in(e, graph.exit);
  return block_arguments(l->arena, graph.exit);
}

Values lower_region(Lowering *l, Region region, Values arguments) {
  Block entry = first_block(region);
  Loc outer = l->e->b.loc;
  Values yielded = exists(next_block(entry))
                       ? lower_graph(l, region, arguments)
                       : carried(l, op_operands(l->arena, lower_block(l, entry, arguments)));
  l->e->b.loc = outer;
  return yielded;
}

// Lowers a region in a block of its own, whose arguments are the region's.
static Values lower_region_in(Lowering *l, Block block, Region region) {
  emit_continue_in(l->e, block);
  emit_scope_begin(l->e);
  Values yielded = lower_region(l, region, block_arguments(l->arena, block));
  emit_scope_end(l->e);
  return yielded;
}

static Block block_for_region(Lowering *l, Region region) {
  Block entry = first_block(region);
  return block_for(l, exists(entry) ? block_arguments(l->arena, entry) : (Values){0});
}

static void lower_if(Lowering *l, Op op, Block exit) {
  const Block branches[] = {emit_block(l->e, (Types){0}), emit_block(l->e, (Types){0})};
  emit_branch(l->e, lowered_at(l, scf_if_condition(op), 0), branches[0], (Values){0}, branches[1],
              (Values){0});
  bool was_rare = l->e->is_rare;
  for (int i = 0; i < COUNT_OF(branches); i++) {
    l->e->is_rare |= is_rare_region(op, i);
    emit_continue_in(l->e, branches[i]);
    bool is_empty = !exists(first_block(op_region(op, i)));
    emit_jump(l->e, exit,
              is_empty ? (Values){0} : lower_region_in(l, branches[i], op_region(op, i)));
  }
  l->e->is_rare = was_rare;
}

// TUNING: ptxas writes out a loop of 16 trips in full. With wgmma in them, 19 library kernels then
// took it 8 times as long, and ran no faster.
enum { MOST_WGMMA_TRIPS_TO_UNROLL = 8 };

static bool is_group_dot(Op op) { return op_kind(op) == OP_TTNG_WARP_GROUP_DOT; }

static Attr annotation_of(Arena *arena, Op loop) {
  Attr given = op_attr(loop, "llvm.loop_annotation");
  if (exists(given) && !strncmp(attr_to_string(arena, given), ANNOTATION, strlen(ANNOTATION)))
    return given;
  uint64_t trips = 0;
  bool stays_rolled = op_kind(loop) == OP_SCF_FOR && constant_trip_count(loop, &trips) &&
                      trips > MOST_WGMMA_TRIPS_TO_UNROLL && any_op_under(arena, loop, is_group_dot);
  return stays_rolled
             ? attr_parse(op_context(loop), "#llvm.loop_annotation<unroll = <disable = true>>")
             : NO_ATTR;
}

// LLVM reads a loop's options, such as that nothing is to be hoisted, from the branch just emitted.
static void annotate_back_edge(Lowering *l, Op loop) {
  Attr annotation = annotation_of(l->arena, loop);
  if (exists(annotation)) op_set_attr(last_op(l->e->b.block), "loop_annotation", annotation);
}

static void lower_while(Lowering *l, Op op, Block exit) {
  Block before = block_for_region(l, scf_while_before(op));
  Block after = block_for_region(l, scf_while_after(op));
  emit_jump(l->e, before, carried(l, scf_while_inits(l->arena, op)));
  Values condition = lower_region_in(l, before, scf_while_before(op));
  emit_branch(l->e, condition.at[0], after, values_from(condition, 1), exit,
              values_from(condition, 1));
  emit_jump(l->e, before, lower_region_in(l, after, scf_while_after(op)));
  annotate_back_edge(l, op);
}

// A loop's test is at its bottom, and cannot be `index + step < upper`: near the type's end that
// wraps, and the loop would never stop. ptxas unrolls a loop only if its trips are easy to count,
// so where a constant step makes that cheap they are counted down. Null if they are not.
static Value emit_trips(Emitter *e, Value lower, Value upper, Value step) {
  int64_t constant = 0;
  if (!emitted_int(step, &constant) || constant <= 1) return NO_VALUE;
  Value one = emit_int(e, type_of(step), 1);
  Value span = emit_sub(e, emit_sub(e, upper, lower), one);
  return emit_add(e, emit_binary(e, LLVM_UDIV, span, step), one);
}

// `upper - step`, saturating: the loop goes on after each index that is less.
static Value emit_last_start(Emitter *e, Value upper, Value step, Comparison less) {
  Type type = type_of(step);
  Value least = emit_int(e, type, less == IS_ULT ? 0 : (int64_t)~low_mask(number_bits(type) - 1));
  return emit_select(e, emit_icmp(e, less, upper, emit_add(e, least, step)), least,
                     emit_sub(e, upper, step));
}

static Values emit_initial_values(Lowering *l, Op loop) {
  Values initial = scf_for_init_args(l->arena, loop), flat = {0};
  FOR_EACH (value, initial) {
    Values words = is_zeroed_group_sum(*value) ? emit_own_zeros(l, type_of(*value))
                                               : carried(l, VALUES(*value));
    FOR_EACH (word, words) PUSH(l->arena, flat, *word);
  }
  return flat;
}

static void lower_for(Lowering *l, Op op, Block exit) {
  Emitter *e = l->e;
  Value lower = lowered_at(l, scf_for_lower_bound(op), 0);
  Value upper = lowered_at(l, scf_for_upper_bound(op), 0);
  Value step = lowered_at(l, scf_for_step(op), 0);
  Comparison less = scf_for_unsigned_cmp(op) ? IS_ULT : IS_SLT;
  Value limit = emit_last_start(e, upper, step, less), trips = emit_trips(e, lower, upper, step);

  Block body = block_for_region(l, scf_for_region(op));
  Values initial = emit_initial_values(l, op);
  Values first = values_concat(l->arena, VALUES(lower), initial);
  Value left = exists(trips) ? mlirBlockAddArgument(body, type_of(trips), e->b.loc) : NO_VALUE;
  if (exists(trips)) PUSH(l->arena, first, trips);
  emit_branch(e, emit_icmp(e, less, lower, upper), body, first, exit, initial);
  Values yielded = lower_region_in(l, body, scf_for_region(op));

  emit_scope_begin(e);
  Value index = block_argument(body, 0), next = emit_add(e, index, step);
  Values later = values_concat(l->arena, VALUES(next), yielded);
  if (exists(trips)) PUSH(l->arena, later, emit_sub(e, left, emit_int(e, type_of(left), 1)));
  Value again = exists(trips) ? emit_icmp(e, IS_SGT, LAST(later), emit_zero(e, type_of(left)))
                : emitted_is(step, 1) ? emit_icmp(e, less, next, upper)
                                      : emit_icmp(e, less, index, limit);
  emit_branch(e, again, body, later, exit, yielded);
  annotate_back_edge(l, op);
  emit_scope_end(e);
}

// A barrier that meets whichever one the other warp group comes to next.
static void emit_barrier_in_group(Emitter *e, int group) {
  Value own_group = emit_shift(e, emit_warp_id(e), -floor_log2(e->threads.warps / 2));
  Block join = emit_if(e, emit_icmp(e, IS_EQ, own_group, emit_i32(e, group)), (Values){0});
  emit_barrier(e);
  emit_end_if(e, join, (Values){0});
}

void lower_control_flow(Lowering *l, Op op) {
  if (is_staggered(op)) emit_barrier_in_group(l->e, 1);
  Values results = op_results(l->arena, op);
  Block exit = block_for(l, results);
  switch (op_kind(op)) {
  case OP_SCF_IF: lower_if(l, op, exit); break;
  case OP_SCF_WHILE: lower_while(l, op, exit); break;
  case OP_SCF_FOR: lower_for(l, op, exit); break;
  default: emit_jump(l->e, exit, lower_region(l, scf_execute_region_region(op), (Values){0}));
  }
  emit_continue_in(l->e, exit);
  set_carried(l, results, block_arguments(l->arena, exit));
  if (is_staggered(op)) emit_barrier_in_group(l->e, 0);
}
