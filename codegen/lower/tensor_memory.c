// Buffers in tensor memory, and the threads' loads and stores. Each access is complete when its op
// ends, and stands between the two tcgen05 fences, so an ordinary barrier or mbarrier orders it
// with another thread's.
#include "codegen/lower/tensor_memory.h"

#include "analysis/scratch.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/tma.h"
#include "dialects/ttng/placement.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"

typedef struct KernelColumns {
  Value start;
  int64_t count;
  bool is_paired;
} KernelColumns;

const char *cta_group(const Lowering *l) {
  return l->columns && l->columns->is_paired ? ".cta_group::2" : ".cta_group::1";
}

bool works_in_pairs(Arena *arena, Op function) { return any_op_under(arena, function, is_paired); }

static bool allocates(Op op) { return op_kind(op) == OP_TTNG_TMEM_ALLOC; }

static void emit_fenced_barrier(Lowering *l) {
  emit(l->e, (Instruction){PTX_TCGEN05_FENCE_BEFORE});
  if (l->columns->is_paired) emit_barrier(l->e);
  else emit_block_barrier(l->e);
  emit(l->e, (Instruction){PTX_TCGEN05_FENCE_AFTER});
}

// The address comes through the start of shared memory, which nothing else uses yet. The workers
// take part, so that they have it too.
void begin_tensor_memory(Lowering *l, Op kernel) {
  Emitter *e = l->e;
  int64_t count = attr_int_or(op_attr(e->module, TENSOR_COLUMNS_ATTRIBUTE), 0);
  l->columns = NULL;
  if (!count || !any_op_under(l->arena, kernel, allocates)) return;
  l->columns = NEW(l->arena, KernelColumns, 1);
  *l->columns = (KernelColumns){NO_VALUE, count, works_in_pairs(l->arena, kernel)};
  Threads own = e->threads;
  e->threads.warps = e->plan.warps;
  if (l->columns->is_paired) emit_barrier(e);
  Value mailbox = allocated_view(e, kernel, 0, &(SharedLayout){0}).base;
  Block join = emit_if(e, emit_is_among(e, 0, 1), (Values){0});
  emit_ptx(e, PTX_TCGEN05_ALLOC, ptx_text(cta_group(l)), ptx_in(mailbox), ptx_number(count));
  emit_ptx(e, PTX_TCGEN05_RELINQUISH, ptx_text(cta_group(l)));
  emit_end_if(e, join, (Values){0});
  emit_fenced_barrier(l);
  Value start = emit_value(e, (Instruction){LLVM_LOAD, TYPES(e->i32), VALUES(mailbox)});
  // The shuffle tells ptxas that the whole warp has one address.
  l->columns->start = emit_shuffle(e, NVVM_SHUFFLE_INDEX, VALUES(start), emit_i32(e, 0)).at[0];
  emit_proxy_fence(e, false);
  emit_block_barrier(e);
  e->threads = own;
}

void end_tensor_memory(Lowering *l) {
  Emitter *e = l->e;
  if (!l->columns) return;
  emit_fenced_barrier(l);
  Block join = emit_if(e, emit_is_among(e, 0, 1), (Values){0});
  emit_ptx(e, PTX_TCGEN05_DEALLOC, ptx_text(cta_group(l)), ptx_in(l->columns->start),
           ptx_number(l->columns->count));
  emit_end_if(e, join, (Values){0});
}

Value emit_tmem_address(Lowering *l, Value memdesc, uint32_t place) {
  Value start = emit_add(l->e, l->columns->start, lowered_at(l, memdesc, 0));
  return emit_add(l->e, start, emit_i32(l->e, tmem_address(place)));
}

// Loads and stores

typedef struct Transfer {
  Lowering *l;
  const Layout *layout;
  TensorAccess access;
  Bases places;
  Value start; // Of this warp.
} Transfer;

// ptxas fails if one instruction's registers do not fit in a partition's budget.
static void fit_budget(const Emitter *e, Op op, TensorAccess *access) {
  enum { OTHER_REGISTERS = 16 };
  Op fork = enclosing_op(op, OP_TTG_WARP_SPECIALIZE);
  if (!exists(fork) || !e->plan.launch_registers) return;
  int spare = fork_registers(&e->plan, fork, e->threads.first_warp) - OTHER_REGISTERS;
  for (; access->repeats > 1 && 2 << access->words.count > spare; access->repeats /= 2)
    bases_push(&access->outer, access->words.at[--access->words.count]);
}

static Transfer begin_transfer(Lowering *l, Op op, Type tensor, Value memdesc) {
  Emitter *e = l->e;
  Transfer t = {l, lowered_layout(l, tensor), .places = tmem_placement(type_of(memdesc)).places};
  plan_tmem_access(tensor, type_of(memdesc), &t.access);
  fit_budget(e, op, &t.access);
  t.start = emit_add(e, emit_tmem_address(l, memdesc, 0),
                     emit_linear_map(e, &t.access.warps, emit_warp_id(e)));
  emit(e, (Instruction){PTX_TCGEN05_FENCE_AFTER});
  return t;
}

static int elements_in_instruction(const TensorAccess *access) {
  return 1 << (access->in_word.count + access->words.count);
}

// The register for one of an instruction's elements, counted from the low bits of its first word;
// -1 for padding.
static int register_at(const Transfer *t, uint32_t instruction, int position) {
  const TensorAccess *access = &t->access;
  for (int bit = 0; bit < access->in_word.count; bit++)
    if (position >> bit & 1 && !access->in_word.at[bit]) return -1;
  uint32_t word = (uint32_t)position >> access->in_word.count;
  return layout_register_of(t->layout, bases_apply(&access->outer, instruction) |
                                           bases_apply(&access->words, word) |
                                           bases_apply(&access->in_word, (uint32_t)position));
}

static PtxOperand form_of(const Transfer *t, const char *packing) {
  return ptx_text(arena_format(t->l->arena, "%s.x%d%s", t->access.shape, t->access.repeats,
                               t->access.packs ? packing : ""));
}

static PtxOperand offset_of(const Transfer *t, uint32_t instruction) {
  return ptx_number(
      tmem_address(bases_apply(&t->places, bases_apply(&t->access.outer, instruction))));
}

static PtxOperand half_offset_of(const Transfer *t) {
  return t->access.half_offset < 0 ? PTX_NONE : ptx_number(t->access.half_offset);
}

static void emit_completion(Emitter *e, const char *direction) {
  emit_ptx(e, PTX_TCGEN05_WAIT, ptx_text(direction));
  emit(e, (Instruction){PTX_TCGEN05_FENCE_BEFORE});
}

// The hardware holds back a use of a register until it is loaded, whatever the place of the wait.
static Values load(Lowering *l, Op op, Type tensor, Value memdesc) {
  Emitter *e = l->e;
  Transfer t = begin_transfer(l, op, tensor, memdesc);
  Values registers = values_new(l->arena, layout_register_count(t.layout));
  Values zeros = values_new(l->arena, 1 << t.access.words.count);
  FOR_EACH (zero, zeros) *zero = emit_i32(e, 0);
  for (uint32_t i = 0; i < 1U << t.access.outer.count; i++) {
    Values words =
        emit_ptx(e, PTX_TCGEN05_LD, form_of(&t, ".pack::16b"), ptx_braced(ptx_outs(zeros)),
                 ptx_in(t.start), offset_of(&t, i), half_offset_of(&t));
    Values elements = emit_repack(e, words, lowered_type(l, tensor));
    for (int position = 0; position < elements.count; position++) {
      int reg = register_at(&t, i, position);
      if (reg >= 0) registers.at[reg] = elements.at[position];
    }
  }
  emit_completion(e, "ld");
  return registers;
}

static void store(Lowering *l, Op op, Value tensor, Value memdesc) {
  Emitter *e = l->e;
  Transfer t = begin_transfer(l, op, type_of(tensor), memdesc);
  for (uint32_t i = 0; i < 1U << t.access.outer.count; i++) {
    Values elements = values_new(l->arena, elements_in_instruction(&t.access));
    for (int position = 0; position < elements.count; position++) {
      int reg = register_at(&t, i, position);
      elements.at[position] =
          reg < 0 ? emit_zero(e, lowered_type(l, type_of(tensor))) : lowered_at(l, tensor, reg);
    }
    emit_ptx(e, PTX_TCGEN05_ST, form_of(&t, ".unpack::16b"), ptx_in(t.start), offset_of(&t, i),
             half_offset_of(&t), ptx_braced(ptx_ins(emit_repack(e, elements, e->i32))));
  }
  emit_completion(e, "st");
}

static void lower_conditional_store(Lowering *l, Op op) {
  Block join = emit_if(l->e, lowered_at(l, ttng_tmem_store_pred(op), 0), (Values){0});
  store(l, op, ttng_tmem_store_src(op), ttng_tmem_store_dst(op));
  emit_end_if(l->e, join, (Values){0});
}

// Views

static Value emit_view(Lowering *l, Op op) {
  Emitter *e = l->e;
  Value source = lowered_at(l, op_operand(op, 0), 0);
  Type type = operand_type(op, 0);
  switch (op_kind(op)) {
  case OP_TTG_MEMDESC_INDEX:
    return emit_add(e, source,
                    emit_mul(e, lowered_at(l, ttg_memdesc_index_index(op), 0),
                             emit_i32(e, tmem_stage_columns(type))));
  case OP_TTNG_TMEM_SUBSLICE:
    return emit_add(e, source,
                    emit_i32(e, tmem_address(tmem_place(type, 0, ttng_tmem_subslice_n(op)))));
  default: return source;
  }
}

void lower_tensor_memory_op(Lowering *l, Op op) {
  Value result = op_result(op, 0);
  switch (op_kind(op)) {
  case OP_TTNG_TMEM_ALLOC:
    set_lowered(l, result,
                VALUES(emit_i32(l->e, attr_int_or(op_attr(op, COLUMN_OFFSET_ATTRIBUTE), 0))));
    if (operand_count(op)) store(l, op, ttng_tmem_alloc_src(op), result);
    break;
  case OP_TTNG_TMEM_LOAD:
    set_lowered(l, result, load(l, op, type_of(result), ttng_tmem_load_src(op)));
    break;
  case OP_TTNG_TMEM_STORE: lower_conditional_store(l, op); break;
  default: set_lowered(l, result, VALUES(emit_view(l, op)));
  }
}

// Legality

static bool check_transfer(Op op, Type tensor, Type memdesc) {
  TensorAccess access;
  return !exists(tensor) || plan_tmem_access(tensor, memdesc, &access) ||
         op_error(op, "needs a layout that a shape of tcgen05.ld and tcgen05.st gives: four warps "
                      "or more, each with the rows in its own quarter of the lanes");
}

// The view's type must lead to the same places, counted from its first column.
static bool check_subslice(Op op) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  Shape shape = memdesc_of(to).shape;
  int first = ttng_tmem_subslice_n(op);
  uint32_t start = tmem_place(from, 0, first);
  int64_t end = first + shape.size[1], length = memdesc_of(from).shape.size[1];
  bool agree = (end <= tmem_part(from).size[1] || shape.size[1] == length) &&
               start % TMEM_COLUMN_BYTES == 0 && start < WARP_SIZE * TMEM_LANE_STEP &&
               shape.size[1] * tmem_layout_of(to).stride * element_bits(to) >= TMEM_COLUMN_BITS;
  for (int64_t row = 1; row < shape.size[0]; row *= 2)
    agree &= tmem_place(from, row, 0) == tmem_place(to, row, 0);
  for (int64_t column = 0; agree && column < shape.size[1]; column++)
    agree = tmem_place(from, 0, first + column) == start + tmem_place(to, 0, column);
  return agree || op_error(op, "needs whole columns of one block, which lie as its result's "
                               "layout says");
}

bool check_tensor_memory_op(Op op) {
  Type first = operand_type(op, 0), result = result_type(op, 0);
  switch (op_kind(op)) {
  case OP_TTNG_TMEM_ALLOC: return check_transfer(op, first, result);
  case OP_TTNG_TMEM_LOAD: return check_transfer(op, result, first);
  case OP_TTNG_TMEM_STORE: return check_transfer(op, type_of(ttng_tmem_store_src(op)), first);
  case OP_TTNG_TMEM_SUBSLICE: return check_subslice(op);
  default: return true;
  }
}
