// Atomics. Each run is one atom where the target has the operation on that type, and otherwise a
// compare-and-swap loop on the word that holds it. ptxas makes a red of an atom that nothing reads.
//
// The elements of one op are unordered, so an op with several runs in a thread is ordered by one
// fence before them and one after. Pascal has no other way. A release also covers what the
// program's other threads wrote, so it starts with a barrier.
#include "codegen/emit/ptx.h"
#include "codegen/lower/casts.h"
#include "codegen/lower/elementwise.h"
#include "codegen/lower/global_access.h"
#include "dialects/hints.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

typedef struct Atomic {
  Lowering *l;
  Op op;
  bool is_swap; // tt.atomic_cas; otherwise `operation` holds.
  AtomicRmw operation;
  MemSemantic semantic;
  MemScope scope;
  Value pointers, values, mask;
  Scalar scalar;
  Type element;
  int bits;
  Runs runs;
  bool is_one_way;        // An atomic load or store, which one ld or st does at any width.
  bool is_fenced;         // The instructions themselves are relaxed.
  const char *qualifiers; // ".global.gpu.relaxed"
} Atomic;

static bool has_memory_model(const Atomic *a) {
  return target_has(a->l->target, FEATURE_MEMORY_MODEL);
}

static bool acquires(const Atomic *a) {
  return a->semantic == MEM_SEMANTIC_ACQUIRE || a->semantic == MEM_SEMANTIC_ACQ_REL;
}

static bool releases(const Atomic *a) {
  return a->semantic == MEM_SEMANTIC_RELEASE || a->semantic == MEM_SEMANTIC_ACQ_REL;
}

static bool is_float_add(const Atomic *a) { return !a->is_swap && a->operation == ATOMIC_RMW_FADD; }

// Ordering

// A program's scope is that of all its blocks.
static const char *scope_name(const Atomic *a) {
  if (a->scope == MEM_SCOPE_CTA) return a->l->e->cluster_blocks > 1 ? "cluster" : "cta";
  return a->scope == MEM_SCOPE_SYS ? "sys" : "gpu";
}

// PTX takes these in any order. Triton's, which differs for a swap, is what its users search for.
static const char *qualifiers(const Atomic *a) {
  static const char *const semantics[] = {[MEM_SEMANTIC_RELAXED] = ".relaxed",
                                          [MEM_SEMANTIC_ACQUIRE] = ".acquire",
                                          [MEM_SEMANTIC_RELEASE] = ".release",
                                          [MEM_SEMANTIC_ACQ_REL] = ".acq_rel"};
  const char *semantic = semantics[a->is_fenced ? MEM_SEMANTIC_RELAXED : a->semantic];
  if (!has_memory_model(a)) semantic = "";
  return a->is_swap ? arena_format(a->l->arena, ".global%s.%s", semantic, scope_name(a))
                    : arena_format(a->l->arena, ".global.%s%s", scope_name(a), semantic);
}

static void emit_fence(const Atomic *a, Value predicate) {
  bool is_scoped = has_memory_model(a);
  const char *scope = !is_scoped && a->scope == MEM_SCOPE_GPU ? "gl" : scope_name(a);
  emit_ptx_if(a->l->e, predicate, is_scoped ? PTX_FENCE : PTX_MEMBAR, ptx_text(scope));
}

// The hardware's own

// The most elements that one instruction takes; 0 if there is none for even one.
static int native_length(const Atomic *a) {
  if (is_float_add(a) && target_has(a->l->target, FEATURE_VECTOR_ATOMICS) &&
      (a->bits == 16 || a->bits == 32))
    return MAX_VECTOR_BYTES * 8 / a->bits;
  if (a->bits >= 32 || a->is_one_way) return 1;
  if (a->bits != 16 || !has_memory_model(a)) return 0;
  return a->is_swap ? 1 : is_float_add(a) && a->scalar == SCALAR_F16 ? 2 : 0;
}

// As in ".add.noftz.v2.f16x2", for `count` registers of `bits` each.
static const char *operation_text(const Atomic *a, int count, int bits) {
  static const char *const names[] = {
      [ATOMIC_RMW_AND] = "and.b",  [ATOMIC_RMW_OR] = "or.b",    [ATOMIC_RMW_XOR] = "xor.b",
      [ATOMIC_RMW_ADD] = "add.u",  [ATOMIC_RMW_MAX] = "max.s",  [ATOMIC_RMW_MIN] = "min.s",
      [ATOMIC_RMW_UMAX] = "max.u", [ATOMIC_RMW_UMIN] = "min.u", [ATOMIC_RMW_EXCH] = "exch.b"};
  Arena *arena = a->l->arena;
  if (!is_float_add(a))
    return arena_format(arena, ".%s%d", a->is_swap ? "cas.b" : names[a->operation], bits);
  return arena_format(arena, ".add%s%s.%s%s", a->bits == 16 ? ".noftz" : "",
                      count > 1 ? arena_format(arena, ".v%d", count) : "", scalar_name(a->scalar),
                      bits > a->bits ? "x2" : "");
}

static Values zeros(Emitter *e, Type type, int count) {
  Values values = values_new(e->b.arena, count);
  FOR_EACH (value, values) *value = emit_zero(e, type);
  return values;
}

static Values emit_native(const Atomic *a, int first, Value predicate) {
  Lowering *l = a->l;
  Emitter *e = l->e;
  Type word = int_type(e->b.context, MIN(a->bits * a->runs.length, MAX(a->bits, 32)));
  Values words = emit_repack(e, run_values(l, &a->runs, a->values, first), word);

  Value expected =
      a->is_swap ? emit_bitcast(e, lowered_at(l, tt_atomic_cas_cmp(a->op), first), word) : NO_VALUE;
  Values old =
      emit_ptx_if(e, predicate, PTX_ATOM, ptx_text(a->qualifiers),
                  ptx_text(operation_text(a, words.count, number_bits(word))),
                  ptx_outs(zeros(e, word, words.count)), ptx_in(lowered_at(l, a->pointers, first)),
                  ptx_in(expected), ptx_ins(words));
  return emit_unpack(e, old, a->element, a->runs.length);
}

// Loads and stores

static bool is_zero_in_any_layout(Value value) {
  for (Op op; exists(op = defining_op(value)) && op_kind(op) == OP_TTG_CONVERT_LAYOUT;)
    value = op_operand(op, 0);
  return is_zero_constant(value);
}

// Adding zero is how a kernel polls a flag. As atoms, the polls of all programs would queue up, and
// hold up the write that they wait for.
static bool only_reads(const Atomic *a) {
  return (a->operation == ATOMIC_RMW_ADD || a->operation == ATOMIC_RMW_OR) && !releases(a) &&
         is_zero_in_any_layout(a->values);
}

static bool only_writes(const Atomic *a) {
  return a->operation == ATOMIC_RMW_EXCH && exists(op_attr(a->op, ONE_WAY_ATTRIBUTE)) &&
         !acquires(a) && !op_is_used(a->op);
}

static Values emit_one_way(const Atomic *a, int first, Value predicate) {
  Emitter *e = a->l->e;
  const char *form = arena_format(
      e->b.arena, "%s.b%d", has_memory_model(a) ? a->qualifiers : ".volatile.global", a->bits);
  // There are no registers of 8 bits.
  Type bits = int_type(e->b.context, a->bits), word = int_type(e->b.context, MAX(a->bits, 16));
  Value address = lowered_at(a->l, a->pointers, first), value = lowered_at(a->l, a->values, first);
  Values words = values_new(e->b.arena, 1);
  words.at[0] = emit_resize(e, emit_bitcast(e, value, bits), word, false);
  if (only_reads(a))
    words = emit_ptx_if(e, predicate, PTX_LD_ORDERED, ptx_text(form), ptx_outs(words),
                        ptx_in(address), PTX_NONE);
  else emit_ptx_if(e, predicate, PTX_ST, ptx_text(form), ptx_in(address), ptx_ins(words), PTX_NONE);
  return emit_unpack(e, VALUES(emit_resize(e, words.at[0], bits, false)), a->element, 1);
}

// Compare-and-swap loops

static Value updated_element(const Atomic *a, Value old, int reg) {
  Emitter *e = a->l->e;
  Value value = lowered_at(a->l, a->values, reg);
  if (a->is_swap) {
    Type bits = int_type(e->b.context, a->bits);
    Value expected = emit_bitcast(e, lowered_at(a->l, tt_atomic_cas_cmp(a->op), reg), bits);
    return emit_select(e, emit_icmp(e, IS_EQ, emit_bitcast(e, old, bits), expected), value, old);
  }
  switch (a->operation) {
  case ATOMIC_RMW_AND: return emit_and(e, old, value);
  case ATOMIC_RMW_OR: return emit_or(e, old, value);
  case ATOMIC_RMW_XOR: return emit_xor(e, old, value);
  case ATOMIC_RMW_ADD: return emit_add(e, old, value);
  case ATOMIC_RMW_FADD: return emit_float_add(e, a->scalar, old, value);
  case ATOMIC_RMW_MAX: return emit_binary(e, LLVM_SMAX, old, value);
  case ATOMIC_RMW_MIN: return emit_binary(e, LLVM_SMIN, old, value);
  case ATOMIC_RMW_UMAX: return emit_binary(e, LLVM_UMAX, old, value);
  case ATOMIC_RMW_UMIN: return emit_binary(e, LLVM_UMIN, old, value);
  default: return value;
  }
}

// Where a run lies in the smallest word that the target can swap.
typedef struct Field {
  Type word, run; // Integers.
  Value address;  // Of the word.
  Value shift;    // In bits.
} Field;

static Field locate_field(const Atomic *a, int first) {
  Emitter *e = a->l->e;
  int run_bits = a->bits * a->runs.length;
  int word_bits = MAX(run_bits, has_memory_model(a) ? 16 : 32);
  Value address = emit_bitcast(e, lowered_at(a->l, a->pointers, first), e->i64);
  Value skipped = emit_mask(e, address, (word_bits - run_bits) / 8);
  Type word = int_type(e->b.context, word_bits);
  return (Field){word, int_type(e->b.context, run_bits), emit_xor(e, address, skipped),
                 emit_shift(e, emit_resize(e, skipped, word, false), 3)};
}

static Values read_field(const Atomic *a, const Field *field, Value word) {
  Emitter *e = a->l->e;
  Value run = emit_resize(e, emit_binary(e, LLVM_LSHR, word, field->shift), field->run, false);
  return emit_unpack(e, VALUES(run), a->element, a->runs.length);
}

static Value updated_word(const Atomic *a, const Field *field, Value word, int first) {
  Emitter *e = a->l->e;
  Values old = read_field(a, field, word);
  Values new = values_new(a->l->arena, old.count);
  for (int i = 0; i < old.count; i++)
    new.at[i] = updated_element(a, old.at[i], run_register(&a->runs, first, i));
  Value change =
      emit_xor(e, emit_repack(e, old, field->run).at[0], emit_repack(e, new, field->run).at[0]);
  change = emit_binary(e, LLVM_SHL, emit_resize(e, change, field->word, false), field->shift);
  return emit_xor(e, word, change);
}

static Value load_word(Emitter *e, const Field *field) {
  const char *form = arena_format(e->b.arena, ".volatile.global.b%d", number_bits(field->word));
  return emit_ptx(e, PTX_LD_ORDERED, ptx_text(form), ptx_out(e, field->word),
                  ptx_in(field->address), PTX_NONE)
      .at[0];
}

static Value swap_word(const Atomic *a, const Field *field, Value expected, Value word) {
  Emitter *e = a->l->e;
  const char *operation = arena_format(e->b.arena, ".cas.b%d", number_bits(field->word));
  return emit_ptx(e, PTX_ATOM, ptx_text(a->qualifiers), ptx_text(operation),
                  ptx_out(e, field->word), ptx_in(field->address), ptx_in(expected), ptx_in(word))
      .at[0];
}

static Values emit_swap_loop(const Atomic *a, int first, Value predicate) {
  Emitter *e = a->l->e;
  Field field = locate_field(a, first);
  Block join = emit_if(e, predicate, zeros(e, field.word, 1));
  Block retry = emit_block(e, TYPES(field.word));
  Block done = emit_block(e, (Types){0});
  // A word wider than the run may overhang the buffer, so only the swap itself may touch it.
  bool fills_word = number_bits(field.word) == number_bits(field.run);
  Value guess = fills_word ? load_word(e, &field) : emit_zero(e, field.word);
  emit_jump(e, retry, VALUES(guess));

  emit_continue_in(e, retry);
  Value assumed = block_argument(retry, 0);
  Value found = swap_word(a, &field, assumed, updated_word(a, &field, assumed, first));
  emit_branch(e, emit_icmp(e, IS_EQ, found, assumed), done, (Values){0}, retry, VALUES(found));

  emit_continue_in(e, done);
  return read_field(a, &field, emit_end_if(e, join, VALUES(found)).at[0]);
}

// The op

static Atomic describe(Lowering *l, Op op) {
  Atomic a = {l, op, .is_swap = op_kind(op) == OP_TT_ATOMIC_CAS};
  if (a.is_swap) {
    a.semantic = tt_atomic_cas_sem(op);
    a.scope = tt_atomic_cas_scope(op);
    a.pointers = tt_atomic_cas_ptr(op);
    a.values = tt_atomic_cas_val(op);
  } else {
    a.operation = tt_atomic_rmw_atomic_rmw_op(op);
    a.semantic = tt_atomic_rmw_sem(op);
    a.scope = tt_atomic_rmw_scope(op);
    a.pointers = tt_atomic_rmw_ptr(op);
    a.values = tt_atomic_rmw_val(op);
    a.mask = tt_atomic_rmw_mask(op);
  }
  a.scalar = scalar_of(type_of(a.values));
  a.element = lowered_type(l, type_of(a.values));
  a.bits = packed_bits(a.element);
  a.is_one_way = !a.is_swap && (only_reads(&a) || only_writes(&a));
  int native = native_length(&a);
  a.runs = plan_runs(l, op, a.pointers, native ? native : 32 / a.bits);
  a.is_fenced =
      !has_memory_model(&a) || !native || layout_register_count(a.runs.layout) > a.runs.length;
  a.qualifiers = qualifiers(&a);
  return a;
}

void lower_atomic(Lowering *l, Op op) {
  Atomic a = describe(l, op);
  Value is_writer = emit_is_writer(l, op, a.runs.layout);
  bool have_met = op_kind(op_previous(op)) == OP_GPU_BARRIER;
  if (releases(&a) && runs_once_per_program(op) && !have_met) emit_barrier(l->e);
  if (releases(&a) && a.is_fenced) emit_fence(&a, is_writer);

  Values old = values_new(l->arena, layout_register_count(a.runs.layout));
  for (int first = 0; first < old.count; first++) {
    if (first & a.runs.inner_registers) continue;
    Value predicate = emit_and(l->e, is_writer, mask_at(l, a.mask, first));
    Values run = (a.is_one_way        ? emit_one_way
                  : native_length(&a) ? emit_native
                                      : emit_swap_loop)(&a, first, predicate);
    for (int i = 0; i < run.count; i++) old.at[run_register(&a.runs, first, i)] = run.at[i];
  }

  if (acquires(&a) && a.is_fenced) emit_fence(&a, is_writer);
  if (op_is_used(op) && runs_once_per_program(op))
    old = broadcast_from_owners(l, op, a.runs.layout, old);
  set_lowered(l, op_result(op, 0), old);
}
