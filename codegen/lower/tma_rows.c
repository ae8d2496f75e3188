// TMA's gathers and scatters. One instruction moves a panel's width of four rows, so each warp
// starts those for the rows whose numbers it holds.
#include "codegen/lower/tma_rows.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/tma.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/tma_format.h"
#include "utils/bits.h"

enum { DESCRIPTOR, ROW_NUMBERS, COLUMN };
enum { ROWS_AT_ONCE = 4 };

static bool gathers(Op op) { return op_kind(op) == OP_TTNG_ASYNC_TMA_GATHER; }

static Value buffer_of(Op op) {
  return gathers(op) ? ttng_async_tma_gather_result(op) : ttng_async_tma_scatter_src(op);
}

typedef struct Rows {
  Lowering *l;
  Op op;
  const Layout *numbers;
  SharedView view;
  int column_bits;
  Value runs, warp_offset;
} Rows;

// TMA swizzles by the address, so it is given the place that a row would have without.
static uint32_t plain_offset(const Rows *r, uint32_t row, uint32_t column) {
  uint32_t offset = 0, element = row << r->column_bits | column;
  for (int bit = 0; bit < r->view.layout.offsets.count; bit++)
    if (element >> bit & 1 && r->view.layout.offsets.at[bit])
      offset |= 1U << floor_log2(r->view.layout.offsets.at[bit]);
  return offset;
}

static void emit_four_rows(const Rows *r, uint32_t first_row, uint32_t column) {
  Lowering *l = r->l;
  Emitter *e = l->e;
  Value map = op_operand(r->op, DESCRIPTOR);
  Value skipped = emit_i32(e, column << tma_format(type_of(map)).is_padded);
  Values coordinates = {0};
  PUSH(l->arena, coordinates, emit_add(e, lowered_at(l, op_operand(r->op, COLUMN), 0), skipped));
  // No row of what stands in for an empty tensor may be touched. A scatter faults on a negative
  // one.
  Value beyond = emit_i32(e, INT32_MAX);
  for (uint32_t row = first_row; row < first_row + ROWS_AT_ONCE; row++) {
    Value number =
        lowered_at(l, op_operand(r->op, ROW_NUMBERS), layout_register_of(r->numbers, row));
    if (!gathers(r->op)) number = emit_binary(e, LLVM_UMIN, number, beyond);
    PUSH(l->arena, coordinates, emit_select(e, emit_is_empty(l, map), beyond, number));
  }
  Value offset = emit_add(e, r->warp_offset, emit_i32(e, plain_offset(r, first_row, column)));
  PtxOperand address = ptx_in(emit_offset(e, r->view.base, offset, 1));
  PtxOperand tensor = ptx_in(lowered_at(l, map, MAP_ADDRESS));
  if (gathers(r->op))
    emit_ptx_if(e, r->runs, PTX_BULK_GATHER, address, tensor, ptx_ins(coordinates),
                ptx_in(mbarrier_address(l, ttng_async_tma_gather_barrier(r->op))));
  else emit_ptx_if(e, r->runs, PTX_BULK_SCATTER, tensor, ptx_ins(coordinates), address);
}

void lower_row_copy(Lowering *l, Op op) {
  Emitter *e = l->e;
  int64_t columns = memdesc_of(type_of(buffer_of(op))).shape.size[1];
  Rows r = {l, op, lowered_layout(l, operand_type(op, ROW_NUMBERS)), shared_view(l, buffer_of(op)),
            floor_log2((uint64_t)columns)};
  // The other warps must follow what the leader did to the mbarrier, or to the tensor map.
  if (e->threads.warps > 1) emit_block_barrier(e);
  Bases warps = r.numbers->warps;
  FOR_EACH (row, warps) *row = plain_offset(&r, *row, 0);
  r.warp_offset = emit_add(e, r.view.flipped, emit_linear_map(e, &warps, emit_warp_id(e)));
  Value is_owner = emit_bits_equal(e, emit_warp_id(e), layout_copy_mask(r.numbers) >> LANE_BITS, 0);
  if (gathers(op))
    is_owner = emit_and(e, is_owner, lowered_at(l, ttng_async_tma_gather_pred(op), 0));
  r.runs = emit_and(e, is_owner, emit_is_elected(e));

  Bases groups = bases_within(&r.numbers->registers, ~(uint32_t)(ROWS_AT_ONCE - 1));
  int64_t width = tma_format(operand_type(op, DESCRIPTOR)).box.size[1];
  for (uint32_t group = 0; group < 1U << groups.count; group++)
    for (int64_t column = 0; column < columns; column += width)
      emit_four_rows(&r, bases_apply(&groups, group), (uint32_t)column);
  if (!gathers(op)) emit(e, (Instruction){PTX_BULK_COMMIT});
}

bool check_row_copy(Op op) {
  Layout numbers = layout_of(operand_type(op, ROW_NUMBERS));
  if (layout_run_length(&numbers, 0) < ROWS_AT_ONCE || bases_mask(&numbers.lanes) ||
      numbers.blocks.count)
    return op_error(op, "needs the numbers of four rows in a run in all lanes of a warp, and a "
                        "program of one block");
  Type map = operand_type(op, DESCRIPTOR), buffer = type_of(buffer_of(op));
  MemDesc tile = memdesc_of(buffer);
  Shape whole = buffer_stage_shape(buffer);
  int64_t row_bytes = tma_format(map).box.size[1] * stored_bytes(buffer);
  return (same(tile.encoding, encoding_of(tensordesc_block(map))) &&
          shape_equal(&tile.shape, &whole) && ROWS_AT_ONCE * row_bytes >= BANK_ROW_BYTES) ||
         op_error(op, "needs a whole buffer in its descriptor's layout, with rows of 32 bytes");
}
