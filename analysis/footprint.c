#include "analysis/footprint.h"

#include "analysis/flow.h"
#include "analysis/user_code.h"
#include "dialects/hints.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "ir/bridge/core.h"
#include "utils/bits.h"

// How many of a mask's conjuncts are looked at, and how many footprints an op keeps apart.
enum { MAX_MASK_STEPS = 32, MAX_FOOTPRINTS = 64 };

GlobalMemory *global_memory_of(Arena *arena, Op module) {
  GlobalMemory *memory = NEW(arena, GlobalMemory, 1);
  *memory = (GlobalMemory){arena,
                           module,
                           analyze_roots(arena, module),
                           symbolic_new(arena),
                           may_tell_threads_apart(arena, module),
                           .footprints.arena = arena,
                           .writes_of_loop.arena = arena,
                           .stores_over_copies.arena = arena,
                           .functions = functions_by_name(arena, module)};
  return memory;
}

// Masks

static bool is_scalar(const GlobalMemory *memory, Monomial m) {
  for (int i = 0; i < monomial_degree(m); i++)
    if (symbolic_unknown(memory->symbolic, m.of[i]).kind != SCALAR) return false;
  return true;
}

// The mask says that `slack` is positive. That bounds a row if slack = n - column, for a column
// that counts up from 0 as the address does.
static void bound_row(const GlobalMemory *memory, Footprint *f, Polynomial slack) {
  Arena *arena = memory->arena;
  Polynomial column = {0}, row_bytes = {0};
  bool has_unit_step = false;
  FOR_EACH (term, slack.terms) {
    Polynomial part = polynomial_term(arena, term->coefficient * f->bytes, term->monomial);
    if (is_scalar(memory, term->monomial)) {
      row_bytes = polynomial_add(arena, row_bytes, 1, part);
      continue;
    }
    if (monomial_degree(term->monomial) > 1 || term->coefficient > 0 ||
        symbolic_unknown(memory->symbolic, term->monomial.of[0]).kind == ELEMENT ||
        polynomial_coefficient(f->address, term->monomial) != -term->coefficient * f->bytes)
      return;
    has_unit_step |= term->coefficient == -1;
    column = polynomial_add(arena, column, -1, part);
  }
  if (!has_unit_step || row_bytes.is_too_large) return;
  f->column = column;
  f->row_bytes = row_bytes;
}

// The sides of `index < bound` are known only modulo 2^32. An index that is part of the address is
// taken not to wrap, since the address would leave its array.
static bool compares_as_numbers(GlobalMemory *memory, const Footprint *f, Polynomial index,
                                Value bound) {
  FOR_EACH (term, index.terms)
    if (monomial_degree(term->monomial) && is_scalar(memory, term->monomial) &&
        polynomial_coefficient(f->address, term->monomial) != term->coefficient * f->bytes)
      return false;
  return symbolic_is_exact(memory->symbolic, bound);
}

// `reshaped` holds the broadcasts between the access and this part of its mask, outermost first.
static void read_mask(GlobalMemory *memory, Footprint *f, Value mask, Ops reshaped, int *steps) {
  Op op = defining_op(mask);
  if (--*steps < 0) return;
  switch (op_kind(op)) {
  case OP_ARITH_ANDI:
    read_mask(memory, f, op_operand(op, 0), reshaped, steps);
    read_mask(memory, f, op_operand(op, 1), reshaped, steps);
    break;
  case OP_TT_BROADCAST: PUSH(memory->arena, reshaped, op); __attribute__((fallthrough));
  case OP_TT_EXPAND_DIMS:
  case OP_TTG_CONVERT_LAYOUT: read_mask(memory, f, op_operand(op, 0), reshaped, steps); break;
  case OP_ARITH_CMPI: {
    CmpIPredicate predicate = arith_cmpi_predicate(op);
    if (predicate != CMPI_SLT && predicate != CMPI_SGT) break;
    Polynomial low = symbolic_value(memory->symbolic, op_operand(op, predicate == CMPI_SGT));
    Polynomial high = symbolic_value(memory->symbolic, op_operand(op, predicate == CMPI_SLT));
    Polynomial slack = polynomial_add(memory->arena, high, -1, low);
    while (reshaped.count) slack = symbolic_rearranged(memory->symbolic, slack, POP(reshaped));
    if (!slack.is_too_large) PUSH(memory->arena, f->slacks, slack);
    if (compares_as_numbers(memory, f, low, op_operand(op, predicate == CMPI_SLT)))
      bound_row(memory, f, slack);
    break;
  }
  default: break;
  }
}

// Copies

uint32_t copy_bits(const Footprint *f) {
  uint32_t bits = 0;
  for (int bit = floor_log2(WARP_SIZE); bit < f->threads.count; bit++)
    bits |= (uint32_t)!f->threads.at[bit] << bit;
  return bits;
}

// A bulk load may serve any block of its cluster.
bool has_copies_in_blocks(const Footprint *f) {
  int ranks = floor_log2((uint64_t)module_num_ctas(f->op));
  return ranks && (!f->threads.count || copy_bits(f) >> (f->threads.count - ranks));
}

bool is_repeated_load(Op op) { return exists(op_attr(op, REPEATED_ATTRIBUTE)); }

bool loads_copies(const Footprint *f) {
  if (footprint_writes(f) || !exists(f->op) || f->hides_copies) return f->hides_copies;
  return has_copies_in_blocks(f) ||
         (op_kind(f->op) == OP_TT_LOAD && (copy_bits(f) || is_repeated_load(f->op)));
}

// Ops

static Footprint of_access(GlobalMemory *memory, Op op, Effect access) {
  Footprint f = {op, access, roots_of(memory->roots, access.on)};
  Type pointers = type_of(access.on);
  f.has_address = type_holds_pointers(pointers) && !access.by_leader;
  if (!f.has_address) return f;
  f.address = symbolic_value(memory->symbolic, access.on);
  f.bytes = (int)ceil_div(element_bits(pointee_type(pointers)), 8);
  f.period = symbolic_period(memory->symbolic, access.on);
  if (module_num_warps(op) && (!is_tensor(pointers) || exists(encoding_of(pointers)))) {
    Layout layout = thread_layout(pointers, module_team(op));
    f.threads = layout_threads(&layout);
  }
  if (exists(access.mask)) read_mask(memory, &f, access.mask, (Ops){0}, &(int){MAX_MASK_STEPS});
  return f;
}

static Footprint any_write(Op op, Roots roots) { return (Footprint){op, {WRITES}, roots}; }

static void add_nested(GlobalMemory *memory, Footprints *all, Op op, Op holder) {
  Footprints inner = footprints_of(memory, holder);
  FOR_EACH (f, inner)
    PUSH(memory->arena, *all, (Footprint){op, f->effect, f->roots, loads_copies(f)});
}

Op callee_of(const GlobalMemory *memory, Op call) {
  return (Op){map_get(&memory->functions, tt_call_callee(call))};
}

// Impure user code is taken to write through each address that it is given.
static Footprints find_footprints(GlobalMemory *memory, Op op) {
  Footprints all = {0};
  Effect access = op_access(op, IN_GLOBAL_MEMORY);
  if (access.action) PUSH(memory->arena, all, of_access(memory, op, access));
  if (op_kind(op) == OP_TT_CALL) add_nested(memory, &all, op, callee_of(memory, op));
  else if (op_does(op, IS_OPAQUE))
    for (int i = 0; i < operand_count(op); i++) {
      Roots roots = roots_of(memory->roots, op_operand(op, i));
      if (has_roots(roots)) PUSH(memory->arena, all, any_write(op, roots));
    }
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i))
      FOR_OPS (inner, block) add_nested(memory, &all, op, inner);
  return all;
}

Footprints footprints_of(GlobalMemory *memory, Op op) {
  Footprints *kept = map_get(&memory->footprints, op.ptr);
  if (kept) return *kept;
  if (!region_count(op) && op_has_no_effects(op)) return (Footprints){0};
  // This stands if there are too many, and for a function that is met again inside itself.
  map_put(&memory->footprints, op.ptr, kept = NEW(memory->arena, Footprints, 1));
  PUSH(memory->arena, *kept, any_write(op, (Roots){.is_unknown = true}));
  Footprints found = find_footprints(memory, op);
  if (found.count <= MAX_FOOTPRINTS) *kept = found;
  return *kept;
}
