// tcgen05's products, copies and commits. The region's leader (see tma.c) starts them all, since a
// commit covers only the work of its own thread. --await-products has made every product
// asynchronous, and every signal a commit of its own.
#include "codegen/lower/tensor_memory.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/tma.h"
#include "codegen/lower/wgmma.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/module.h"
#include "dialects/ttng/placement.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"
#include "utils/bits.h"

// In the descriptor of a matrix, and in that of a scaled product.
enum { VERSION_BIT = 46, B_SCALE_BYTE = 4, A_SCALE_BYTE = 29 };

typedef struct Issue {
  Block join;
  Value is_elected;
} Issue;

// The other warps skip the descriptors' arithmetic too. The first block of a pair works for both,
// once both have come here.
static Issue begin_issue(Lowering *l, Op op, Value condition) {
  Emitter *e = l->e;
  Value runs =
      e->threads.warps > 1 ? emit_is_among(e, e->threads.first_warp, 1) : emit_bool(e, true);
  if (exists(condition)) runs = emit_and(e, runs, lowered_at(l, condition, 0));
  if (is_paired(op)) {
    emit_barrier(e);
    runs = emit_and(e, runs, emit_bits_equal(e, emit_block_rank(e), 1, 0));
  }
  Issue issue = {emit_if(e, runs, (Values){0})};
  issue.is_elected = emit_is_elected(e);
  if (op_kind(op) != OP_TTNG_TC_GEN5_COMMIT) emit(e, (Instruction){PTX_TCGEN05_FENCE_AFTER});
  return issue;
}

static void end_issue(Lowering *l, Issue issue) { emit_end_if(l->e, issue.join, (Values){0}); }

// Matrices in shared memory

typedef struct Descriptor {
  const StoredMatrix *matrix;
  Value low; // Only this half differs from tile to tile.
  uint64_t high;
} Descriptor;

static Descriptor emit_first_descriptor(Lowering *l, Value memdesc, const StoredMatrix *matrix,
                                        Value skipped) {
  Emitter *e = l->e;
  SharedView view = shared_view(l, memdesc);
  Value start = emit_add(e, emit_add(e, emit_bitcast(e, view.base, e->i32), view.flipped), skipped);
  uint64_t fields = matrix_descriptor(&matrix->format) | 1ULL << VERSION_BIT;
  start = emit_mask(e, emit_shift(e, start, -MATRIX_UNIT_BITS), MATRIX_FIELD_MASK);
  return (Descriptor){matrix, emit_add(e, start, emit_i32(e, (int64_t)(fields & UINT32_MAX))),
                      fields & ~(uint64_t)UINT32_MAX};
}

static Value emit_descriptor(Emitter *e, const Descriptor *first, int64_t across, int64_t k) {
  uint32_t offset = bases_apply(&first->matrix->across, (uint32_t)across) ^
                    bases_apply(&first->matrix->k, (uint32_t)k);
  Value low = emit_add(e, first->low, emit_i32(e, offset >> MATRIX_UNIT_BITS));
  return emit_matrix_descriptor(e, low, (int32_t)(first->high >> 32));
}

// Products

typedef struct Multiplying {
  Lowering *l;
  Op op;
  TensorProduct plan;
  Descriptor factors[2];
  Issue issue;
} Multiplying;

// Where a block has more of a factor than its sums need, the offset of what they do. The low bits
// of its rank choose the rows of D, and the next ones the columns.
static Value emit_part_offset(const Multiplying *m, int index) {
  Type d = operand_type(m->op, PRODUCT_D);
  TmemLayout layout = tmem_layout_of(d);
  Bases offsets = {.count = index == PRODUCT_B ? floor_log2((uint64_t)layout.row_parts) : 0};
  int64_t whole = memdesc_of(d).shape.size[index];
  for (int64_t start = tmem_part(d).size[index]; start < whole; start *= 2)
    bases_push(&offsets, bases_apply(&m->plan.factors[index].across, (uint32_t)start));
  return emit_linear_map(m->l->e, &offsets, emit_block_rank(m->l->e));
}

static Value emit_address(const Multiplying *m, Value memdesc, int64_t row, int64_t column) {
  return emit_tmem_address(m->l, memdesc, tmem_place(type_of(memdesc), row, column));
}

static void emit_step(const Multiplying *m, int64_t row, int64_t column, int step) {
  Emitter *e = m->l->e;
  const TensorProduct *plan = &m->plan;
  bool a_is_shared = m->factors[PRODUCT_A].matrix;
  int k = step * plan->k_step, scale = step * plan->scale_step;
  Value a = a_is_shared ? emit_descriptor(e, &m->factors[PRODUCT_A], row, k)
                        : emit_address(m, op_operand(m->op, PRODUCT_A), row, k);
  Value b = emit_descriptor(e, &m->factors[PRODUCT_B], column, k);
  Value d = emit_address(m, op_operand(m->op, PRODUCT_D), row, column);
  uint32_t byte = (uint32_t)scale % TMEM_COLUMN_BYTES;
  Value descriptor = emit_i32(e, plan->descriptor | byte << A_SCALE_BYTE | byte << B_SCALE_BYTE);
  Value adds = step ? emit_bool(e, true) : lowered_at(m->l, product_use_d(m->op), 0);
  PtxOperand group = ptx_text(cta_group(m->l)), kind = ptx_text(plan->kind);
  PtxOperand open = ptx_text(a_is_shared ? "" : "["), close = ptx_text(a_is_shared ? "" : "]");
  if (!plan->scale_step) {
    emit_ptx_if(e, m->issue.is_elected, PTX_TCGEN05_MMA, group, kind, ptx_in(d), open, ptx_in(a),
                close, ptx_in(b), ptx_in(descriptor), ptx_in(adds));
    return;
  }
  Value a_scales = emit_address(m, scaled_operand(m->op, PRODUCT_A).scale, row, scale);
  Value b_scales = emit_address(m, scaled_operand(m->op, PRODUCT_B).scale, column, scale);
  emit_ptx_if(e, m->issue.is_elected, PTX_TCGEN05_MMA_SCALED, group, kind, ptx_in(d), open,
              ptx_in(a), close, ptx_in(b), ptx_in(descriptor), ptx_in(a_scales), ptx_in(b_scales),
              ptx_in(adds));
}

static void lower_product(Lowering *l, Op op) {
  Multiplying m = {l, op, .issue = begin_issue(l, op, product_pred(op))};
  plan_tensor_product(op, &m.plan);
  for (int i = PRODUCT_A; i <= PRODUCT_B; i++)
    if (!in_tensor_memory(operand_type(op, i)))
      m.factors[i] =
          emit_first_descriptor(l, op_operand(op, i), &m.plan.factors[i], emit_part_offset(&m, i));
  Shape part = tmem_part(operand_type(op, PRODUCT_D));
  for (int64_t row = 0; row < part.size[0]; row += m.plan.rows)
    for (int64_t column = 0; column < part.size[1]; column += m.plan.columns)
      for (int step = 0; step < m.plan.steps; step++) emit_step(&m, row, column, step);
  end_issue(l, m.issue);
}

static void lower_copy(Lowering *l, Op op) {
  Value source = ttng_tmem_copy_src(op), destination = ttng_tmem_copy_dst(op);
  TensorCopy plan;
  plan_tensor_copy(type_of(source), type_of(destination), &plan);
  Issue issue = begin_issue(l, op, NO_VALUE);
  Descriptor first = emit_first_descriptor(l, source, &plan.source, emit_i32(l->e, 0));
  for (int byte = 0; byte < plan.bytes; byte += plan.step)
    emit_ptx_if(l->e, issue.is_elected, PTX_TCGEN05_CP, ptx_text(cta_group(l)),
                ptx_text(plan.shape), ptx_in(emit_tmem_address(l, destination, (uint32_t)byte)),
                ptx_in(emit_descriptor(l->e, &first, 0, byte)));
  end_issue(l, issue);
}

static void lower_commit(Lowering *l, Op op) {
  Emitter *e = l->e;
  Issue issue = begin_issue(l, op, ttng_tc_gen5_commit_pred(op));
  Value pair = NO_VALUE;
  if (is_paired(op))
    pair =
        emit_resize(e, emit_binary(e, LLVM_SHL, emit_i32(e, 3), emit_block_rank(e)), e->i16, false);
  emit_ptx_if(e, issue.is_elected, PTX_TCGEN05_COMMIT, ptx_text(cta_group(l)),
              ptx_text(exists(pair) ? ".multicast::cluster" : ""),
              ptx_in(mbarrier_address(l, ttng_tc_gen5_commit_barrier(op))), ptx_in(pair));
  end_issue(l, issue);
}

void lower_tensor_core_op(Lowering *l, Op op) {
  if (is_tensor_product(op)) lower_product(l, op);
  else if (op_kind(op) == OP_TTNG_TMEM_COPY) lower_copy(l, op);
  else lower_commit(l, op);
}

static bool check_pairing(Arena *arena, Op op) {
  Op kernel = enclosing_op(op, OP_TT_FUNC);
  if (module_num_ctas(op) < 2) return !is_paired(op) || op_error(op, "has two_ctas, in one block");
  if (!is_paired(op))
    return !works_in_pairs(arena, kernel) ||
           op_error(op, "is the work of one block, in a kernel whose products have two_ctas");
  return !forks_under(arena, kernel).count ||
         op_error(op, "needs a barrier across the cluster, which warps that are specialized cannot "
                      "hold");
}

bool check_tensor_core_op(Arena *arena, Op op) {
  const char *problem = NULL;
  if (is_tensor_product(op)) problem = plan_tensor_product(op, &(TensorProduct){0});
  else if (op_kind(op) == OP_TTNG_TMEM_COPY)
    problem = plan_tensor_copy(operand_type(op, 0), operand_type(op, 1), &(TensorCopy){0});
  return problem ? op_error(op, "cannot run on tcgen05: %s", problem) : check_pairing(arena, op);
}
