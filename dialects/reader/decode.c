// Byte-order marks, wide encodings, line ends and a terminal's colours.
#include "dialects/reader/reader.h"
#include "dialects/reader/unicode.h"
#include "ir/attrs.h"

#include <string.h>

typedef struct WideEncoding {
  size_t unit_bytes;
  const char *mark;
} WideEncoding;

// IR opens with ASCII, so where there is no mark, the first unit is zero but for its lowest byte.
static bool is_in_encoding(FileData text, WideEncoding encoding) {
  if (text.size < encoding.unit_bytes) return false;
  bool is_ascii = true;
  for (size_t i = 0; i < encoding.unit_bytes; i++)
    is_ascii &= (text.at[i] != 0) == (encoding.mark[i] == '\xFF');
  return is_ascii || !memcmp(text.at, encoding.mark, encoding.unit_bytes);
}

static FileData as_utf8(Arena *arena, FileData text) {
  static const WideEncoding encodings[] = {
      {4, "\xFF\xFE\0\0"}, {4, "\0\0\xFE\xFF"}, {2, "\xFF\xFE"}, {2, "\xFE\xFF"}};
  for (const WideEncoding *wide = encodings; wide < encodings + COUNT_OF(encodings); wide++) {
    if (!is_in_encoding(text, *wide)) continue;
    Text marked = {.arena = arena}, narrow = {.arena = arena};
    text_append(&marked, wide->mark, wide->unit_bytes);
    text_append(&marked, text.at, text.size - text.size % wide->unit_bytes);
    if (narrow_to_utf8((MlirStringRef){marked.at, marked.length}, wide->unit_bytes, append_to_text,
                       &narrow))
      return (FileData){narrow.at, narrow.length};
  }
  return text;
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
  static const char MARK[] = "\xEF\xBB\xBF";
  const size_t mark_size = sizeof MARK - 1;
  FileData text = as_utf8(arena, (FileData){(char *)bytes, size});
  while (!strncmp(text.at, MARK, mark_size))
    text = (FileData){text.at + mark_size, text.size - mark_size};
  return without_colors(arena, with_unix_line_ends(arena, text));
}
