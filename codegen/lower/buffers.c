// Shared buffers and their views. A memdesc lowers to two values, those of a SharedView; the rest
// follows from its type.
#include "codegen/lower/lowering.h"

#include "codegen/lower/transfer.h"
#include "dialects/ttg/buffer_layout.h"

SharedView shared_view(Lowering *l, Value memdesc) {
  Values parts = lowered(l, memdesc);
  SharedLayout layout = buffer_layout(type_of(memdesc));
  return (SharedView){parts.at[0], layout.view_bits ? parts.at[1] : emit_i32(l->e, 0), layout};
}

static void store_tensor(Lowering *l, const SharedView *view, Value tensor) {
  store_to_shared(l->e, view, lowered_layout(l, type_of(tensor)), lowered(l, tensor));
}

static SharedView allocate(Lowering *l, Op op) {
  SharedLayout layout = buffer_layout(result_type(op, 0));
  SharedView view = allocated_view(l->e, op, 0, &layout);
  if (exists(ttg_local_alloc_src(op))) store_tensor(l, &view, ttg_local_alloc_src(op));
  return view;
}

static SharedView take_view(Lowering *l, Op op) {
  Emitter *e = l->e;
  Type source = operand_type(op, 0);
  SharedView view = shared_view(l, op_operand(op, 0));
  if (op_kind(op) == OP_TTG_MEMDESC_REINTERPRET)
    return (SharedView){emit_view_start(e, &view), emit_i32(e, 0)};
  Value stage = emit_i32(e, 0);
  if (op_kind(op) == OP_TTG_MEMDESC_INDEX) stage = lowered_at(l, ttg_memdesc_index_index(op), 0);
  if (op_kind(op) == OP_TTG_MEMDESC_SUBSLICE) {
    BufferPlace start = buffer_place(source, ttg_memdesc_subslice_offsets(op));
    stage = emit_i32(e, start.stage);
    view.flipped = emit_xor(e, view.flipped, emit_i32(e, start.offset));
  }
  Value skipped = emit_mul(e, stage, emit_i32(e, buffer_stage_bytes(source)));
  view.base = emit_offset(e, view.base, skipped, 1);
  return view;
}

void lower_buffer_op(Lowering *l, Op op) {
  Value result = op_result(op, 0);
  SharedView view;
  switch (op_kind(op)) {
  case OP_TTG_LOCAL_DEALLOC: return;
  case OP_TTG_LOCAL_STORE:
    view = shared_view(l, ttg_local_store_dst(op));
    store_tensor(l, &view, ttg_local_store_src(op));
    return;
  case OP_TTG_LOCAL_LOAD:
    view = shared_view(l, ttg_local_load_src(op));
    set_lowered(l, result,
                load_from_shared(l->e, &view, lowered_layout(l, type_of(result)),
                                 lowered_type(l, type_of(result))));
    return;
  default:
    view = op_kind(op) == OP_TTG_LOCAL_ALLOC ? allocate(l, op) : take_view(l, op);
    set_lowered(l, result, VALUES(view.base, view.flipped));
  }
}
