// Byte-order marks, wide encodings, line ends and a terminal's colours.
#include "dialects/reader/reader.h"
#include "utils/text.h"

#include <stdint.h>
#include <string.h>

enum {
  BYTE_ORDER_MARK = 0xFEFF,
  HIGH_SURROGATE = 0xD800,
  LOW_SURROGATE = 0xDC00,
  SURROGATE_BITS = 10,
  FIRST_SUPPLEMENTARY = 0x10000,
};

typedef struct WideEncoding {
  size_t unit_bytes;
  bool is_big_endian;
} WideEncoding;

static uint32_t unit_at(const char *bytes, WideEncoding encoding) {
  uint32_t unit = 0;
  for (size_t i = 0; i < encoding.unit_bytes; i++)
    unit = unit << 8 | (uint8_t)bytes[encoding.is_big_endian ? i : encoding.unit_bytes - 1 - i];
  return unit;
}

// IR opens with ASCII, so the first unit tells even where there is no mark.
static bool is_in_encoding(const char *bytes, size_t size, WideEncoding encoding) {
  if (size < encoding.unit_bytes) return false;
  uint32_t first = unit_at(bytes, encoding);
  return first == BYTE_ORDER_MARK || (first && first <= INT8_MAX);
}

static void append_utf8(Text *text, uint32_t code) {
  static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < FIRST_SUPPLEMENTARY ? 2 : 3;
  char bytes[4] = {(char)(leads[more] | code >> 6 * more)};
  for (int i = 1; i <= more; i++) bytes[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3F));
  text_append(text, bytes, more + 1);
}

static bool is_surrogate(uint32_t unit, uint32_t kind) {
  return unit >> SURROGATE_BITS == kind >> SURROGATE_BITS;
}

static FileData narrow(Arena *arena, const char *bytes, size_t size, WideEncoding encoding) {
  Text text = {.arena = arena};
  size_t step = encoding.unit_bytes;
  for (size_t i = 0; i + step <= size; i += step) {
    uint32_t code = unit_at(bytes + i, encoding);
    uint32_t next = i + 2 * step <= size ? unit_at(bytes + i + step, encoding) : 0;
    if (is_surrogate(code, HIGH_SURROGATE) && is_surrogate(next, LOW_SURROGATE)) {
      code =
          FIRST_SUPPLEMENTARY + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + next - LOW_SURROGATE;
      i += step;
    }
    append_utf8(&text, code);
  }
  return (FileData){text.at, text.length};
}

// Converting twice on Windows leaves "\r\r\n", which is one line end too.
static FileData with_unix_line_ends(Arena *arena, FileData text) {
  if (!memchr(text.at, '\r', text.size)) return text;
  FileData result = {NEW(arena, char, text.size + 1), 0};
  for (size_t i = 0; i < text.size;) {
    size_t returns = strspn(text.at + i, "\r");
    if (!returns) result.at[result.size++] = text.at[i++];
    i += returns;
    if (text.at[i] == '\n') continue;
    memset(result.at + result.size, '\n', returns);
    result.size += returns;
  }
  return result;
}

static FileData without_colors(Arena *arena, FileData text) {
  static const char OPENING[] = "\x1B[";
  if (!strstr(text.at, OPENING)) return text;
  FileData result = {NEW(arena, char, text.size + 1), 0};
  for (const char *at = text.at; at < text.at + text.size; at++) {
    size_t code = strncmp(at, OPENING, strlen(OPENING)) ? 0 : strlen(OPENING);
    if (code) code += strspn(at + code, "0123456789;");
    if (code && (at[code] == 'm' || at[code] == 'K')) at += code;
    else result.at[result.size++] = *at;
  }
  return result;
}

FileData decode_text(Arena *arena, const char *bytes, size_t size) {
  static const WideEncoding encodings[] = {{4, false}, {4, true}, {2, false}, {2, true}};
  static const char MARK[] = "\xEF\xBB\xBF";
  const size_t mark_size = sizeof MARK - 1;
  FileData text = {(char *)bytes, size};
  for (int i = 0; i < COUNT_OF(encodings) && text.at == bytes; i++)
    if (is_in_encoding(bytes, size, encodings[i])) text = narrow(arena, bytes, size, encodings[i]);
  while (!strncmp(text.at, MARK, mark_size))
    text = (FileData){text.at + mark_size, text.size - mark_size};
  return without_colors(arena, with_unix_line_ends(arena, text));
}
