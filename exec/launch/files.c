// Reads launch files and metadata. A value travels with its name, so that a message can read
// "launch.json: args[1].descriptor.shape[0]: ...".
#include "exec/launch/files.h"

#include "utils/platform.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <limits.h>

typedef struct json_object Json;

typedef struct {
  Arena *arena;
  const char *path, *text;
  Error *error;
} Reader;

// A value and its name in messages. JSON's null is a null pointer, so `present` is kept apart.
typedef struct {
  Json *value;
  const char *name;
  bool present;
} Field;

static bool complain(const Reader *reader, Field field, const char *problem) {
  return fail(reader->error, "%s: %s%s%s", reader->path, field.name, *field.name ? ": " : "",
              problem);
}

static bool expected(const Reader *reader, Field field, const char *what) {
  const char *got = json_object_to_json_string_ext(field.value, JSON_C_TO_STRING_NOSLASHESCAPE);
  return complain(reader, field,
                  field.present ? arena_format(reader->arena, "expected %s, got %.60s", what, got)
                                : arena_format(reader->arena, "missing; expected %s", what));
}

static Field member(const Reader *reader, Field object, const char *key) {
  Field field = {
      .name = arena_format(reader->arena, "%s%s%s", object.name, *object.name ? "." : "", key)};
  field.present = json_object_object_get_ex(object.value, key, &field.value);
  return field;
}

static Field item(const Reader *reader, Field array, int index) {
  return (Field){json_object_array_get_idx(array.value, (size_t)index),
                 arena_format(reader->arena, "%s[%d]", array.name, index), true};
}

static bool is(Field field, json_type type) { return json_object_is_type(field.value, type); }

// -1 if it is not an array.
static int length_of(Field field) {
  return is(field, json_type_array) ? (int)json_object_array_length(field.value) : -1;
}

// `keys` is the list as a message shows it. A misspelt key would otherwise be silently ignored.
static bool check_keys(const Reader *reader, Field object, const char *keys) {
  if (!is(object, json_type_object)) return expected(reader, object, "an object");
  const char *list = arena_format(reader->arena, ", %s,", keys);
  json_object_object_foreach(object.value, key, value) {
    (void)value;
    if (strchr(key, ',') || !strstr(list, arena_format(reader->arena, ", %s,", key)))
      return complain(reader, member(reader, object, key),
                      arena_format(reader->arena, "unknown field; the fields here are %s", keys));
  }
  return true;
}

static bool read_integer(const Reader *reader, Field field, int64_t least, int64_t most,
                         int64_t *value) {
  *value = json_object_get_int64(field.value);
  bool whole = is(field, json_type_int) || (is(field, json_type_double) &&
                                            json_object_get_double(field.value) == (double)*value);
  if (whole && *value >= least && *value <= most) return true;
  return expected(
      reader, field,
      arena_format(reader->arena, "an integer from %" PRId64 " to %" PRId64, least, most));
}

// Leaves `count` alone if the field is absent or null.
static bool read_option(const Reader *reader, Field object, const char *key, bool power_of_two,
                        int *count) {
  enum { LARGEST_OPTION = 1024 };
  Field field = member(reader, object, key);
  int64_t value;
  if (!field.value) return true;
  if (!read_integer(reader, field, power_of_two, LARGEST_OPTION, &value)) return false;
  if (power_of_two && (value & (value - 1))) return expected(reader, field, "a power of two");
  *count = (int)value;
  return true;
}

static const char *read_string(const Reader *reader, Field field, const char *what) {
  const char *text = is(field, json_type_string) ? json_object_get_string(field.value) : "";
  if (*text && strlen(text) == (size_t)json_object_get_string_len(field.value))
    return arena_string(reader->arena, text, strlen(text));
  expected(reader, field, what);
  return NULL;
}

static int line_at(const char *text, size_t offset) {
  int line = 1;
  for (size_t i = 0; i < offset && text[i]; i++) line += text[i] == '\n';
  return line;
}

// NULL on failure.
static const char *read_text(Arena *arena, const char *path, Error *error) {
  static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
  FileData file;
  if (!read_file(arena, path, &file, error)) return NULL;
  if (strlen(file.at) != file.size || file.size >= INT_MAX) {
    error_set(error, "%s: not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
    return NULL;
  }
  size_t mark = strlen(BYTE_ORDER_MARK);
  return file.at + (strncmp(file.at, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
}

// The caller releases the result with json_object_put.
static Json *parse_object(const Reader *reader) {
  json_tokener *tokener = json_tokener_new();
  json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
  Json *root = json_tokener_parse_ex(tokener, reader->text, (int)strlen(reader->text) + 1);
  enum json_tokener_error problem = json_tokener_get_error(tokener);
  int line = line_at(reader->text, json_tokener_get_parse_end(tokener));
  json_tokener_free(tokener);
  if (json_object_is_type(root, json_type_object)) return root;
  if (problem == json_tokener_success)
    error_set(reader->error, "%s: expected a JSON object", reader->path);
  else
    error_set(reader->error, "%s:%d: not JSON: %s", reader->path, line,
              json_tokener_error_desc(problem));
  json_object_put(root);
  return NULL;
}

// Launch files

uint32_t grid_limit(int axis) { return axis == 0 ? INT32_MAX : UINT16_MAX; }

static bool read_grid(const Reader *reader, Field field, uint32_t *grid) {
  int rank = length_of(field);
  if (rank < 1 || rank > 3) return expected(reader, field, "an array of 1 to 3 sizes");
  for (int axis = 0; axis < 3; axis++) {
    int64_t size = 1;
    if (axis < rank && !read_integer(reader, item(reader, field, axis), 0, grid_limit(axis), &size))
      return false;
    grid[axis] = (uint32_t)size;
  }
  return true;
}

static bool read_descriptor(const Reader *reader, Field field, Descriptor *descriptor) {
  const int64_t largest_stride = FIRST_GLOBAL_ADDRESS;
  if (!check_keys(reader, field, "shape, strides, padding")) return false;
  Field shape = member(reader, field, "shape");
  Field strides = member(reader, field, "strides");
  Field padding = member(reader, field, "padding");
  descriptor->rank = length_of(shape);
  if (descriptor->rank < 1 || descriptor->rank > MAX_DESCRIPTOR_RANK)
    return expected(reader, shape, "an array of 1 to 5 sizes");
  if (length_of(strides) != descriptor->rank)
    return expected(reader, strides, "an array as long as the shape");
  for (int d = 0; d < descriptor->rank; d++)
    if (!read_integer(reader, item(reader, shape, d), 0, INT32_MAX, &descriptor->shape[d]) ||
        !read_integer(reader, item(reader, strides, d), 0, largest_stride, &descriptor->strides[d]))
      return false;
  const char *fill = is(padding, json_type_string) ? json_object_get_string(padding.value) : "";
  descriptor->pad_with_nan = strcmp(fill, "nan") == 0;
  return !padding.present || descriptor->pad_with_nan || strcmp(fill, "zero") == 0 ||
         expected(reader, padding, "\"zero\" or \"nan\"");
}

static bool read_buffer(const Reader *reader, Field field, GivenArgument *given) {
  if (!check_keys(reader, field, "file, offset, descriptor")) return false;
  const char *name = read_string(reader, member(reader, field, "file"), "a file name");
  if (!name) return false;
  const char *directory = path_directory(reader->arena, reader->path);
  given->kind = GIVEN_FILE;
  given->text = path_is_absolute(name) ? name : path_join(reader->arena, directory, name);
  Field offset = member(reader, field, "offset");
  Field descriptor = member(reader, field, "descriptor");
  if (offset.present && !read_integer(reader, offset, 0, FIRST_GLOBAL_ADDRESS, &given->offset))
    return false;
  return !descriptor.present || read_descriptor(reader, descriptor, &given->descriptor);
}

static bool read_argument(const Reader *reader, Field field, GivenArgument *given) {
  given->field = arena_format(reader->arena, "%s: %s", reader->path, field.name);
  if (is(field, json_type_object)) return read_buffer(reader, field, given);
  if (!is(field, json_type_int) && !is(field, json_type_double) && !is(field, json_type_boolean))
    return expected(reader, field, "a number, a boolean or {\"file\": ...}");
  given->kind = GIVEN_NUMBER;
  given->text = arena_format(reader->arena, "%s", json_object_get_string(field.value));
  // json-c clamps a larger integer, which then has digits that the file does not.
  if (is(field, json_type_int) && !strstr(reader->text, given->text))
    return complain(reader, field, "the integer does not fit in 64 bits");
  return true;
}

static bool read_launch(const Reader *reader, Field root, LaunchFile *file) {
  if (!check_keys(reader, root, "grid, args, num_warps, num_stages, num_ctas") ||
      !read_grid(reader, member(reader, root, "grid"), file->grid) ||
      !read_option(reader, root, "num_warps", true, &file->num_warps) ||
      !read_option(reader, root, "num_stages", false, &file->num_stages) ||
      !read_option(reader, root, "num_ctas", true, &file->num_ctas))
    return false;
  // No stages means no pipelining, as one does.
  if (member(reader, root, "num_stages").value && file->num_stages == 0) file->num_stages = 1;
  Field arguments = member(reader, root, "args");
  file->argument_count = length_of(arguments);
  if (file->argument_count < 0) return expected(reader, arguments, "an array");
  file->arguments = NEW(reader->arena, GivenArgument, file->argument_count);
  for (int i = 0; i < file->argument_count; i++)
    if (!read_argument(reader, item(reader, arguments, i), &file->arguments[i])) return false;
  return true;
}

bool read_launch_file(Arena *arena, const char *path, LaunchFile *file, Error *error) {
  Reader reader = {arena, path, read_text(arena, path, error), error};
  *file = (LaunchFile){.path = path};
  Json *root = reader.text ? parse_object(&reader) : NULL;
  bool read = root && read_launch(&reader, (Field){root, "", true}, file);
  json_object_put(root);
  return read;
}

// Metadata

static bool read_size(const Reader *reader, Field field, uint64_t *size) {
  int64_t value = 0;
  bool read = !field.value || read_integer(reader, field, 0, INT32_MAX, &value);
  *size = (uint64_t)value;
  return read;
}

static bool read_tensor_map(const Reader *reader, Field field, TensorMap *map) {
  Field box = member(reader, field, "block_size");
  int rank = length_of(box);
  int64_t element;
  int64_t swizzle;
  if (rank < 1 || rank > MAX_DESCRIPTOR_RANK)
    return expected(reader, box, "an array of 1 to 5 sizes");
  if (!read_integer(reader, member(reader, field, "elem_type"), 0, MAP_ELEMENT_COUNT - 1,
                    &element) ||
      !read_integer(reader, member(reader, field, "swizzle"), 0, MAP_SWIZZLE_128, &swizzle))
    return false;
  *map = (TensorMap){.rank = rank, .element = element, .swizzle = swizzle};
  for (int d = 0; d < rank; d++) {
    int64_t size;
    if (!read_integer(reader, item(reader, box, d), 1, INT32_MAX, &size)) return false;
    map->box[rank - 1 - d] = (uint32_t)size;
  }
  return true;
}

static bool read_tensor_maps(const Reader *reader, Field field, KernelMetadata *metadata) {
  if (!field.value) return true;
  if (length_of(field) < 0) return expected(reader, field, "an array");
  TensorMap *maps = NEW(reader->arena, TensorMap, length_of(field));
  metadata->tensor_maps = maps;
  metadata->tensor_map_count = length_of(field);
  for (int i = 0; i < metadata->tensor_map_count; i++)
    if (!read_tensor_map(reader, item(reader, field, i), &maps[i])) return false;
  return true;
}

static bool read_kernel(const Reader *reader, Field root, KernelMetadata *metadata,
                        int *scratch_parameters) {
  Field name = member(reader, root, "name");
  Field global = member(reader, root, "global_scratch_size");
  Field profile = member(reader, root, "profile_scratch_size");
  // A compiler lists each scratch parameter that there is; a file written by hand need not.
  bool is_complete = member(reader, root, "target").present || member(reader, root, "hash").present;
  *scratch_parameters = is_complete ? global.present + profile.present : SCRATCH_PARAMETER_COUNT;
  if (name.value) metadata->name = read_string(reader, name, "the entry's name");
  return (!name.value || metadata->name) &&
         read_option(reader, root, "num_warps", false, &metadata->num_warps) &&
         read_option(reader, root, "num_ctas", true, &metadata->num_ctas) &&
         read_size(reader, member(reader, root, "shared"), &metadata->shared) &&
         read_tensor_maps(reader, member(reader, root, "tensordesc_meta"), metadata) &&
         read_size(reader, global, &metadata->global_scratch_size) &&
         read_size(reader, profile, &metadata->profile_scratch_size);
}

bool parse_metadata(Arena *arena, const char *name, const char *text, KernelMetadata *metadata,
                    int *scratch_parameters, Error *error) {
  Reader reader = {arena, name, text, error};
  *metadata = (KernelMetadata){.num_ctas = 1};
  Json *root = parse_object(&reader);
  bool read = root && read_kernel(&reader, (Field){root, "", true}, metadata, scratch_parameters);
  json_object_put(root);
  return read;
}

bool read_metadata(Arena *arena, const char *path, KernelMetadata *metadata,
                   int *scratch_parameters, Error *error) {
  const char *text = read_text(arena, path, error);
  return text && parse_metadata(arena, path, text, metadata, scratch_parameters, error);
}
