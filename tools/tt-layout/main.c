// tt-layout: draws a layout for a shape.
#include "debug/layout/subject.h"
#include "tools/common/flags.h"
#include "tools/tools.h"
#include "utils/platform.h"

#include <string.h>

static const char TOOL[] = "tt-layout";

typedef struct Request {
  LayoutRequest drawn;
  const char *svg, *target;
  bool in_color;
} Request;

static bool check_request(Request *request, Error *error) {
  enum { MAX_CELLS = 1 << 20 };
  Viewer *viewer = &request->drawn.viewer;
  if ((int64_t)viewer->max_rows * viewer->max_columns > MAX_CELLS)
    return fail(error, "--rows and --columns allow at most %d cells", MAX_CELLS);
  if (!request->drawn.shape && *request->drawn.layout == '#')
    return fail(error, "a layout needs a shape, such as --shape 64x32xf16");
  if (request->drawn.shape && strchr(request->drawn.shape, ',') &&
      !strchr(request->drawn.shape, '<'))
    return fail(error, "a shape is written with x, such as --shape 64x32xf16");
  if (*request->drawn.layout != '#' && !strchr(request->drawn.layout, '<'))
    return fail(error, "'%s' is not a layout; an alias starts with #, and needs quotes in a shell",
                request->drawn.layout);
  viewer->target = request->target ? target_parse(request->target, error) : target_default();
  return viewer->target;
}

static bool parse_request(Arena *arena, int argc, char **argv, Request *request, int *status) {
  *request = (Request){
      {.viewer = {arena, .max_rows = 64, .max_columns = 32}, .on_diagnostic = print_diagnostic}};
  CommandLine line = {
      arena, TOOL, "LAYOUT --shape SHAPE [--to LAYOUT] [options]",
      "Draws which thread holds each element under a layout, or its place and bank in shared\n"
      "memory. LAYOUT is an attribute such as '#ttg.blocked<{...}>', or a tensor or memdesc type."};
  const Flag flags[] = {
      {"--shape", "SHAPE", "Such as 64x32xf16; the elements are f32 if left out",
       .string = &request->drawn.shape},
      {"--to", "LAYOUT", "Also draw this layout, and what moving the elements into it costs",
       .string = &request->drawn.to},
      {"--aliases", "FILE", "IR whose names, such as #mma, the layouts may use",
       .string = &request->drawn.aliases},
      {"--target", "sm_NN", "The GPU, for costs (default: sm_80)", .string = &request->target},
      {"--svg", "FILE", "Write SVG instead of text; '-' is standard output",
       .string = &request->svg},
      {"--rows", "N", "The most rows to draw (default: 64)",
       .count = &request->drawn.viewer.max_rows},
      {"--columns", "N", "The most columns to draw (default: 32)",
       .count = &request->drawn.viewer.max_columns},
      {"--color", NULL, "Use colour even if the output is not a terminal",
       .on = &request->in_color},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  if (!flags_parse(&line, argc, argv, &request->drawn.layout, status)) return false;
  Error error;
  if (check_request(request, &error)) return true;
  *status = usage_error(TOOL, "%s", error.message);
  return false;
}

static int serve(Arena *arena, const Request *request) {
  Error error;
  Outputs outputs = {arena};
  outputs_protect(&outputs, request->drawn.aliases);
  if (!outputs_plan(&outputs, "--svg", request->svg, &error))
    return usage_error(TOOL, "%s", error.message);
  Pictures pictures = {0};
  if (!view_layouts(&request->drawn, &pictures, &error))
    return *error.message ? report_failure(TOOL, &error) : STATUS_FAILED;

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
