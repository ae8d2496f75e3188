// ttng.warp_group_dot. One instruction covers 64 rows, a run of the accumulator's 16x8 tiles, and
// 32 bytes of K. An operand in shared memory is named by a descriptor: where its tile starts, and
// the strides that its layout implies.
//
// The accumulator's registers are tied to each instruction and to the wait, so that LLVM moves no
// use of them ahead of the wait.
#include "codegen/lower/wgmma.h"

#include "analysis/pressure.h"
#include "analysis/staggering.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/cut_order.h"
#include "codegen/lower/fragments.h"
#include "codegen/lower/interleave.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/dot.h"
#include "utils/bits.h"

#include <string.h>

enum { TILE_COLUMNS = 8, GROUP_WARP_BITS = 2 };

typedef struct SharedMatrix {
  Value descriptor; // The low half, for this warp group's first tile; null for registers.
  int32_t high_half;
  SharedLayout layout;
  Layout shape;
  int k_dim;
  bool along_k;
} SharedMatrix;

static uint32_t matrix_offset(const SharedMatrix *matrix, uint32_t across, uint32_t k) {
  const Layout *shape = &matrix->shape;
  uint32_t element = across << layout_dim_shift(shape, 1 - matrix->k_dim) |
                     k << layout_dim_shift(shape, matrix->k_dim);
  return bases_apply(&matrix->layout.offsets, element);
}

static SharedMatrix shared_matrix(Lowering *l, Op op, int index) {
  Emitter *e = l->e;
  if (!is_memdesc(operand_type(op, index))) return (SharedMatrix){0};
  MemDesc buffer = memdesc_of(operand_type(op, index));
  MatrixFormat format;
  wgmma_operand_format(op, operand_type(op, index), index, &format);
  SharedView view = shared_view(l, op_operand(op, index));
  SharedMatrix matrix = {NO_VALUE,      0, view.layout, layout_empty(&buffer.shape), 1 - index,
                         format.along_k};

  const Layout *result = lowered_layout(l, result_type(op, 0));
  Bases groups = layout_team_warps(result);
  for (int bit = 0; bit < groups.count; bit++) {
    uint32_t across = (uint32_t)layout_coordinate(result, groups.at[bit], index);
    groups.at[bit] = bit < GROUP_WARP_BITS ? 0 : matrix_offset(&matrix, across, 0);
  }
  Value start = emit_add(e, emit_bitcast(e, view.base, e->i32), view.flipped);
  if (bases_mask(&groups)) start = emit_add(e, start, emit_linear_map(e, &groups, emit_warp_id(e)));
  start = emit_mask(e, emit_shift(e, start, -MATRIX_UNIT_BITS), MATRIX_FIELD_MASK);
  uint64_t fields = matrix_descriptor(&format);
  matrix.descriptor = emit_add(e, start, emit_i32(e, (int32_t)fields));
  matrix.high_half = (int32_t)(fields >> 32);
  return matrix;
}

Value emit_matrix_descriptor(Emitter *e, Value low, int32_t high) {
  return emit_ptx(e, PTX_JOIN_64, ptx_out(e, e->i64), ptx_in(low), ptx_number(high)).at[0];
}

static Value emit_descriptor(Emitter *e, const SharedMatrix *matrix, uint32_t across, uint32_t k) {
  Value low = emit_add(e, matrix->descriptor,
                       emit_i32(e, matrix_offset(matrix, across, k) >> MATRIX_UNIT_BITS));
  return emit_matrix_descriptor(e, low, matrix->high_half);
}

static void emit_fence(Emitter *e) { emit(e, (Instruction){PTX_WGMMA_FENCE}); }
static void emit_commit(Emitter *e) { emit(e, (Instruction){PTX_WGMMA_COMMIT}); }

static Values emit_wait(Emitter *e, int pending, Values tied) {
  return emit_ptx(e, PTX_WGMMA_WAIT, ptx_number(pending), ptx_updates(tied));
}

typedef struct GroupDot {
  Dot dot;
  SharedMatrix a, b;
  int columns; // Of one instruction.
  bool spills; // Its sums outgrow the registers, so each tile of them is best fetched once.
  Op fence;    // If one serves all the steps.
} GroupDot;

static const char *wgmma_name(const GroupDot *g) {
  const char *name = g->dot.row->instruction, *width = strchr(name, 'N');
  return arena_format(g->dot.e->b.arena, "%.*s%d%s", (int)(width - name), name, g->columns,
                      width + 1);
}

// Only 16-bit operands in shared memory can be transposed, and only they say so.
static PtxOperand transposition(const GroupDot *g, const SharedMatrix *matrix) {
  bool has_flag = scalar_bits(g->dot.row->a) == 16 && exists(matrix->descriptor);
  return has_flag ? ptx_number(!matrix->along_k) : PTX_NONE;
}

static PtxOperand first_sum(Values sum, Value keeps_sum) {
  return emitted_is(keeps_sum, 0) ? ptx_outs(sum) : ptx_updates(sum);
}

// `sum` is added where `keeps_sum` holds. `a` is a descriptor or a fragment.
static void add_operands(const GroupDot *g, PtxOperands *operands, Place place, Values a,
                         PtxOperand sum, Value keeps_sum) {
  Emitter *e = g->dot.e;
  int64_t known = 0;
  const PtxOperand added[] = {ptx_text(wgmma_name(g)),
                              ptx_braced(sum),
                              ptx_ins(a),
                              ptx_in(emit_descriptor(e, &g->b, place.at[DIM_N], place.at[DIM_K])),
                              emitted_int(keeps_sum, &known) ? ptx_number(known)
                                                             : ptx_in(keeps_sum),
                              scalar_is_float(g->dot.row->a) ? ptx_text("1, 1") : PTX_NONE,
                              transposition(g, &g->a),
                              transposition(g, &g->b)};
  for (int i = 0; i < COUNT_OF(added); i++) PUSH(e->b.arena, *operands, added[i]);
}

// Joins each instruction's run of tiles into one.
static Tiles join_tiles(Arena *arena, Tiles tiles, int run) {
  Tiles joined = {0};
  for (int i = 0; i < tiles.count; i++) {
    if (i % run == 0) PUSH(arena, joined, (Tile){tiles.at[i].place});
    FOR_EACH (word, tiles.at[i].sum) PUSH(arena, LAST(joined).sum, *word);
  }
  return joined;
}

static void split_tiles(Tiles joined, Tiles tiles, int run) {
  for (int i = 0, words = tiles.at[0].sum.count; i < tiles.count; i++)
    tiles.at[i].sum = values_slice(joined.at[i / run].sum, i % run * words, words);
}

// For each tile, A's descriptor or fragment at one step along K.
static Values *emit_left_operands(const GroupDot *g, Tiles tiles, int k) {
  Emitter *e = g->dot.e;
  Values *a = NEW(e->b.arena, Values, tiles.count);
  for (int i = 0; i < tiles.count; i++) {
    Place *place = &tiles.at[i].place;
    place->at[DIM_K] = (uint32_t)k;
    if (exists(g->a.descriptor))
      PUSH(e->b.arena, a[i], emit_descriptor(e, &g->a, place->at[DIM_M], (uint32_t)k));
    else a[i] = fragment_words(&g->dot, &g->dot.a, *place);
  }
  return a;
}

// Issues the instructions of one step along K. Registers that other instructions wrote must be
// fenced first: the accumulators at the start, and a fragment of A at every step.
static void issue_step(const GroupDot *g, Tiles tiles, int k, bool is_first, Value keeps_sum) {
  Emitter *e = g->dot.e;
  Values *a = emit_left_operands(g, tiles, k);
  if (!exists(g->fence) && (is_first || !exists(g->a.descriptor))) emit_fence(e);
  Value adds = is_first ? keeps_sum : emit_bool(e, true);
  for (int i = 0; i < tiles.count; i++) {
    PtxOperands operands = {0};
    add_operands(g, &operands, tiles.at[i].place, a[i], first_sum(tiles.at[i].sum, adds), adds);
    tiles.at[i].sum = emit_ptx_repeated(e, PTX_WGMMA, 1, operands);
  }
}

// With A in shared memory nothing comes between the steps, so they can be one statement. That ties
// the sums once, and LLVM's time for a statement grows with the square of what it ties.
static bool is_one_statement(const GroupDot *g, Tiles tiles, int depth) {
  // TUNING: all descriptors then come first. For more, ptxas made some loops 5% longer.
  enum { MOST_INSTRUCTIONS = 4 };
  return exists(g->a.descriptor) && !g->spills &&
         depth / g->dot.row->k * tiles.count <= MOST_INSTRUCTIONS;
}

static void issue_all_steps(const GroupDot *g, Tiles tiles, int depth, Value keeps_sum) {
  Emitter *e = g->dot.e;
  PtxOperands operands = {0};
  int words = tiles.at[0].sum.count;
  for (int k = 0; k < depth; k += g->dot.row->k) {
    Values *a = emit_left_operands(g, tiles, k);
    if (k == 0) emit_fence(e);
    for (int i = 0; i < tiles.count; i++) {
      Values sum = tiles.at[i].sum;
      add_operands(g, &operands, tiles.at[i].place, a[i],
                   k ? ptx_earlier_outs(i * words, sum) : first_sum(sum, keeps_sum),
                   k ? emit_bool(e, true) : keeps_sum);
    }
  }
  Values sums = emit_ptx_repeated(e, PTX_WGMMA, depth / g->dot.row->k * tiles.count, operands);
  for (int i = 0; i < tiles.count; i++) tiles.at[i].sum = values_slice(sums, i * words, words);
}

// ptxas moves work on registers past a barrier, and so into the other warp group's turn, unless a
// fence that needs all of it comes first.
static Op emit_one_fence(const GroupDot *g, Op op, Tiles tiles) {
  for (int k = 0; k < dot_product(op).k; k += g->dot.row->k) emit_left_operands(g, tiles, k);
  emit_fence(g->dot.e);
  return last_op(g->dot.e->b.block);
}

static void finish_tiles(Emitter *e, Tiles tiles) {
  FOR_EACH (tile, tiles) tile->sum = emit_wait(e, 0, tile->sum);
}

static void multiply(Lowering *l, Op op, GroupDot *g, Tiles tiles, Value keeps_sum) {
  if (is_staggered(op_parent(op)) && !exists(g->a.descriptor))
    g->fence = emit_one_fence(g, op, tiles);
  Ops steps = {0};
  end_step(l, &steps);
  if (is_one_statement(g, tiles, dot_product(op).k)) {
    issue_all_steps(g, tiles, dot_product(op).k, keeps_sum);
    end_step(l, &steps);
  } else {
    for (int first = 0, count = g->spills ? 1 : tiles.count; first < tiles.count; first += count)
      for (int k = 0; k < dot_product(op).k; k += g->dot.row->k) {
        issue_step(g, (Tiles){tiles.at + first, count}, k, k == 0, keeps_sum);
        end_step(l, &steps);
      }
  }
  emit_commit(l->e);
  end_step(l, &steps);
  if (exists(g->fence)) start_turn_at(l, g->fence, steps);
  else interleave_with_steps(l, steps, COPIES_BEFORE_LAST_STEP);
  prepare_before_wait(l, steps.at[1]);
  if (exists(g->fence)) order_cut(l->e, g->fence);
  if (!ttng_warp_group_dot_is_async(op)) finish_tiles(l->e, tiles);
}

// The tensor cores sum fp8 products with fewer bits than f32 has, so only `depth` of them at a
// time.
static void multiply_in_parts(Lowering *l, Op op, const GroupDot *g, Tiles tiles, Value keeps_sum,
                              int depth) {
  Emitter *e = g->dot.e;
  FOR_EACH (tile, tiles) {
    FOR_EACH (sum, tile->sum) *sum = emit_select(e, keeps_sum, *sum, emit_zero(e, e->f32));
    for (int start = 0; start < dot_product(op).k; start += depth) {
      Tile part = *tile;
      for (int k = start; k < start + depth; k += g->dot.row->k)
        issue_step(g, (Tiles){&part, 1, 0}, k, k == start, emit_bool(e, false));
      emit_commit(e);
      finish_tiles(e, (Tiles){&part, 1, 0});
      for (int i = 0; i < part.sum.count; i++)
        tile->sum.at[i] = emit_binary(e, LLVM_FADD, tile->sum.at[i], part.sum.at[i]);
    }
  }
  l->last_multiply = last_op(e->b.block);
}

bool is_zeroed_group_sum(Value value) {
  if (!is_zero_constant(value) || !is_tensor(type_of(value))) return false;
  Encoding encoding = encoding_fields(encoding_of(type_of(value)));
  return encoding.kind == ENCODING_MMA && encoding.version == UNIT_WARP_GROUP;
}

Values emit_own_zeros(Lowering *l, Type sum) {
  Types words = carried_types(l, TYPES(sum));
  PtxOperands operands = {0};
  FOR_EACH (word, words) PUSH(l->arena, operands, ptx_out(l->e, *word));
  return emit_ptx_repeated(l->e, PTX_ZERO, words.count, operands);
}

void lower_warp_group_dot(Lowering *l, Op op) {
  GroupDot g = {dot_begin(l, op, dot_row(op, l->target))};
  g.a = shared_matrix(l, op, 0);
  g.b = shared_matrix(l, op, 1);
  g.columns = wgmma_columns(op);
  g.spills = registers_for(result_type(op, 0)) > MAX_REGISTERS_PER_THREAD;
  Value use_c = ttng_warp_group_dot_use_c(op);
  Value keeps_sum = emit_bool(l->e, !is_zero_constant(ttng_warp_group_dot_c(op)));
  if (exists(use_c)) keeps_sum = emit_and(l->e, keeps_sum, lowered_at(l, use_c, 0));

  Tiles tiles = cut_into_tiles(&g.dot);
  Tiles joined = join_tiles(l->arena, tiles, g.columns / TILE_COLUMNS);
  int depth = imprecise_depth(op, g.dot.row);
  if (depth) multiply_in_parts(l, op, &g, joined, keeps_sum, depth);
  else multiply(l, op, &g, joined, keeps_sum);
  if (dot_outlives_its_registers(op)) finish_tiles(l->e, joined);
  split_tiles(joined, tiles, g.columns / TILE_COLUMNS);
  dot_end(l, op, &g.dot, tiles);
}

void lower_warp_group_wait(Lowering *l, Op op) {
  Values operands = {0}, results = {0};
  for (int i = 0; i < operand_count(op); i++) {
    set_lowered(l, op_result(op, i), lowered(l, op_operand(op, i)));
    if (encoding_kind(encoding_of(operand_type(op, i))) != ENCODING_MMA) continue;
    PUSH(l->arena, operands, op_operand(op, i));
    PUSH(l->arena, results, op_result(op, i));
  }
  Values tied = carried(l, operands);
  Op before = last_op(l->e->b.block);
  set_carried(l, results, emit_wait(l->e, ttng_warp_group_dot_wait_pendings(op), tied));
  if (is_staggered(op_parent(op)) && exists(before)) delay_copies_before(l, op_next(before));
}

bool check_warp_group_dot(Op op, const Target *target) {
  if (!dot_row(op, target))
    return op_error(op, "has no wgmma instruction for its types on %s; wgmma needs sm_90a",
                    target->name);
  const char *problem = wgmma_problem(op, operand_type(op, 0), operand_type(op, 1), target);
  return !problem || op_error(op, "cannot run as wgmma: %s", problem);
}
