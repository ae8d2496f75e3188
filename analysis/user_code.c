#include "analysis/user_code.h"

#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "utils/bits.h"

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

bool differs_between_threads(const char *assembly) { return own_number(assembly); }

const char *thread_dependence(const char *assembly) {
  static const char *const words[] = {"shfl.", "vote.", "redux.", "match.", "activemask", NULL};
  return own_number(assembly) ? own_number(assembly) : find_word(assembly, words);
}

// The empty text for any other op.
static const char *assembly_of(Op op) {
  return op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM ? tt_elementwise_inline_asm_asm_string(op)
                                                     : "";
}

// Once assembly tells threads apart, copies need not be copies and branches need not be uniform.
static bool tells_threads_apart(Op module) {
  Arena arena = {0};
  Ops ops = ops_under(&arena, module);
  bool found = false;
  FOR_EACH (op, ops) found = found || thread_dependence(assembly_of(*op));
  arena_free(&arena);
  return found;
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
         !tells_threads_apart(op_root(op));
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
