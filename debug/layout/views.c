// A grid's columns are the last dimension and its rows all the others; a vector is cut into rows of
// 32. Costs come from the planners that the lowering uses, so they describe the code that we emit.
#include "debug/layout/views.h"

#include "debug/layout/placement.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/verify.h"
#include "gpu/conversion.h"
#include "utils/bits.h"

#include <inttypes.h>

enum { BANKS = BANK_ROW_BYTES / BANK_BYTES, MATRIX_ROWS = 8 };

#define REMARK(viewer, picture, ...)                                                               \
  PUSH((viewer)->arena, (picture)->remarks, arena_format((viewer)->arena, __VA_ARGS__))

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

// Grids

static int row_length(const Shape *shape) {
  return (int)(shape->rank == 1 ? MIN(shape->size[0], WARP_SIZE) : shape->size[shape->rank - 1]);
}

// The first `dims` coordinates of an element.
static const char *coordinates(Arena *arena, const Shape *shape, int64_t element, int dims) {
  Text text = {.arena = arena};
  int64_t stride = shape_elements(shape);
  for (int dim = 0; dim < dims; dim++) {
    stride /= shape->size[dim];
    text_format(&text, "%s%" PRId64, dim ? "," : "", element / stride % shape->size[dim]);
  }
  return text_string(&text);
}

typedef Cell Painter(Arena *arena, const void *subject, uint32_t element);

static void add_grid(const Viewer *viewer, Picture *picture, Type type, Painter *paint,
                     const void *subject) {
  Arena *arena = viewer->arena;
  Shape shape = any_shape_of(type);
  int columns = row_length(&shape), rows = (int)(shape_elements(&shape) / columns);
  picture->rows = MIN(rows, viewer->max_rows);
  picture->columns = MIN(columns, viewer->max_columns);
  if (picture->rows < rows || picture->columns < columns)
    REMARK(viewer, picture, "Showing %d of %d rows and %d of %d columns; see --rows and --columns.",
           picture->rows, rows, picture->columns, columns);
  for (int column = 0; column < picture->columns; column++)
    PUSH(arena, picture->column_names, arena_format(arena, "%d", column));
  Cell *cell = picture->cells = NEW(arena, Cell, picture->rows * picture->columns);
  for (int row = 0; row < picture->rows; row++) {
    int first = row * columns;
    PUSH(arena, picture->row_names, coordinates(arena, &shape, first, MAX(1, shape.rank - 1)));
    for (int element = first; element < first + picture->columns; element++, cell++) {
      *cell = paint(arena, subject, element);
      cell->detail = arena_format(arena, "[%s]: %s",
                                  coordinates(arena, &shape, element, shape.rank), cell->detail);
    }
  }
}

// Registers

static int owner_of(const Layout *layout, uint32_t element) {
  Bases threads = layout_threads(layout);
  return (int)bases_invert(&threads, element);
}

// A chequerboard whose squares are the threads' runs.
static bool is_dark_square(const Layout *layout, uint32_t element) {
  bool is_dark = false;
  for (int dim = 0; dim < layout->rank; dim++) {
    uint32_t in_lanes = bases_mask(&layout->lanes) & layout_dim_mask(layout, dim);
    is_dark ^= (element & in_lanes & -in_lanes) != 0;
  }
  return is_dark;
}

static int block_threads(const Layout *layout) { return WARP_SIZE << layout->warps.count; }

static Cell paint_owner(Arena *arena, const void *subject, uint32_t element) {
  const Layout *layout = subject;
  int owner = owner_of(layout, element), reg = layout_register_of(layout, element);
  int block = owner / block_threads(layout), thread = owner % block_threads(layout);
  Cell cell = {arena_format(arena, "T%d:%d", thread, reg),
               arena_format(arena, "warp %d, lane %d, register %d", thread / WARP_SIZE,
                            thread % WARP_SIZE, reg),
               owner / WARP_SIZE, is_dark_square(layout, element)};
  if (!layout->blocks.count) return cell;
  cell.label = arena_format(arena, "B%d:%s", block, cell.label);
  cell.detail = arena_format(arena, "block %d, %s", block, cell.detail);
  return cell;
}

const char *describe_threads(Arena *arena, Type tensor) {
  Layout layout = layout_of(tensor);
  int warps = 1 << layout.warps.count, registers = layout_register_count(&layout);
  Text text = {.arena = arena};
  if (layout.blocks.count) text_format(&text, "%d blocks of ", 1 << layout.blocks.count);
  text_format(&text, "%d warp%s; each thread holds %d element%s, in runs of ", warps, plural(warps),
              registers, plural(registers));
  for (int dim = 0; dim < layout.rank; dim++)
    text_format(&text, "%s%d", dim ? "x" : "", layout_run_length(&layout, dim));
  uint32_t copies = layout_copy_mask(&layout);
  if (copies) text_format(&text, "; each element is in %d threads", 1 << count_ones(copies));
  text_format(&text, ".");
  return text.at;
}

static void view_tensor(const Viewer *viewer, Picture *picture, Type tensor) {
  Layout layout = layout_of(tensor);
  REMARK(viewer, picture, "%s", describe_threads(viewer->arena, tensor));
  REMARK(viewer, picture, "A cell is %sTthread:register, coloured by warp.",
         layout.blocks.count ? "Bblock:" : "");
  if (layout_copy_mask(&layout))
    REMARK(viewer, picture, "Threads that differ from it only in the bits 0x%x hold copies.",
           layout_copy_mask(&layout));
  add_grid(viewer, picture, tensor, paint_owner, &layout);
}

// Shared memory

typedef struct Placed {
  const int64_t *offsets;
  int element_bytes;
} Placed;

static Cell paint_bank(Arena *arena, const void *subject, uint32_t element) {
  const Placed *placed = subject;
  int64_t offset = placed->offsets[element];
  int bank = (int)(offset / BANK_BYTES % BANKS);
  return (Cell){arena_format(arena, "%" PRId64 ":%d", offset / placed->element_bytes, bank),
                arena_format(arena, "byte %" PRId64 ", bank %d", offset, bank),
                bank * BANK_BYTES / MAX_VECTOR_BYTES, bank % 2};
}

// Passes over the banks to read the elements that these index bits span, for each one needed at
// best.
static int conflicts_of(Arena *arena, const Placed *placed, const Bases *elements) {
  VEC(int64_t) words = {0};
  int in_bank[BANKS] = {0}, passes = 0;
  for (uint32_t i = 0; i < 1U << elements->count; i++)
    for (int byte = 0; byte < placed->element_bytes; byte += BANK_BYTES) {
      int64_t word = (placed->offsets[bases_apply(elements, i)] + byte) / BANK_BYTES;
      bool is_new = true;
      FOR_EACH (seen, words) is_new &= *seen != word;
      if (is_new) PUSH(arena, words, word);
      in_bank[word % BANKS] += is_new;
      passes = MAX(passes, in_bank[word % BANKS]);
    }
  return passes / MAX(1, (words.count + BANKS - 1) / BANKS);
}

static void span_along(Bases *elements, const Shape *shape, int dim, int64_t count) {
  Layout layout = layout_empty(shape);
  for (int64_t step = 1; step < MIN(count, shape->size[dim]); step *= 2)
    bases_push(elements, (uint32_t)step << layout_dim_shift(&layout, dim));
}

static const char *conflict_text(Arena *arena, int conflicts) {
  return conflicts > 1 ? arena_format(arena, "%d-way bank conflicts", conflicts)
                       : "no bank conflicts";
}

static void view_buffer(const Viewer *viewer, Picture *picture, Type buffer) {
  Placed shared = {place_elements(viewer->arena, buffer), stored_bytes(buffer)};
  Shape shape = any_shape_of(buffer);
  int contiguous = shape.rank - 1;
  int64_t last = 0;
  for (int64_t i = 0, count = shape_elements(&shape); i < count; i++)
    last = MAX(last, shared.offsets[i]);
  REMARK(viewer, picture, "%" PRId64 " bytes.", last + shared.element_bytes);
  for (int dim = 0; dim < shape.rank; dim++) {
    Bases line = {0};
    span_along(&line, &shape, dim, WARP_SIZE);
    if (!line.count) continue;
    if (shared.offsets[line.at[0]] == shared.element_bytes) contiguous = dim;
    REMARK(viewer, picture, "A warp that reads along dimension %d, an element a lane: %s.", dim,
           conflict_text(viewer->arena, conflicts_of(viewer->arena, &shared, &line)));
  }
  if (shape.rank == 2) {
    Bases matrix = {0};
    span_along(&matrix, &shape, contiguous, MAX_VECTOR_BYTES / shared.element_bytes);
    span_along(&matrix, &shape, 1 - contiguous, MATRIX_ROWS);
    REMARK(viewer, picture, "Eight rows of 16 bytes, as ldmatrix reads: %s.",
           conflict_text(viewer->arena, conflicts_of(viewer->arena, &shared, &matrix)));
  }
  REMARK(viewer, picture, "A cell is offset:bank, in elements, coloured by groups of four banks.");
  add_grid(viewer, picture, buffer, paint_bank, &shared);
}

Picture view_layout(const Viewer *viewer, Type type) {
  Picture picture = {type_string(viewer->arena, type)};
  if (is_memdesc(type)) view_buffer(viewer, &picture, type);
  else view_tensor(viewer, &picture, type);
  return picture;
}

// Moves

static void describe_access(const Viewer *viewer, Picture *picture, const SharedAccess *access,
                            int element_bytes, bool is_store) {
  const char *name = is_store ? "st" : "ld";
  const char *kind = access->kind == ACCESS_VECTOR   ? ".shared"
                     : access->kind == ACCESS_MATRIX ? "matrix"
                                                     : "matrix.trans";
  int bytes = element_bytes << access->inner.count;
  REMARK(viewer, picture, "Each thread: %d %s%s of %d byte%s, with %s.", 1 << access->outer.count,
         name, kind, bytes, plural(bytes), conflict_text(viewer->arena, access->conflicts));
}

static Picture view_access(const Viewer *viewer, Type tensor, Type buffer, bool is_store) {
  Picture picture = {is_store ? "Storing" : "Loading"};
  Layout layout = layout_of(tensor);
  SharedLayout shared = buffer_layout(buffer);
  bool matrices = target_has(viewer->target, is_store ? FEATURE_STMATRIX : FEATURE_LDMATRIX);
  SharedAccess access = plan_shared_access(&layout, &shared, matrices);
  describe_access(viewer, &picture, &access, shared.element_bytes, is_store);
  return picture;
}

// Whether an element comes to each of its new holders from that thread itself, from its warp, from
// its block, or from another. The farthest counts.
static Cell paint_distance(Arena *arena, const void *subject, uint32_t element) {
  const Layout *from = subject, *to = from + 1;
  uint32_t differs = (uint32_t)(owner_of(from, element) ^ owner_of(to, element));
  differs = (differs | layout_copy_mask(to)) & ~layout_copy_mask(from);
  const char *detail =
      arena_format(arena, "thread %d to thread %d", owner_of(from, element), owner_of(to, element));
  if (!differs) return (Cell){".", detail, NO_COLOR};
  if (differs >= (uint32_t)block_threads(from)) return (Cell){"B", detail, 2, true};
  return differs < WARP_SIZE ? (Cell){"l", detail, 0} : (Cell){"W", detail, 1, true};
}

static void describe_scratch(const Viewer *viewer, Picture *picture, const Layout *layouts,
                             int bytes) {
  ScratchPlan plan =
      plan_scratch(layouts, layouts + 1, bytes, SCRATCH_BUDGET_BYTES, viewer->target);
  int rounds = 1 << plan.rounds.count;
  REMARK(viewer, picture, "Through %d bytes of shared memory, in %d round%s with a barrier.",
         plan.bytes, rounds, plural(rounds));
  describe_access(viewer, picture, &plan.store, bytes, true);
  describe_access(viewer, picture, &plan.load, bytes, false);
}

static Picture view_conversion(const Viewer *viewer, Type from, Type to) {
  Picture picture = {"Converting"};
  const Layout layouts[] = {layout_of(from), layout_of(to)};
  int bytes = stored_bytes(from);
  switch (conversion_kind(layouts, layouts + 1)) {
  case CONVERT_RENAME:
    REMARK(viewer, &picture, "Free: every thread already has its elements.");
    return picture;
  case CONVERT_SHUFFLE:
    REMARK(viewer, &picture, "By shuffles inside each warp, with no shared memory or barrier.");
    break;
  case CONVERT_SHARED: describe_scratch(viewer, &picture, layouts, bytes); break;
  case CONVERT_PEERS:
    REMARK(viewer, &picture, "Blocks store to each other, and every barrier spans the cluster.");
    describe_scratch(viewer, &picture, layouts, bytes);
  }
  REMARK(viewer, &picture, "Estimated cost: %" PRId64 " issue slots for each warp.",
         conversion_cost(layouts, layouts + 1, bytes));
  REMARK(viewer, &picture,
         "An element stays (.), goes to another lane (l) or to another warp (W)%s.",
         layouts->blocks.count ? " or block (B)" : "");
  add_grid(viewer, &picture, from, paint_distance, layouts);
  return picture;
}

Picture view_move(const Viewer *viewer, Type from, Type to) {
  if (is_memdesc(to)) return view_access(viewer, from, to, true);
  if (is_memdesc(from)) return view_access(viewer, to, from, false);
  return view_conversion(viewer, from, to);
}
