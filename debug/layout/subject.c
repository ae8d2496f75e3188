#include "debug/layout/subject.h"

#include "compiler/compile.h"
#include "debug/layout/aliases.h"
#include "debug/layout/placement.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttng/layouts.h"
#include "dialects/verify.h"

#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

static const char NAME[] = "<layout>";

// From "64x32", "64x32xf16" or "tensor<64x32xf16, ...>".
static const char *shaped_element(Arena *arena, const char *shape) {
  if (!(*shape >= '0' && *shape <= '9') && strchr(shape, '<')) shape = strchr(shape, '<') + 1;
  size_t length = strcspn(shape, "<,>");
  if (shape[length] == '<') length += strcspn(shape + length, ">") + (strchr(shape, '>') != NULL);
  bool has_element = strspn(shape, "0123456789x") < length;
  return arena_format(arena, "%.*s%s", (int)length, shape, has_element ? "" : "xf32");
}

static const char *as_type(Arena *arena, const char *layout, const char *shape) {
  return *layout == '#'
             ? arena_format(arena, "tensor<%s, %s>", shaped_element(arena, shape), layout)
             : layout;
}

static const char *module_text(Arena *arena, const LayoutRequest *request, Error *error) {
  Text text = {.arena = arena};
  const char *uses = arena_format(arena, "%s %s", request->layout, request->to ? request->to : "");
  if (!append_needed_aliases(&text, request->aliases, uses, error)) return NULL;
  const char *shape = request->shape ? request->shape : request->layout;
  text_format(&text, "module attributes {layout.from =\n%s\n",
              as_type(arena, request->layout, shape));
  if (request->to) text_format(&text, ", layout.to =\n%s\n", as_type(arena, request->to, shape));
  text_format(&text, "} {}");
  return text.at;
}

static Loc whole_input(Op module) {
  return mlirLocationFileLineColGet(op_context(module), string_ref(NAME), 0, 0);
}

// A tensor with a register layout, or one whole stage of a buffer; null after a diagnostic.
static Type checked_type(Arena *arena, Op module, const char *name) {
  Attr attr = op_attr(module, name);
  Type type = mlirAttributeIsAType(attr) ? mlirTypeAttrGetValue(attr) : (Type){0};
  if (!exists(type) || !(is_memdesc(type) || exists(encoding_of(type)))) {
    loc_error(whole_input(module), "needs a layout, or a tensor or memdesc type that has one");
    return (Type){0};
  }
  if (tmem_layout(is_tensor(type) ? encoding_of(type) : memdesc_of(type).encoding).contents) {
    loc_error(whole_input(module),
              "only registers and shared memory can be drawn, not tensor memory");
    return (Type){0};
  }
  if (is_tensor(type) && !is_register_encoding(encoding_of(type)))
    type = memdesc_type(&(MemDesc){shape_of(type), element_type(type), encoding_of(type)});
  if (!check_type_supported(type, whole_input(module))) return (Type){0};
  if (is_tensor(type)) return type;
  MemDesc buffer = memdesc_of(type);
  while (buffer.alloc_shape.rank > encoding_rank(buffer.encoding))
    buffer.alloc_shape = shape_remove(buffer.alloc_shape, 0);
  buffer.shape = buffer.alloc_shape;
  if (place_elements(arena, memdesc_type(&buffer))) return memdesc_type(&buffer);
  loc_error(whole_input(module),
            "the layout's bases do not give each element of this shape one place");
  return (Type){0};
}

static bool check_move(Op module, Type from, Type to) {
  Loc loc = whole_input(module);
  Shape a = any_shape_of(from), b = any_shape_of(to);
  if (!shape_equal(&a, &b) || element_bits(from) != element_bits(to))
    return loc_error(loc, "both layouts need the same shape and element type");
  if (is_memdesc(from) || is_memdesc(to))
    return !is_memdesc(from) || !is_memdesc(to) ||
           loc_error(loc,
                     "elements move between buffers through registers; give a register layout");
  Team before = encoding_team(encoding_of(from)), after = encoding_team(encoding_of(to));
  return (before.warps == after.warps && before.blocks == after.blocks) ||
         loc_error(loc, "both layouts need the same number of warps and of blocks");
}

static bool view_module(const LayoutRequest *request, Op module, Pictures *pictures) {
  const Viewer *viewer = &request->viewer;
  Type from = checked_type(viewer->arena, module, "layout.from");
  if (!exists(from)) return false;
  PUSH(viewer->arena, *pictures, view_layout(viewer, from));
  if (!request->to) return true;
  Type to = checked_type(viewer->arena, module, "layout.to");
  if (!exists(to) || !check_move(module, from, to)) return false;
  PUSH(viewer->arena, *pictures, view_layout(viewer, to));
  PUSH(viewer->arena, *pictures, view_move(viewer, from, to));
  return true;
}

bool view_layouts(const LayoutRequest *request, Pictures *pictures, Error *error) {
  *error->message = '\0';
  const char *text = module_text(request->viewer.arena, request, error);
  if (!text) return false;
  Compilation *parsed =
      compilation_open_text(NAME, text, &(CompileOptions){.on_diagnostic = request->on_diagnostic});
  bool is_drawn = parsed && view_module(request, compilation_module(parsed), pictures);
  compilation_close(parsed);
  return is_drawn;
}
