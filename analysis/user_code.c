#include "analysis/user_code.h"

#include "analysis/flow.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "utils/bits.h"
#include "utils/map.h"

#include <ctype.h>
#include <string.h>

// Packs

int pack_size(Op op) {
  switch (op_kind(op)) {
  case OP_TT_ELEMENTWISE_INLINE_ASM: return tt_elementwise_inline_asm_packed_element(op);
  case OP_TT_MAP_ELEMENTWISE: return tt_map_elementwise_pack(op);
  default: return 1;
  }
}

// A bit of the pack that lies in threads trades places with a register bit from outside the pack.
// Where none is left, those threads get copies.
Layout layout_with_packs(Layout layout, int pack) {
  uint32_t inside = (uint32_t)pack - 1;
  for (Axis axis = AXIS_LANE; axis < AXIS_COUNT; axis++)
    FOR_EACH (basis, layout.axis[axis]) {
      if (!(*basis & inside)) continue;
      uint32_t spare = bases_mask(&layout.registers) & ~inside, traded = spare & -spare;
      if (traded) layout.registers.at[bases_find(&layout.registers, traded)] = *basis;
      else bases_push(&layout.registers, *basis);
      *basis = traded;
    }
  return layout;
}

// Effects

bool is_libdevice_symbol(const char *symbol) { return !strncmp(symbol, "__nv_", strlen("__nv_")); }

// The first of the words, which end with a null, that starts a word of the text.
static const char *find_word(const char *text, const char *const *words) {
  for (; *words; words++)
    for (const char *found = text; (found = strstr(found, *words)); found++)
      if (found == text || !isalnum((unsigned char)found[-1])) return *words;
  return NULL;
}

static const char *own_number(const char *assembly) {
  static const char *const words[] = {"%tid", "%laneid", "%lanemask", "%warpid", "elect.", NULL};
  return find_word(assembly, words);
}

const char *thread_dependence(const char *assembly) {
  static const char *const words[] = {"shfl.", "vote.", "redux.", "match.", "activemask", NULL};
  return own_number(assembly) ? own_number(assembly) : find_word(assembly, words);
}

// The empty text for any other op.
static const char *assembly_of(Op op) {
  return op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM ? tt_elementwise_inline_asm_asm_string(op)
                                                     : "";
}

bool reads_own_number(Op op) { return own_number(assembly_of(op)); }

bool may_tell_threads_apart(Arena *arena, Op op) {
  return any_op_under(arena, op, reads_own_number);
}

static bool has_a_load(Op op) {
  static const char *const words[] = {"ld.", "ldu.", NULL};
  return find_word(assembly_of(op), words);
}

bool loads_by_assembly(Op op) {
  Arena arena = {0};
  bool loads = has_a_load(op) || any_op_under(&arena, op, has_a_load);
  arena_free(&arena);
  return loads;
}

static bool any_tells_threads_apart(Ops ops) {
  FOR_EACH (op, ops)
    if (thread_dependence(assembly_of(*op))) return true;
  return false;
}

static void add_once(Map *seen, Ops *ops, Op op) {
  if (exists(op) && set_add(seen, op.ptr)) PUSH(seen->arena, *ops, op);
}

// A parameter has no op behind it.
static void add_sources_of_operands(Map *seen, Ops *ops, Op op) {
  for (int i = 0; i < operand_count(op); i++) {
    Value value = op_operand(op, i);
    Op source = exists(defining_op(value)) ? defining_op(value) : block_parent(value_block(value));
    if (op_kind(source) != OP_TT_FUNC) add_once(seen, ops, source);
  }
}

// Most kernels are their module's only function, which spares a search for each op that asks.
static bool is_called(Arena *arena, Op function) {
  int functions = 0;
  FOR_OPS (op, op_block(function)) functions += op_kind(op) == OP_TT_FUNC;
  if (functions == 1) return false;
  Map called = called_functions(arena, op_root(function));
  return set_has(&called, tt_func_sym_name(function));
}

// The op, and all that may decide its operands or whether it runs. What cannot be followed, through
// calls and branches between blocks, is taken to be the whole module.
static Ops ops_that_decide(Arena *arena, Op op) {
  Map seen = {.arena = arena};
  Ops ops = {0};
  add_once(&seen, &ops, op);
  Op around = op_parent(op);
  for (; exists(around) && op_kind(around) != OP_TT_FUNC; around = op_parent(around))
    if (op_kind(around) == OP_SCF_WHILE) add_once(&seen, &ops, around);
    else add_sources_of_operands(&seen, &ops, around);
  bool is_followed =
      exists(around) && !is_called(arena, around) && !exists(next_block(op_body(around, 0)));
  for (int i = 0; is_followed && i < ops.count; i++) {
    is_followed = op_kind(ops.at[i]) != OP_TT_CALL;
    add_sources_of_operands(&seen, &ops, ops.at[i]);
    Ops nested = ops_under(arena, ops.at[i]);
    FOR_EACH (inner, nested) add_once(&seen, &ops, *inner);
  }
  return is_followed ? ops : ops_under(arena, op_root(op));
}

// After assembly that tells threads apart, copies need not be copies, nor branches uniform.
static bool follows_from_thread(Op op) {
  Arena arena = {0};
  bool follows = any_tells_threads_apart(ops_that_decide(&arena, op));
  arena_free(&arena);
  return follows;
}

// A second run of assembly can be seen only if it writes memory. Loads, fences and waits must be
// left to every thread, as each orders only its own accesses, and barriers must be reached by all.
static bool must_run_once(Op op) {
  static const char *const writes[] = {"st.",    "atom.",     "red.", "sust.",
                                       "sured.", "cp.reduce", "call", NULL};
  static const char *const meets_others[] = {"bar.", "barrier.", "sync", NULL};
  const char *text = assembly_of(op);
  return find_word(text, writes) && !find_word(text, meets_others) &&
         !tt_elementwise_inline_asm_pure(op) && runs_once_per_program(op) &&
         !follows_from_thread(op);
}

UserCodePlan plan_user_code(Op op) {
  Layout given = thread_layout(result_type(op, 0), module_team(op));
  Layout packed = layout_with_packs(given, pack_size(op));
  UserCodePlan plan = {transfer_between(&given, &packed), transfer_between(&packed, &given),
                       layout_copy_mask(&packed) && must_run_once(op)};
  plan.out.from_owners = plan.owners_only;
  if (plan.owners_only) plan.out.through_shared |= owners_transfer(&packed).through_shared;
  return plan;
}
