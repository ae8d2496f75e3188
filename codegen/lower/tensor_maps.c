// A tensor map lowers to a generic pointer. One from the host is a parameter that stays in constant
// memory. One made on the device is filled in shared memory, where alone that is allowed, and
// copied to the program's part of global scratch.
#include "analysis/scratch.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/tma.h"
#include "dialects/ttg/tma_format.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/Dialect/LLVM.h>

enum { PARAMETER_ALIGNMENT = 64 };

static Attr dictionary(Arena *arena, Context context, NamedAttrs entries) {
  MlirNamedAttribute *named = NEW(arena, MlirNamedAttribute, entries.count);
  for (int i = 0; i < entries.count; i++)
    named[i] = (MlirNamedAttribute){mlirIdentifierGet(context, string_ref(entries.at[i].name)),
                                    entries.at[i].value};
  return mlirDictionaryAttrGet(context, entries.count, named);
}

static Attr describe(Arena *arena, Type tensor_map) {
  Context context = type_context(tensor_map);
  TmaFormat format = tma_format(tensor_map);
  return dictionary(
      arena, context,
      ATTRS({"swizzle", attr_i32(context, format.swizzle_mode)},
            {"elem_size", attr_i32(context, format.element_bytes)},
            {"elem_type", attr_i32(context, format.element)},
            {"block_size", attr_i64_array(context, format.box.size, format.box.rank)}));
}

void declare_tensor_maps(Lowering *l, Op kernel, Types parameters) {
  Context context = l->e->b.context;
  VEC(Attr) attributes = {0}, descriptions = {0};
  Attr none = mlirDictionaryAttrGet(context, 0, NULL);
  FOR_EACH (type, parameters) {
    if (!is_tensordesc(*type)) {
      for (int i = carried_types(l, TYPES(*type)).count; i > 0; i--)
        PUSH(l->arena, attributes, none);
      continue;
    }
    Type bytes = mlirLLVMArrayTypeGet(l->e->i8, TENSOR_MAP_SIZE);
    PUSH(l->arena, attributes,
         dictionary(l->arena, context,
                    ATTRS({"llvm.byval", attr_type(bytes)},
                          {"llvm.align", attr_i32(context, PARAMETER_ALIGNMENT)},
                          {"nvvm.grid_constant", attr_unit(context)})));
    PUSH(l->arena, descriptions, describe(l->arena, *type));
  }
  if (!descriptions.count) return;
  while (attributes.count < argument_count(op_body(kernel, 0))) PUSH(l->arena, attributes, none);
  op_set_attr(kernel, "arg_attrs", attr_array(context, attributes.at, attributes.count));
  op_set_attr(kernel, TENSOR_MAPS_ATTRIBUTE,
              attr_array(context, descriptions.at, descriptions.count));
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
  int64_t size = attr_int_or(op_attr(e->module, GLOBAL_BYTES_ATTRIBUTE), 0);
  int64_t offset = attr_int_or(op_attr(op, GLOBAL_OFFSET_ATTRIBUTE), 0);
  Value start = block_argument(e->entry, argument_count(e->entry) - SCRATCH_PARAMETERS);
  start = emit_offset(e, start, emit_mul(e, program, emit_int(e, e->i64, size)), 1);
  return emit_offset(e, start, emit_i32(e, offset), 1);
}

typedef struct Draft {
  Lowering *l;
  Value address, is_leader;
} Draft;

static void replace(const Draft *draft, const char *field, int bits, PtxOperand index,
                    PtxOperand value) {
  emit_ptx_if(draft->l->e, draft->is_leader, PTX_TENSORMAP_REPLACE, ptx_text(field),
              ptx_number(bits), ptx_in(draft->address), index, value);
}

static void replace_number(const Draft *draft, const char *field, int64_t number) {
  replace(draft, field, 32, PTX_NONE, ptx_number(number));
}

static void replace_values(const Draft *draft, const char *field, Values values, bool is_list) {
  for (int i = 0; i < values.count; i++) {
    Value value = lowered_at(draft->l, values.at[i], 0);
    replace(draft, field, packed_bits(type_of(value)), is_list ? ptx_number(i) : PTX_NONE,
            ptx_in(value));
  }
}

static void emit_warp_sync(Emitter *e) { emit(e, (Instruction){PTX_WARP_SYNC}); }

static void emit_zeros(Emitter *e, Value address) {
  enum { LANE_BYTES = TENSOR_MAP_SIZE / WARP_SIZE };
  emit_warp_sync(e);
  emit(e, (Instruction){LLVM_STORE, .operands = VALUES(
                                        emit_i32(e, 0),
                                        emit_offset(e, address, emit_thread_id(e), LANE_BYTES))});
  emit_warp_sync(e);
}

// Stores that are in flight may still need the map that was here before.
static void emit_bulk_drain(Emitter *e) {
  emit(e, (Instruction){PTX_BULK_COMMIT});
  emit_ptx(e, PTX_BULK_WAIT_READ, ptx_number(0));
}

static void emit_create(Lowering *l, Op op) {
  Emitter *e = l->e;
  Arena *arena = l->arena;
  Value address = allocated_view(e, op, 0, &(SharedLayout){0}).base;
  op_set_attr(e->module, MAKES_TENSOR_MAPS_ATTRIBUTE, attr_unit(e->b.context));
  emit_zeros(e, address);
  Draft draft = {l, address, emit_is_leader(e)};
  Values box = ttng_tensormap_create_box_dim(arena, op);
  replace_values(&draft, "global_address", VALUES(ttng_tensormap_create_global_address(op)), false);
  replace_number(&draft, "rank", box.count - 1);
  replace_values(&draft, "box_dim", box, true);
  replace_values(&draft, "global_dim", ttng_tensormap_create_global_dim(arena, op), true);
  replace_values(&draft, "global_stride", ttng_tensormap_create_global_stride(arena, op), true);
  replace_values(&draft, "element_stride", ttng_tensormap_create_element_stride(arena, op), true);
  replace_number(&draft, "elemtype", ttng_tensormap_create_elem_type(op));
  replace_number(&draft, "interleave_layout", ttng_tensormap_create_interleave_layout(op));
  replace_number(&draft, "swizzle_mode", ttng_tensormap_create_swizzle_mode(op));
  replace_number(&draft, "fill_mode", ttng_tensormap_create_fill_mode(op));

  emit_bulk_drain(e);
  emit_warp_sync(e);
  emit_ptx(e, PTX_TENSORMAP_COPY, ptx_in(lowered_at(l, op_operand(op, 0), 0)), ptx_in(address));
}

static Value emit_generic(Lowering *l, Value pointer) {
  return emit_convert(l->e, LLVM_ADDRSPACECAST, lowered_at(l, pointer, 0), l->e->generic_pointer);
}

// ptxas lets a later copy overtake the fence unless a wait for bulk copies follows it.
static void emit_acquire(Lowering *l, Op op) {
  emit_ptx(l->e, PTX_TENSORMAP_ACQUIRE, ptx_in(emit_generic(l, op_operand(op, 0))));
  emit_bulk_drain(l->e);
}

void lower_tensor_map(Lowering *l, Op op) {
  OpKind kind = op_kind(op);
  if (kind == OP_TTG_GLOBAL_SCRATCH_ALLOC) {
    set_lowered(l, op_result(op, 0), VALUES(emit_global_scratch(l, op)));
  } else if (kind == OP_TTNG_REINTERPRET_TENSOR_DESCRIPTOR) {
    set_lowered(l, op_result(op, 0), VALUES(emit_generic(l, op_operand(op, 0))));
  } else {
    Block join = emit_if(l->e, emit_is_first_warp(l->e), (Values){0});
    (kind == OP_TTNG_TENSORMAP_CREATE ? emit_create : emit_acquire)(l, op);
    emit_end_if(l->e, join, (Values){0});
  }
}
