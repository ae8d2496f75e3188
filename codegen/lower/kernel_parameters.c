// A kernel's parameters. A tensor map from the host is 128 bytes that stay in constant memory.
#include "analysis/scratch.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/tensor_map_fields.h"
#include "codegen/lower/tma.h"
#include "dialects/ttg/buffer_layout.h"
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
  format.box.size[format.box.rank - 1] <<= format.is_padded;
  return dictionary(
      arena, context,
      ATTRS({"swizzle", attr_i32(context, format.swizzle_mode)},
            {"elem_size", attr_i32(context, format.element_bytes)},
            {"elem_type", attr_i32(context, format.element)},
            {"block_size", attr_i64_array(context, format.box.size, format.box.rank)}));
}

// Triton 3.2 and 3.3 type one as a pointer to its bytes, which their launcher passes all the same.
static bool is_map_by_value(Op function, Value parameter) {
  Attr attributes = attr_item(tt_func_arg_attrs(function), value_index(parameter));
  return is_tensordesc(type_of(parameter)) ||
         (is_pointer(type_of(parameter)) && exists(attr_field(attributes, "tt.nv_tma_desc")));
}

static Types parameter_types(Lowering *l, Op function, Value parameter) {
  if (!is_map_by_value(function, parameter)) return carried_types(l, TYPES(type_of(parameter)));
  Types pointer = {0};
  PUSH(l->arena, pointer, l->e->generic_pointer);
  return pointer;
}

Types kernel_parameter_types(Lowering *l, Op function) {
  Values parameters = block_arguments(l->arena, op_body(function, 0));
  Types all = {0};
  FOR_EACH (parameter, parameters) {
    Types types = parameter_types(l, function, *parameter);
    FOR_EACH (type, types) PUSH(l->arena, all, *type);
  }
  return all;
}

void declare_tensor_maps(Lowering *l, Op function, Op kernel) {
  Context context = l->e->b.context;
  Values parameters = block_arguments(l->arena, op_body(function, 0));
  Attr none = mlirDictionaryAttrGet(context, 0, NULL);
  Attr by_value =
      dictionary(l->arena, context,
                 ATTRS({"llvm.byval", attr_type(mlirLLVMArrayTypeGet(l->e->i8, TENSOR_MAP_SIZE))},
                       {"llvm.align", attr_i32(context, PARAMETER_ALIGNMENT)},
                       {"nvvm.grid_constant", attr_unit(context)}));
  VEC(Attr) attributes = {0}, descriptions = {0};
  bool has_maps = false;
  FOR_EACH (parameter, parameters) {
    bool is_map = is_map_by_value(function, *parameter);
    has_maps |= is_map;
    for (int i = parameter_types(l, function, *parameter).count; i > 0; i--)
      PUSH(l->arena, attributes, is_map ? by_value : none);
    if (is_tensordesc(type_of(*parameter)))
      PUSH(l->arena, descriptions, describe(l->arena, type_of(*parameter)));
  }
  while (attributes.count < argument_count(op_body(kernel, 0))) PUSH(l->arena, attributes, none);
  if (has_maps)
    op_set_attr(kernel, "arg_attrs", attr_array(context, attributes.at, attributes.count));
  if (descriptions.count)
    op_set_attr(kernel, TENSOR_MAPS_ATTRIBUTE,
                attr_array(context, descriptions.at, descriptions.count));
}

static Value emit_host_row_limit(Emitter *e, Value map, Type descriptor) {
  MapFields fields = emit_map_fields(e, map, descriptor, /*may_change=*/false);
  Value is_empty = emit_icmp(e, IS_SLT, fields.extents.at[0], emit_i32(e, 0));
  return emit_row_limit(e, is_empty, LAST(fields.extents),
                        stored_bytes(tensordesc_block(descriptor)));
}

// TMA would otherwise fetch each map at its first use, one after the other.
static void prefetch_maps(Lowering *l, Values maps) {
  if (!maps.count) return;
  Block join = emit_if_among_first_warps(l->e, 1);
  FOR_EACH (map, maps) emit_ptx(l->e, PTX_TENSORMAP_FETCH, ptx_in(*map));
  emit_end_if(l->e, join, (Values){0});
}

Values emit_kernel_parameters(Lowering *l, Op function) {
  Emitter *e = l->e;
  Values parameters = block_arguments(l->arena, op_body(function, 0)), flat = {0}, maps = {0};
  int next = 0;
  FOR_EACH (parameter, parameters)
    for (int i = parameter_types(l, function, *parameter).count; i > 0; i--) {
      Value given = block_argument(e->entry, next++);
      Type type = type_of(*parameter);
      if (is_pointer(type) && is_map_by_value(function, *parameter))
        given = emit_convert(e, LLVM_ADDRSPACECAST, given, e->global_pointer);
      PUSH(l->arena, flat, given);
      if (!is_tensordesc(type)) continue;
      PUSH(l->arena, flat, emit_host_row_limit(e, given, type));
      if (is_used(*parameter)) PUSH(l->arena, maps, given);
    }
  prefetch_maps(l, maps);
  return flat;
}
