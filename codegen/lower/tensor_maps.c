// Tensor maps that a kernel makes or reads. One is filled in shared memory, where that is quick,
// and copied to the program's part of global scratch. The hardware has no empty tensor, so
// that is given one element. TMA faults on a bad address even if it reads nothing there, so the
// element is the map itself.
#include "analysis/scratch.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/tensor_map_fields.h"
#include "codegen/lower/tma.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/tma_format.h"
#include "utils/bits.h"

// Each block of a cluster makes its own tensor maps, so each then has its own scratch.
static bool makes_tensor_maps(Arena *arena, Op function) {
  Ops ops = ops_under(arena, function);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TTNG_TENSORMAP_CREATE) return true;
  return false;
}

// Each program has its own part, in the order of their linear index.
static Value emit_global_scratch(Lowering *l, Op op) {
  Emitter *e = l->e;
  Value program = emit_int(e, e->i64, 0);
  for (int axis = 2; axis >= 0; axis--) {
    Value count = emit_resize(e, emit_program_count(e, axis), e->i64, false);
    Value index = emit_resize(e, emit_program_id(e, axis), e->i64, false);
    program = emit_add(e, emit_mul(e, program, count), index);
  }
  if (e->cluster_blocks > 1 && makes_tensor_maps(l->arena, enclosing_op(op, OP_TT_FUNC)))
    program = emit_add(e, emit_mul(e, program, emit_int(e, e->i64, e->cluster_blocks)),
                       emit_resize(e, emit_block_rank(e), e->i64, false));
  int64_t size = attr_int_or(op_attr(e->module, GLOBAL_BYTES_ATTRIBUTE), 0);
  int64_t offset = attr_int_or(op_attr(op, GLOBAL_OFFSET_ATTRIBUTE), 0);
  Value start = block_argument(e->entry, argument_count(e->entry) - SCRATCH_PARAMETERS);
  start = emit_offset(e, start, emit_mul(e, program, emit_int(e, e->i64, size)), 1);
  return emit_offset(e, start, emit_i32(e, offset), 1);
}

static void replace(const MapDraft *draft, const char *field, int bits, PtxOperand index,
                    PtxOperand value) {
  bool is_shared = same(type_of(draft->address), draft->e->shared_pointer);
  emit_ptx_if(draft->e, draft->runs, PTX_TENSORMAP_REPLACE, ptx_text(field),
              ptx_text(is_shared ? "shared::cta" : "global"), ptx_number(bits),
              ptx_in(draft->address), index, value);
}

void draft_number(const MapDraft *draft, const char *field, int64_t number) {
  replace(draft, field, 32, PTX_NONE, ptx_number(number));
}

static void replace_list(const MapDraft *draft, const char *field, Values lowered) {
  for (int i = 0; i < lowered.count; i++)
    replace(draft, field, packed_bits(type_of(lowered.at[i])), ptx_number(i),
            ptx_in(lowered.at[i]));
}

void draft_tensor(const MapDraft *draft, Value base, Values extents, Values strides) {
  replace(draft, "global_address", 64, PTX_NONE, ptx_in(base));
  replace_list(draft, "global_dim", extents);
  replace_list(draft, "global_stride", strides);
}

void draft_box(const MapDraft *draft, Values box, Values steps) {
  draft_number(draft, "rank", box.count - 1);
  replace_list(draft, "box_dim", box);
  replace_list(draft, "element_stride", steps);
}

static Value emit_makes_empty(Lowering *l, Op create) {
  Values extents = carried(l, ttng_tensormap_create_global_dim(l->arena, create));
  Value is_empty = emit_bool(l->e, false);
  FOR_EACH (extent, extents)
    is_empty = emit_or(l->e, is_empty, emit_icmp(l->e, IS_SLE, *extent, emit_i32(l->e, 0)));
  return is_empty;
}

static void replace_tensor(Lowering *l, const MapDraft *draft, Op create) {
  Emitter *e = l->e;
  Value is_empty = emit_makes_empty(l, create);
  Value base =
      emit_bitcast(e, lowered_at(l, ttng_tensormap_create_global_address(create), 0), e->i64);
  Value itself = emit_bitcast(e, lowered_at(l, op_operand(create, 0), 0), e->i64);
  Values extents = carried(l, ttng_tensormap_create_global_dim(l->arena, create));
  FOR_EACH (extent, extents) *extent = emit_select(e, is_empty, emit_i32(e, 1), *extent);
  draft_tensor(draft, emit_select(e, is_empty, itself, base), extents,
               carried(l, ttng_tensormap_create_global_stride(l->arena, create)));
}

static void emit_warp_sync(Emitter *e) { emit(e, (Instruction){PTX_WARP_SYNC}); }

static void emit_zeros(Emitter *e, Value address) {
  enum { LANE_BYTES = TENSOR_MAP_SIZE / WARP_SIZE };
  emit_warp_sync(e);
  emit(e, (Instruction){LLVM_STORE,
                        .operands =
                            VALUES(emit_i32(e, 0),
                                   emit_offset(e, address, emit_thread_in_block(e), LANE_BYTES))});
  emit_warp_sync(e);
}

void emit_bulk_drain(Emitter *e) {
  emit(e, (Instruction){PTX_BULK_COMMIT});
  emit_ptx(e, PTX_BULK_WAIT_READ, ptx_number(0));
}

static void emit_create(Lowering *l, Op op) {
  Emitter *e = l->e;
  Arena *arena = l->arena;
  Value address = allocated_view(e, op, 0, &(SharedLayout){0}).base;
  op_set_attr(e->module, MAKES_TENSOR_MAPS_ATTRIBUTE, attr_unit(e->b.context));
  emit_zeros(e, address);
  MapDraft draft = {e, address, emit_is_leader(e)};
  replace_tensor(l, &draft, op);
  draft_box(&draft, carried(l, ttng_tensormap_create_box_dim(arena, op)),
            carried(l, ttng_tensormap_create_element_stride(arena, op)));
  draft_number(&draft, "elemtype", ttng_tensormap_create_elem_type(op));
  draft_number(&draft, "interleave_layout", ttng_tensormap_create_interleave_layout(op));
  draft_number(&draft, "swizzle_mode", ttng_tensormap_create_swizzle_mode(op));
  draft_number(&draft, "fill_mode", ttng_tensormap_create_fill_mode(op));

  // Stores that are in flight may still need the map that was here before.
  emit_bulk_drain(e);
  emit_warp_sync(e);
  emit_ptx(e, PTX_TENSORMAP_COPY, ptx_in(lowered_at(l, op_operand(op, 0), 0)), ptx_in(address));
}

static Value emit_generic(Lowering *l, Value pointer) {
  return emit_convert(l->e, LLVM_ADDRSPACECAST, lowered_at(l, pointer, 0), l->e->generic_pointer);
}

static void emit_acquire(Lowering *l, Op op) {
  emit_ptx(l->e, PTX_TENSORMAP_ACQUIRE, ptx_in(emit_generic(l, op_operand(op, 0))));
  emit_bulk_drain(l->e);
}

// The op that has made the map, if no other makes one in that place; else null.
static Op maker_of(Op reinterpret) {
  Op found = NO_OP;
  FOR_USES (use, op_operand(reinterpret, 0)) {
    Op user = use_op(use);
    if (op_kind(user) != OP_TTNG_TENSORMAP_CREATE) continue;
    Op holder = op_ancestor_in(reinterpret, op_block(user));
    if (exists(found) || !exists(holder) || !op_is_before(user, holder)) return NO_OP;
    found = user;
  }
  return found;
}

// A program that makes its own maps, or changes them later, has TMA's rules for their rows.
static void lower_reinterpret(Lowering *l, Op op) {
  Op maker = maker_of(op);
  Value limit = emit_i32(l->e, INT32_MAX);
  if (exists(maker))
    limit =
        emit_row_limit(l->e, emit_makes_empty(l, maker),
                       lowered_at(l, ttng_tensormap_create_global_dim(l->arena, maker).at[0], 0),
                       stored_bytes(tensordesc_block(result_type(op, 0))));
  set_lowered(l, op_result(op, 0), VALUES(emit_generic(l, op_operand(op, 0)), limit));
}

static void lower_fields(Lowering *l, Op op) {
  Emitter *e = l->e;
  Value descriptor = op_operand(op, 0), is_empty = emit_is_empty(l, descriptor);
  MapFields fields = emit_map_fields(e, lowered_at(l, descriptor, MAP_ADDRESS), type_of(descriptor),
                                     /*may_change=*/exists(defining_op(descriptor)));
  int element_shift = floor_log2((uint64_t)stored_bytes(tensordesc_block(type_of(descriptor))));
  Values results = {0};
  PUSH(l->arena, results, fields.base);
  FOR_EACH (extent, fields.extents)
    PUSH(l->arena, results, emit_select(e, is_empty, emit_i32(e, 0), *extent));
  FOR_EACH (stride, fields.strides) PUSH(l->arena, results, emit_shift(e, *stride, -element_shift));
  PUSH(l->arena, results, fields.pads_with_nan);
  set_carried(l, op_results(l->arena, op), results);
}

void lower_tensor_map(Lowering *l, Op op) {
  OpKind kind = op_kind(op);
  if (kind == OP_TTG_GLOBAL_SCRATCH_ALLOC) {
    set_lowered(l, op_result(op, 0), VALUES(emit_global_scratch(l, op)));
  } else if (kind == OP_TTNG_REINTERPRET_TENSOR_DESCRIPTOR) {
    lower_reinterpret(l, op);
  } else if (kind == OP_TTNG_TENSORMAP_FIELDS) {
    lower_fields(l, op);
  } else {
    Block join = emit_if(l->e, emit_is_first_warp(l->e), (Values){0});
    (kind == OP_TTNG_TENSORMAP_CREATE ? emit_create : emit_acquire)(l, op);
    emit_end_if(l->e, join, (Values){0});
  }
}
