// Reads launch.json.
#include "exec/launch/files.h"

#include "exec/launch/json_fields.h"
#include "utils/platform.h"

uint32_t grid_limit(int axis) { return axis == 0 ? INT32_MAX : UINT16_MAX; }

static bool read_grid(const Reader *reader, Field field, uint32_t *grid) {
  int rank = field_length(field);
  if (rank < 1 || rank > 3) return field_expected(reader, field, "an array of 1 to 3 sizes");
  for (int axis = 0; axis < 3; axis++) {
    int64_t size = 1;
    if (axis < rank &&
        !field_integer(reader, field_item(reader, field, axis), 0, grid_limit(axis), &size))
      return false;
    grid[axis] = (uint32_t)size;
  }
  return true;
}

static bool read_descriptor(const Reader *reader, Field field, Descriptor *descriptor) {
  const int64_t largest_stride = FIRST_GLOBAL_ADDRESS;
  if (!field_check_keys(reader, field, "shape, strides, padding")) return false;
  Field shape = field_member(reader, field, "shape");
  Field strides = field_member(reader, field, "strides");
  Field padding = field_member(reader, field, "padding");
  descriptor->rank = field_length(shape);
  if (descriptor->rank < 1 || descriptor->rank > MAX_DESCRIPTOR_RANK)
    return field_expected(reader, shape, "an array of 1 to 5 sizes");
  if (field_length(strides) != descriptor->rank)
    return field_expected(reader, strides, "an array as long as the shape");
  for (int d = 0; d < descriptor->rank; d++)
    if (!field_integer(reader, field_item(reader, shape, d), 0, INT32_MAX, &descriptor->shape[d]) ||
        !field_integer(reader, field_item(reader, strides, d), 0, largest_stride,
                       &descriptor->strides[d]))
      return false;
  const char *fill =
      field_is(padding, json_type_string) ? json_object_get_string(padding.value) : "";
  descriptor->pad_with_nan = strcmp(fill, "nan") == 0;
  return !padding.present || descriptor->pad_with_nan || strcmp(fill, "zero") == 0 ||
         field_expected(reader, padding, "\"zero\" or \"nan\"");
}

static bool read_buffer(const Reader *reader, Field field, GivenArgument *given) {
  if (!field_check_keys(reader, field, "file, offset, descriptor")) return false;
  const char *name = field_string(reader, field_member(reader, field, "file"), "a file name");
  if (!name) return false;
  const char *directory = path_directory(reader->arena, reader->path);
  given->kind = GIVEN_FILE;
  given->text = path_is_absolute(name) ? name : path_join(reader->arena, directory, name);
  Field offset = field_member(reader, field, "offset");
  Field descriptor = field_member(reader, field, "descriptor");
  if (offset.present && !field_integer(reader, offset, 0, FIRST_GLOBAL_ADDRESS, &given->offset))
    return false;
  return !descriptor.present || read_descriptor(reader, descriptor, &given->descriptor);
}

// JSON has no words for these, so they may come as strings, or bare as Python writes them.
static bool is_special_float(Field field) {
  static const char *const WORDS[] = {"inf", "-inf", "nan", "Infinity", "-Infinity", "NaN"};
  for (int i = 0; field_is(field, json_type_string) && i < COUNT_OF(WORDS); i++)
    if (!strcmp(json_object_get_string(field.value), WORDS[i])) return true;
  return false;
}

static bool read_argument(const Reader *reader, Field field, GivenArgument *given) {
  given->field = arena_format(reader->arena, "%s: %s", reader->path, field.name);
  if (field_is(field, json_type_object)) return read_buffer(reader, field, given);
  if (!field_is(field, json_type_int) && !field_is(field, json_type_double) &&
      !field_is(field, json_type_boolean) && !is_special_float(field))
    return field_expected(reader, field, "a number, a boolean or {\"file\": ...}");
  given->kind = GIVEN_NUMBER;
  given->text = arena_format(reader->arena, "%s", json_object_get_string(field.value));
  // json-c clamps a larger integer, which then has digits that the file does not.
  if (field_is(field, json_type_int) && !strstr(reader->text, given->text))
    return field_error(reader, field, "the integer does not fit in 64 bits");
  return true;
}

static bool read_launch(const Reader *reader, Field root, LaunchFile *file) {
  if (!field_check_keys(reader, root, "grid, args, num_warps, num_stages, num_ctas") ||
      !read_grid(reader, field_member(reader, root, "grid"), file->grid) ||
      !field_option(reader, root, "num_warps", true, &file->num_warps) ||
      !field_option(reader, root, "num_stages", false, &file->num_stages) ||
      !field_option(reader, root, "num_ctas", true, &file->num_ctas))
    return false;
  // No stages means no pipelining, as one does.
  if (field_member(reader, root, "num_stages").value && file->num_stages == 0) file->num_stages = 1;
  Field arguments = field_member(reader, root, "args");
  file->argument_count = field_length(arguments);
  if (file->argument_count < 0) return field_expected(reader, arguments, "an array");
  file->arguments = NEW(reader->arena, GivenArgument, file->argument_count);
  for (int i = 0; i < file->argument_count; i++)
    if (!read_argument(reader, field_item(reader, arguments, i), &file->arguments[i])) return false;
  return true;
}

bool read_launch_file(Arena *arena, const char *path, LaunchFile *file, Error *error) {
  Reader reader = {arena, path, read_json_text(arena, path, error), error};
  *file = (LaunchFile){.path = path};
  Json *root = reader.text ? parse_json_object(&reader) : NULL;
  bool read = root && read_launch(&reader, (Field){root, "", true}, file);
  json_object_put(root);
  return read;
}
