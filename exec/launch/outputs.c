// A launch's buffers after the run: as files, or as a summary.
#include "exec/launch/inputs.h"

#include "utils/platform.h"
#include "utils/text.h"

#include <inttypes.h>
#include <math.h>

enum { SHOWN_VALUES = 8 };

void protect_request(const InputRequest *request, Outputs *outputs) {
  const LaunchFile *file = request->file;
  if (file) outputs_protect(outputs, file->path);
  for (int i = 0; file && i < file->argument_count; i++)
    if (file->arguments[i].kind == GIVEN_FILE) outputs_protect(outputs, file->arguments[i].text);
  FOR_EACH (setting, request->settings)
    if (strstr(*setting, ".npy")) outputs_protect(outputs, strchr(*setting, '=') + 1);
}

static bool leads_out_of(Arena *arena, const char *path, const char *directory) {
  const char *existing = path_resolve(arena, path);
  const char *resolved = path_resolve(arena, directory);
  return existing && resolved && strcmp(path_directory(arena, existing), resolved) != 0;
}

bool plan_buffer_files(const Inputs *inputs, const char *directory, Outputs *outputs,
                       Error *error) {
  FOR_EACH (input, inputs->buffers) {
    const char *path = path_join(outputs->arena, directory, input->file_name);
    for (const Input *earlier = inputs->buffers.at; earlier < input; earlier++)
      if (!strcmp(earlier->file_name, input->file_name))
        return fail(error, "two buffers would be written to %s; rename one file", path);
    if (!outputs_plan(outputs, "--out", path, error)) return false;
    if (leads_out_of(outputs->arena, path, directory))
      return fail(error, "%s is a link that leads out of %s; remove it", path, directory);
  }
  return true;
}

static bool add_buffer_file(const Input *input, const char *path, Outputs *outputs, Error *error) {
  Buffer *buffer = input->buffer;
  Extent extent = buffer_extent(buffer);
  uint64_t size = (uint64_t)(extent.end - extent.begin);
  const uint8_t *bytes = buffer_bytes(buffer, extent.begin, size);
  if (!bytes)
    return fail(error, "cannot write %s: the kernel's accesses span %" PRIu64 " bytes", path, size);
  Array array = input->array;
  if (!input->path) array = flat_array(buffer->type, bytes, size / data_bytes(buffer->type));
  array.data = bytes;
  Text file = npy_bytes(outputs->arena, &array);
  outputs_add(outputs, "--out", path, file.at, file.length);
  return true;
}

bool write_buffer_files(const Inputs *inputs, const char *directory, Outputs *outputs,
                        Error *error) {
  FOR_EACH (input, inputs->buffers)
    if (!add_buffer_file(input, path_join(outputs->arena, directory, input->file_name), outputs,
                         error))
      return false;
  return make_directories(directory, error) && outputs_write(outputs, error);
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

static void describe_changes(const char *name, const Changes *changes, Text *text) {
  DataType type = changes->type;
  uint64_t numbers = changes->count - changes->nan_count;
  text_format(text, "%s: %" PRIu64 " %s element%s changed, from [%" PRId64 "] to [%" PRId64 "]\n ",
              name, changes->count, data_name(type), changes->count == 1 ? "" : "s", changes->first,
              changes->last);
  for (uint64_t i = 0; i < changes->count && i < SHOWN_VALUES; i++)
    text_format(text, " %s", data_text(type, changes->shown[i]).at);
  text_format(text, changes->count > SHOWN_VALUES ? " ...\n" : "\n");
  if (changes->count <= SHOWN_VALUES) return;
  if (numbers > 0)
    text_format(text, "  min %s, max %s, mean %g", data_text(type, changes->least).at,
                data_text(type, changes->greatest).at, changes->sum / (double)numbers);
  if (changes->nan_count > 0)
    text_format(text, "%s %" PRIu64 " NaN", numbers > 0 ? "," : " ", changes->nan_count);
  text_format(text, "\n");
}

const char *summarize_changes(Arena *arena, const Inputs *inputs) {
  Text text = {.arena = arena};
  FOR_EACH (input, inputs->buffers) {
    Changes changes = find_changes(input);
    if (changes.count > 0) describe_changes(input->buffer->name, &changes, &text);
  }
  return text.length ? text.at : "no buffer changed\n";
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

const char *request_flags(Arena *arena, const InputRequest *request) {
  Text text = {.arena = arena};
  const uint32_t *grid = request->grid;
  if (request->file) text_format(&text, " --launch=%s", shell_quote(arena, request->file->path));
  if (grid) text_format(&text, " --grid=%u,%u,%u", grid[0], grid[1], grid[2]);
  FOR_EACH (setting, request->settings)
    text_format(&text, " --arg %s", shell_quote(arena, *setting));
  if (request->seed) text_format(&text, " --seed=%" PRIu64, request->seed);
  if (request->values) text_format(&text, " --values=%s", contents_name(request->values));
  return text_string(&text);
}
