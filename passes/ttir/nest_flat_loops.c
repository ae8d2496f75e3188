// Persistent matmuls are often written as one loop, with a counter for the step within a tile. The
// sum then has a user in every iteration, so each dot must be waited for at once. This pass gives
// the tiles their loop back:
//
//   for _ in range(n):                       for _ in range(n // (last + 1)):
//     k = 0 if k == last else k + 1            tile = next_tile(tile)
//     if k == 0: tile = next_tile(tile)   ->   for k in range(last + 1):
//     sum = dot(..., sum)                        sum = dot(..., sum)
//     if k == last: store(sum); sum = 0        store(sum); sum = 0
//
// The old loop stays behind a test, for an `n` that ends in the middle of a tile.
#include "dialects/hints.h"
#include "ir/rewrite.h"
#include "passes/compare.h"
#include "passes/list.h"
#include "passes/loops.h"
#include "passes/schedule/loop_slice.h"
#include "passes/ttir/frugal_path.h"

// A *choice* is an scf.if or a select that does nothing unless its condition holds.
typedef struct FlatLoop {
  Arena *arena;
  Op loop;
  Block body;
  Value step, last; // `k` once it has been advanced, and the value at which it wraps.
  Value is_first, is_last;
} FlatLoop;

// Recognizing

static bool is_int_constant(Value value, int64_t wanted) {
  int64_t found = 0;
  return match_int(value, &found) && found == wanted;
}

// What `value` is compared with, if the op tests it for equality.
static Value equalled_by(Op op, Value value) {
  bool tests = op_kind(op) == OP_ARITH_CMPI && arith_cmpi_predicate(op) == CMPI_EQ;
  return tests && same(op_operand(op, 0), value) ? op_operand(op, 1) : NO_VALUE;
}

static bool find_counter(FlatLoop *f, Carried k) {
  Op wrap = defined_by(k.next, OP_ARITH_SELECT);
  if (!exists(wrap) || !is_int_constant(k.initial, -1) ||
      !same(type_of(k.initial), type_of(scf_for_step(f->loop))))
    return false;
  Op advance = defined_by(arith_select_false_value(wrap), OP_ARITH_ADDI);
  f->step = k.next;
  f->last = equalled_by(defining_op(arith_select_condition(wrap)), k.argument);
  if (!exists(advance) || !same(op_operand(advance, 0), k.argument) ||
      !is_int_constant(op_operand(advance, 1), 1) ||
      !is_int_constant(arith_select_true_value(wrap), 0) || !exists(f->last) ||
      value_is_defined_inside(f->last, f->loop))
    return false;
  f->is_first = f->is_last = NO_VALUE;
  FOR_USES (use, f->step) {
    Value other = equalled_by(use_op(use), f->step);
    if (!exists(other) || !same(op_block(use_op(use)), f->body)) continue;
    if (same(other, f->last)) f->is_last = op_result(use_op(use), 0);
    else if (is_int_constant(other, 0)) f->is_first = op_result(use_op(use), 0);
  }
  return exists(f->is_first) && exists(f->is_last);
}

static bool is_choice_on(Op op, Value condition) {
  bool is_idle_otherwise =
      op_kind(op) == OP_ARITH_SELECT ||
      (op_kind(op) == OP_SCF_IF &&
       (!exists(op_body(op, 1)) || op_is_terminator(first_op(op_body(op, 1)))));
  return is_idle_otherwise && same(op_operand(op, 0), condition);
}

// What a result of a choice is where the condition fails.
static Value unchosen(Value result) {
  Op choice = defining_op(result);
  return op_kind(choice) == OP_ARITH_SELECT
             ? arith_select_false_value(choice)
             : op_operand(last_op(op_body(choice, 1)), value_index(result));
}

static bool only_decides_choices(const FlatLoop *f, Value condition) {
  FOR_USES (use, condition)
    if (!same(op_block(use_op(use)), f->body) || use_index(use) ||
        !is_choice_on(use_op(use), condition))
      return false;
  return true;
}

// The choices on `is_first` can run before their iteration if they follow no write and only replace
// carried values, whose old contents nothing else needs.
static bool starts_with_choices(const FlatLoop *f) {
  Map old = {.arena = f->arena};
  bool has_written = false;
  FOR_OPS (op, f->body) {
    has_written |= op_may_write_memory(op);
    if (!is_choice_on(op, f->is_first)) continue;
    if (has_written) return false;
    for (int i = 0; i < result_count(op); i++) {
      Value kept = unchosen(op_result(op, i));
      if (exists(defining_op(kept)) || !same(value_block(kept), f->body) || !value_index(kept) ||
          !set_add(&old, kept.ptr))
        return false;
    }
  }
  FOR_OPS (op, f->body) {
    Values inputs = inputs_of(f->arena, op);
    bool needs_old = false;
    FOR_EACH (input, inputs) needs_old |= set_has(&old, input->ptr);
    if (!needs_old || is_choice_on(op, f->is_first)) continue;
    if (op_is_terminator(op) || !op_has_no_effects(op)) return false;
    for (int i = 0; i < result_count(op); i++) set_add(&old, op_result(op, i).ptr);
  }
  return true;
}

// Those on `is_last` can run after theirs if no effect follows, and no op needs their results.
static bool ends_with_choices(const FlatLoop *f) {
  bool has_chosen = false;
  FOR_OPS (op, f->body) {
    if (!is_choice_on(op, f->is_last)) {
      if (has_chosen && !op_has_no_effects(op)) return false;
      continue;
    }
    has_chosen = true;
    for (int i = 0; i < result_count(op); i++)
      FOR_USES (use, op_result(op, i))
        if (!same(use_op(use), last_op(f->body))) return false;
  }
  return true;
}

static bool is_flat(FlatLoop *f) {
  if (!is_int_constant(scf_for_lower_bound(f->loop), 0) ||
      !is_int_constant(scf_for_step(f->loop), 1) || scf_for_unsigned_cmp(f->loop))
    return false;
  CarriedValues carried = loop_carried_values(f->arena, f->loop);
  FOR_EACH (k, carried)
    if (find_counter(f, *k))
      return loop_multiplies(f->arena, f->loop) && only_decides_choices(f, f->is_first) &&
             only_decides_choices(f, f->is_last) && starts_with_choices(f) && ends_with_choices(f);
  return false;
}

// Building

// Copies the op, after the arithmetic that leads to it from the `known` values, if that is all.
static bool redo(const FlatLoop *f, Builder *b, Op op, Map *known) {
  Values inputs = inputs_of(f->arena, op);
  FOR_EACH (input, inputs) {
    if (!same(value_block(*input), f->body) || map_get(known, input->ptr)) continue;
    Op source = defining_op(*input);
    if (!exists(source) || !op_has_no_effects(source) || !redo(f, b, source, known)) return false;
  }
  clone_op(b, op, known);
  return true;
}

static bool redo_choices(const FlatLoop *f, Builder *b, Value condition, Map *known) {
  map_value(known, condition, build_int(b, type_of(condition), true));
  FOR_OPS (op, f->body)
    if (is_choice_on(op, condition) && !redo(f, b, op, known)) return false;
  return true;
}

// The iteration `k` of a tile that starts at `start`, in which the loop carries `state`.
static Map iteration_of(const FlatLoop *f, Builder *b, Value start, Value k, Values state) {
  Map known = {.arena = f->arena};
  map_values(&known, block_arguments(f->arena, f->body),
             values_concat(f->arena, VALUES(build_arith_addi(b, start, k)), state));
  map_value(&known, f->step, k);
  return known;
}

static bool build_tile_start(const FlatLoop *f, Builder *b, Value start, Values *state) {
  Map known = iteration_of(f, b, start, scf_for_lower_bound(f->loop), *state);
  if (!redo_choices(f, b, f->is_first, &known)) return false;
  FOR_USES (use, f->is_first)
    for (int i = 0; i < result_count(use_op(use)); i++) {
      Value result = op_result(use_op(use), i);
      map_value(&known, unchosen(result), mapped(&known, result));
    }
  *state = mapped_values(&known, values_from(block_arguments(f->arena, f->body), 1));
  return true;
}

static Values build_steps(const FlatLoop *f, Builder *b, Value start, Value count, Values state) {
  Builder inside = build_counting_loop(b, f->loop, count, state);
  Values arguments = block_arguments(f->arena, inside.block);
  Map known = iteration_of(f, &inside, start, arguments.at[0], values_from(arguments, 1));
  Value never = build_int(&inside, type_of(f->is_first), false);
  map_values(&known, VALUES(f->is_first, f->is_last), VALUES(never, never));
  FOR_OPS (op, f->body)
    if (!result_count(op) || !map_get(&known, op_result(op, 0).ptr)) clone_op(&inside, op, &known);
  return op_results(f->arena, block_parent(inside.block));
}

// Of the last iteration, only what it carries on is known.
static bool build_tile_end(const FlatLoop *f, Builder *b, Values state) {
  Values next = op_operands(f->arena, last_op(f->body));
  Map known = {.arena = f->arena};
  for (int i = 0; i < next.count; i++) {
    bool is_chosen = is_choice_on(defining_op(next.at[i]), f->is_last);
    Value carried = is_chosen ? unchosen(next.at[i]) : next.at[i];
    if (same(value_block(carried), f->body)) map_value(&known, carried, state.at[i]);
  }
  if (!redo_choices(f, b, f->is_last, &known)) return false;
  build_scf_yield(b, mapped_values(&known, next));
  return true;
}

static void nest(const PassRun *run, const FlatLoop *f) {
  Builder b = builder_before(f->arena, f->loop);
  Value zero = scf_for_lower_bound(f->loop), one = scf_for_step(f->loop);
  Value total = scf_for_upper_bound(f->loop), period = build_arith_addi(&b, f->last, one);
  Value steps = build_arith_maxsi(&b, period, one);
  Builder inside = build_counting_loop(&b, f->loop, build_arith_divsi(&b, total, steps),
                                       scf_for_init_args(f->arena, f->loop));
  Op tiles = block_parent(inside.block);
  Value start = build_arith_muli(&inside, block_argument(inside.block, 0), steps);
  Values state = values_from(block_arguments(f->arena, inside.block), 1);
  if (!build_tile_start(f, &inside, start, &state) ||
      !build_tile_end(f, &inside, build_steps(f, &inside, start, steps, state)) ||
      !pass_allows_rewrite(run, f->loop)) {
    erase_op(tiles);
    return;
  }
  if (run->remarks)
    report(b.loc, SEVERITY_REMARK, "this loop runs as a loop over tiles around one over K");
  op_set_attr(tiles, STAGES_ATTRIBUTE, NO_ATTR);
  op_set_attr(tiles, FLATTEN_ATTRIBUTE, attr_unit(b.context));

  Value wraps = build_compare(&b, CMPI_SGT, period, zero);
  Value ends_with_tile = build_compare(&b, CMPI_EQ, build_arith_remsi(&b, total, steps), zero);
  Builder likely = build_fast_path_before(f->arena, f->loop, op_results(f->arena, f->loop),
                                          build_arith_andi(&b, wraps, ends_with_tile));
  move_before(tiles, build_scf_yield(&likely, op_results(f->arena, tiles)));
}

static bool try_nesting(const PassRun *run, Op op) {
  FlatLoop f = {run->arena, op, op_body(op, 0)};
  if (op_kind(op) != OP_SCF_FOR || !is_flat(&f)) return false;
  nest(run, &f);
  return true;
}

static bool nest_flat_loops(PassRun *run) {
  rewrite_inside_out(run, try_nesting);
  return true;
}

const Pass nest_flat_loops_pass = {
    .flag = "nest-flat-loops",
    .summary = "Make two loops of a persistent matmul that is written as one",
    .description =
        "Takes an `scf.for` with a dot, whose carried counter starts at -1 and wraps to 0. What it "
        "does only at the counter's first value goes before an inner loop, and what it does only "
        "at the last goes after it. The old loop stays for a trip count that is no multiple of the "
        "counter's period.",
    .uses = USES_REMARKS,
    .run = nest_flat_loops,
};
