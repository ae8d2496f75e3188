// A .npy file is a magic string, a version, the header's length, a header that is a Python
// dictionary with the keys descr, fortran_order and shape, and then the data.
#include "exec/launch/npy.h"

#include "utils/platform.h"
#include "utils/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const char MAGIC[] = "\x93NUMPY";
static const size_t MAX_NPY_BYTES = 16ULL << 30;
enum {
  MAGIC_BYTES = sizeof MAGIC - 1,
  LENGTH_OFFSET = MAGIC_BYTES + 2,
  LAST_VERSION = 3,
  HEADER_ALIGNMENT = 64,
  MAX_ITEM_BYTES = 16,
};

static bool accept(const char **at, const char *token) {
  while (isspace((unsigned char)**at)) ++*at;
  if (strncmp(*at, token, strlen(token)) != 0) return false;
  *at += strlen(token);
  return true;
}

static const char *parse_string(Arena *arena, const char **at) {
  if (!accept(at, "'") && !accept(at, "\"")) return NULL;
  const char *start = *at;
  const char *end = strchr(start, start[-1]);
  if (!end) return NULL;
  *at = end + 1;
  return arena_string(arena, start, (size_t)(end - start));
}

static bool parse_descr(Arena *arena, const char **at, Array *array, Error *error) {
  const char *descr = parse_string(arena, at);
  if (!descr) return fail(error, "descr: structured arrays are not supported");
  const char *rest = descr + (descr[0] && strchr("<>|=", descr[0]));
  char *end = NULL;
  long long bytes = rest[0] && strchr("biufcV", rest[0]) ? strtoll(rest + 1, &end, 10) : 0;
  if (bytes < 1 || bytes > MAX_ITEM_BYTES || *end || (bytes & (bytes - 1)))
    return fail(error, "descr: '%s' is not a number type", descr);
  array->kind = rest[0];
  array->item_bytes = (int)bytes;
  array->big_endian = descr[0] == '>';
  return true;
}

static bool parse_shape(const char **at, Array *array, Error *error) {
  if (!accept(at, "(")) return fail(error, "shape: expected a tuple");
  array->count = 1;
  for (array->rank = 0; !accept(at, ")"); array->rank++) {
    if (!isdigit((unsigned char)**at)) return fail(error, "shape: expected a size of 0 or more");
    if (array->rank == MAX_NPY_RANK) return fail(error, "shape: too many dimensions");
    char *end;
    errno = 0;
    uint64_t size = strtoull(*at, &end, 10);
    if (errno || __builtin_mul_overflow(array->count, size, &array->count))
      return fail(error, "shape: too many elements");
    array->shape[array->rank] = size;
    *at = end + (*end == 'L'); // Python 2's long
    accept(at, ",");
  }
  return true;
}

static bool parse_order(const char **at, bool *fortran_order, Error *error) {
  *fortran_order = accept(at, "True");
  return *fortran_order || accept(at, "False") ||
         fail(error, "fortran_order: expected True or False");
}

static bool parse_header(Arena *arena, const char *at, Array *array, bool *fortran_order,
                         Error *error) {
  bool has_order = false;
  *array = (Array){.rank = -1};
  if (!accept(&at, "{")) return fail(error, "header: expected a dictionary");
  while (!accept(&at, "}")) {
    const char *key = parse_string(arena, &at);
    if (!key || !accept(&at, ":")) return fail(error, "header: expected a key and a colon");
    bool parsed;
    if (strcmp(key, "descr") == 0) parsed = parse_descr(arena, &at, array, error);
    else if (strcmp(key, "shape") == 0) parsed = parse_shape(&at, array, error);
    else if (strcmp(key, "fortran_order") == 0)
      parsed = has_order = parse_order(&at, fortran_order, error);
    else parsed = fail(error, "header: unknown key '%s'", key);
    if (!parsed) return false;
    accept(&at, ",");
  }
  if (!array->kind) return fail(error, "descr: missing from the header");
  if (array->rank < 0) return fail(error, "shape: missing from the header");
  return has_order || fail(error, "fortran_order: missing from the header");
}

static void swap_bytes(const Array *array, uint8_t *data) {
  size_t width = (size_t)(array->kind == 'c' ? array->item_bytes / 2 : array->item_bytes);
  if (width < 2 || array->kind == 'V') return;
  for (size_t at = 0; at < array->count * (size_t)array->item_bytes; at += width)
    for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
      uint8_t byte = data[low];
      data[low] = data[high];
      data[high] = byte;
    }
}

static uint8_t *to_c_order(Arena *arena, const Array *array, const uint8_t *data) {
  size_t width = (size_t)array->item_bytes;
  uint8_t *ordered = arena_alloc(arena, array->count, width);
  for (uint64_t from = 0; from < array->count; from++) {
    uint64_t to = 0;
    uint64_t rest = from;
    for (int d = 0; d < array->rank; rest /= array->shape[d++])
      to = to * array->shape[d] + rest % array->shape[d];
    memcpy(ordered + to * width, data + from * width, width);
  }
  return ordered;
}

static bool parse_file(Arena *arena, FileData file, Array *array, Error *error) {
  uint8_t *bytes = (uint8_t *)file.at;
  if (file.size < LENGTH_OFFSET || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
    return fail(error, "magic: this is not a .npy file (write one with numpy.save)");
  int version = bytes[MAGIC_BYTES];
  if (version < 1 || version > LAST_VERSION) return fail(error, "version: %d is unknown", version);
  int length_bytes = version == 1 ? 2 : 4;
  size_t header = LENGTH_OFFSET + (size_t)length_bytes;
  size_t length = file.size < header ? 0 : load_bits(bytes + LENGTH_OFFSET, length_bytes);
  if (file.size < header + length) return fail(error, "header: the file ends inside it");
  bool fortran_order = false;
  const char *text = arena_string(arena, file.at + header, length);
  if (!parse_header(arena, text, array, &fortran_order, error)) return false;
  size_t size = file.size - header - length;
  size_t width = (size_t)array->item_bytes;
  if (size / width != array->count || size % width != 0)
    return fail(error,
                "shape: it says %" PRIu64 " elements of %zu bytes, but the data has %zu bytes",
                array->count, width, size);
  uint8_t *data = bytes + header + length;
  if (array->big_endian) swap_bytes(array, data);
  array->data = fortran_order ? to_c_order(arena, array, data) : data;
  return true;
}

bool npy_read(Arena *arena, const char *path, Array *array, Error *error) {
  FileData file;
  if (!read_file_up_to(arena, path, MAX_NPY_BYTES, &file, error)) return false;
  return parse_file(arena, file, array, error) || fail(error, "%s: %s", path, error->message);
}

static void append_header(Text *file, const Array *array) {
  text_append(file, MAGIC, MAGIC_BYTES);
  text_append(file, "\1\0\0\0", 4); // version 1.0, and room for the length
  size_t header = file->length;
  const char *order = array->big_endian ? ">" : "<";
  text_format(file, "{'descr': '%s%c%d', 'fortran_order': False, 'shape': (",
              array->item_bytes == 1 ? "|" : order, array->kind, array->item_bytes);
  for (int d = 0; d < array->rank; d++)
    text_format(file, "%s%" PRIu64, d > 0 ? ", " : "", array->shape[d]);
  text_format(file, "%s), }", array->rank == 1 ? "," : "");
  while ((file->length + 1) % HEADER_ALIGNMENT != 0) text_append(file, " ", 1);
  text_append(file, "\n", 1);
  store_bits((uint8_t *)file->at + LENGTH_OFFSET, 2, file->length - header);
}

Text npy_bytes(Arena *arena, const Array *array) {
  Text file = {.arena = arena};
  append_header(&file, array);
  size_t data = file.length;
  text_append(&file, (const char *)array->data, array->count * (size_t)array->item_bytes);
  if (array->big_endian) swap_bytes(array, (uint8_t *)file.at + data);
  return file;
}

Array flat_array(DataType type, const uint8_t *data, uint64_t count) {
  Array array = {.kind = 'u', .item_bytes = data_bytes(type), .rank = 1, .shape = {count}};
  if (type == DATA_F16 || type == DATA_F32 || type == DATA_F64) array.kind = 'f';
  if (!data_is_float(type) && type != DATA_I1) array.kind = 'i';
  array.count = count;
  array.data = data;
  return array;
}
