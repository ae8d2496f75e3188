// A launch's buffers after the run: as files, or as a summary.
#include "exec/launch/inputs.h"

#include "utils/platform.h"
#include "utils/text.h"

#include <inttypes.h>
#include <math.h>

enum { SHOWN_VALUES = 8 };

static bool same_path(const char *a, const char *b) { return a && b && strcmp(a, b) == 0; }

static bool check_output(Arena *arena, const Inputs *inputs, const Input *output,
                         const char *directory, Error *error) {
  const char *path = path_join(arena, directory, output->file_name);
  const char *existing = path_resolve(arena, path);
  FOR_EACH (input, inputs->buffers) {
    if (input != output && strcmp(input->file_name, output->file_name) == 0)
      return fail(error, "two buffers would be written to %s; rename one file", path);
    if (input->path && same_path(existing, path_resolve(arena, input->path)))
      return fail(error, "writing %s would replace an input; choose another directory", path);
  }
  if (existing && !same_path(path_directory(arena, existing), path_resolve(arena, directory)))
    return fail(error, "%s is a link that leads out of %s; remove it", path, directory);
  return true;
}

bool check_output_directory(const Inputs *inputs, const char *directory, Error *error) {
  Arena arena = {0};
  bool safe = true;
  FOR_EACH (output, inputs->buffers)
    safe = safe && check_output(&arena, inputs, output, directory, error);
  arena_free(&arena);
  return safe;
}

static bool write_output(const Input *input, const char *path, Error *error) {
  Buffer *buffer = input->buffer;
  Extent extent = buffer_extent(buffer);
  uint64_t size = (uint64_t)(extent.end - extent.begin);
  const uint8_t *bytes = buffer_bytes(buffer, extent.begin, size);
  if (!bytes)
    return fail(error, "cannot write %s: the kernel's accesses span %" PRIu64 " bytes", path, size);
  Array array = input->array;
  if (!input->path) array = flat_array(buffer->type, bytes, size / data_bytes(buffer->type));
  array.data = bytes;
  return npy_write(path, &array, error);
}

bool write_outputs(const Inputs *inputs, const char *directory, Error *error) {
  Arena arena = {0};
  bool written = make_directories(directory, error);
  FOR_EACH (input, inputs->buffers)
    written = written && write_output(input, path_join(&arena, directory, input->file_name), error);
  arena_free(&arena);
  return written;
}

// Of the elements that changed.
typedef struct {
  DataType type;
  uint64_t count, nan_count;
  int64_t first, last; // indices
  uint64_t least, greatest, shown[SHOWN_VALUES];
  double sum;
} Changes;

static void note_change(Changes *changes, int64_t index, uint64_t bits) {
  double value = data_to_double(changes->type, bits);
  bool first_number = changes->count == changes->nan_count;
  if (changes->count == 0) changes->first = index;
  if (changes->count < SHOWN_VALUES) changes->shown[changes->count] = bits;
  changes->last = index;
  changes->count++;
  if (isnan(value)) {
    changes->nan_count++;
    return;
  }
  changes->sum += value;
  if (first_number || value < data_to_double(changes->type, changes->least)) changes->least = bits;
  if (first_number || value > data_to_double(changes->type, changes->greatest))
    changes->greatest = bits;
}

static Changes find_changes(const Input *input) {
  const Buffer *buffer = input->buffer;
  int width = data_bytes(buffer->type);
  Changes changes = {.type = buffer->type};
  FOR_RUNS (run, buffer) {
    for (int64_t at = run.begin; at + width <= run.end; at += width) {
      uint64_t now = load_bits(buffer->bytes + at, width);
      uint64_t before = input->path ? load_bits(input->array.data + at, width)
                                    : buffer_generated_element(buffer, at);
      if (now != before) note_change(&changes, at / width, now);
    }
  }
  return changes;
}

static void print_changes(const char *name, const Changes *changes, FILE *stream) {
  DataType type = changes->type;
  uint64_t numbers = changes->count - changes->nan_count;
  fprintf(stream, "%s: %" PRIu64 " %s element%s changed, from [%" PRId64 "] to [%" PRId64 "]\n ",
          name, changes->count, data_name(type), changes->count == 1 ? "" : "s", changes->first,
          changes->last);
  for (uint64_t i = 0; i < changes->count && i < SHOWN_VALUES; i++)
    fprintf(stream, " %s", data_text(type, changes->shown[i]).at);
  fputs(changes->count > SHOWN_VALUES ? " ...\n" : "\n", stream);
  if (changes->count <= SHOWN_VALUES) return;
  if (numbers > 0)
    fprintf(stream, "  min %s, max %s, mean %g", data_text(type, changes->least).at,
            data_text(type, changes->greatest).at, changes->sum / (double)numbers);
  if (changes->nan_count > 0)
    fprintf(stream, "%s %" PRIu64 " NaN", numbers > 0 ? "," : " ", changes->nan_count);
  fputc('\n', stream);
}

void print_summary(const Inputs *inputs, FILE *stream) {
  bool any = false;
  FOR_EACH (input, inputs->buffers) {
    Changes changes = find_changes(input);
    if (changes.count > 0) print_changes(input->buffer->name, &changes, stream);
    any |= changes.count > 0;
  }
  if (!any) fputs("no buffer changed\n", stream);
}

const char *launch_flags(Arena *arena, const Launch *launch, const Signature *signature) {
  Text flags = {.arena = arena};
  text_format(&flags, "--grid %" PRIu32 ",%" PRIu32 ",%" PRIu32, launch->grid[0], launch->grid[1],
              launch->grid[2]);
  for (size_t i = 0; i < launch->argument_count; i++) {
    const Parameter *parameter = &signature->at[i];
    if (launch->arguments[i].kind != PARAMETER_SCALAR || parameter->kind != PARAMETER_SCALAR)
      continue;
    DataText value = data_text(parameter->type, launch->arguments[i].bits);
    if (parameter->name) text_format(&flags, " --arg %s=%s", parameter->name, value.at);
    else text_format(&flags, " --arg %zu=%s", i, value.at);
  }
  return flags.at;
}
