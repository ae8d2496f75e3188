// tt-layout: draws a layout for a shape. The layout is parsed as part of a small module, so it may
// be in any Triton version's syntax and may use the aliases of an IR file.
#include "compiler/compile.h"
#include "dialects/reader/reader.h"
#include "dialects/ttg/encoding.h"
#include "dialects/verify.h"
#include "tools/tools.h"
#include "tools/tt-layout/placement.h"
#include "tools/tt-layout/views.h"

#include <mlir-c/BuiltinAttributes.h>
#include <stdio.h>
#include <string.h>

static const char TOOL[] = "tt-layout";
static const char NAME[] = "<layout>";

typedef struct Request {
  const char *layout, *to, *shape, *aliases, *svg, *target;
  bool in_color;
  Viewer viewer;
} Request;

static bool check_request(Request *request, Error *error) {
  enum { MAX_CELLS = 1 << 20 };
  Viewer *viewer = &request->viewer;
  if ((int64_t)viewer->max_rows * viewer->max_columns > MAX_CELLS)
    return fail(error, "--rows and --columns allow at most %d cells", MAX_CELLS);
  if (!request->shape && *request->layout == '#')
    return fail(error, "a layout needs a shape, such as --shape 64x32xf16");
  viewer->target = request->target ? target_parse(request->target, error) : target_default();
  return viewer->target;
}

static bool parse_request(Arena *arena, int argc, char **argv, Request *request, int *status) {
  *request = (Request){.viewer = {arena, .max_rows = 64, .max_columns = 32}};
  CommandLine line = {
      arena, TOOL, "LAYOUT --shape SHAPE [--to LAYOUT] [options]",
      "Draws which thread holds each element under a layout, or its place and bank in shared\n"
      "memory. LAYOUT is an attribute such as '#ttg.blocked<{...}>', or a tensor or memdesc type."};
  const Flag flags[] = {
      {"--shape", "SHAPE", "Such as 64x32xf16; the elements are f32 if left out",
       .string = &request->shape},
      {"--to", "LAYOUT", "Also draw this layout, and what moving the elements into it costs",
       .string = &request->to},
      {"--aliases", "FILE", "IR whose names, such as #mma, the layouts may use",
       .string = &request->aliases},
      {"--target", "sm_NN", "The GPU, for costs (default: sm_80)", .string = &request->target},
      {"--svg", "FILE", "Write SVG instead of text; '-' is standard output",
       .string = &request->svg},
      {"--rows", "N", "The most rows to draw (default: 64)", .count = &request->viewer.max_rows},
      {"--columns", "N", "The most columns to draw (default: 32)",
       .count = &request->viewer.max_columns},
      {"--color", NULL, "Use colour even if the output is not a terminal",
       .on = &request->in_color},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  if (!flags_parse(&line, argc, argv, &request->layout, status)) return false;
  Error error;
  if (check_request(request, &error)) return true;
  *status = usage_error(TOOL, "%s", error.message);
  return false;
}

// The module that holds the types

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

// The definitions ahead of the file's first module.
static bool append_aliases(Text *text, const char *path, Error *error) {
  FileData file;
  if (!read_file(text->arena, path, &file, error)) return false;
  const char *line = source_read(text->arena, path, file.at, file.size)->text.at;
  for (; *(line += strspn(line, " \t\n")) == '#' || *line == '/'; line += strcspn(line, "\n"))
    if (*line == '#' && strncmp(line, "#loc", strlen("#loc")) != 0)
      text_format(text, "%.*s\n", (int)strcspn(line, "\n"), line);
  return true;
}

static const char *module_text(Arena *arena, const Request *request, Error *error) {
  Text text = {.arena = arena};
  if (request->aliases && !append_aliases(&text, request->aliases, error)) return NULL;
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
  return encoding_num_warps(encoding_of(from)) == encoding_num_warps(encoding_of(to)) ||
         loc_error(loc, "both layouts need the same number of warps");
}

static bool view_module(const Request *request, Op module, Pictures *pictures) {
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

static int serve(Arena *arena, const Request *request) {
  Error error;
  const char *text = module_text(arena, request, &error);
  if (!text) return report_failure(TOOL, &error);
  Compilation *parsed =
      compilation_open_text(NAME, text, &(CompileOptions){.on_diagnostic = print_diagnostic});
  Pictures pictures = {0};
  bool is_drawn = parsed && view_module(request, compilation_module(parsed), &pictures);
  compilation_close(parsed);
  if (!is_drawn) return STATUS_FAILED;

  Text out = {.arena = arena};
  if (request->svg) draw_as_svg(&out, pictures);
  else draw_as_text(&out, pictures, request->in_color || output_takes_color());
  return write_file(request->svg ? request->svg : "-", out.at, out.length, &error)
             ? STATUS_OK
             : report_failure(TOOL, &error);
}

int tt_layout_main(int argc, char **argv) {
  Arena arena = {0};
  Request request;
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) status = serve(&arena, &request);
  arena_free(&arena);
  return status;
}
