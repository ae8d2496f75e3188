// Finds a PTX module's target and an entry's parameters, and leaves the rest to whoever runs it.
#include "exec/launch/signature.h"

#include "utils/vec.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
  const char *at;
  size_t length; // 0 at the end of the text
} Token;

static const char *skip_blanks(const char *at) {
  for (;;) {
    if (isspace((unsigned char)*at)) {
      at++;
    } else if (at[0] == '/' && at[1] == '/') {
      at += strcspn(at, "\n");
    } else if (at[0] == '/' && at[1] == '*') {
      const char *end = strstr(at + 2, "*/");
      at = end ? end + 2 : at + strlen(at);
    } else {
      return at;
    }
  }
}

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$'; }

static Token after(Token token) {
  const char *at = skip_blanks(token.at + token.length);
  size_t length = *at != '\0';
  if (*at == '"') length += strcspn(at + 1, "\"\n");
  if (*at == '"') return (Token){at, length + (at[length] == '"')};
  if (*at == '.' || is_word_character(*at))
    while (is_word_character(at[length])) length++;
  return (Token){at, length};
}

static bool is(Token token, const char *text) {
  return token.length == strlen(text) && memcmp(token.at, text, token.length) == 0;
}

static bool read_type(Token token, DataType *type) {
  static const struct {
    const char *width;
    DataType integer, real;
  } WIDTHS[] = {{"1", DATA_I1, DATA_I1},
                {"8", DATA_I8, DATA_I8},
                {"16", DATA_I16, DATA_F16},
                {"32", DATA_I32, DATA_F32},
                {"64", DATA_I64, DATA_F64}};
  if (token.length < 3 || token.at[0] != '.' || !strchr("usbf", token.at[1])) return false;
  for (int i = 0; i < COUNT_OF(WIDTHS); i++) {
    if (!is((Token){token.at + 2, token.length - 2}, WIDTHS[i].width)) continue;
    *type = token.at[1] == 'f' ? WIDTHS[i].real : WIDTHS[i].integer;
    return true;
  }
  return false;
}

// Of bytes. LLVM passes a 16-bit float as two.
static bool read_array(Token size, Parameter *parameter) {
  long long bytes = strtoll(size.at, NULL, 0);
  if (bytes == 2) parameter->type = DATA_I16;
  if (bytes == TENSOR_MAP_BYTES) parameter->kind = PARAMETER_DESCRIPTOR;
  return bytes == 2 || bytes == TENSOR_MAP_BYTES;
}

// Leaves `token` at the comma or parenthesis that ends the parameter.
static bool read_parameter(Token *token, Parameter *parameter) {
  bool typed = false;
  for (; token->length && !is(*token, ",") && !is(*token, ")"); *token = after(*token)) {
    if (is(*token, "[") && !read_array(after(*token), parameter)) return false;
    if (is(*token, ".ptr")) parameter->kind = PARAMETER_POINTER;
    typed |= read_type(*token, &parameter->type);
  }
  if (parameter->kind == PARAMETER_POINTER) parameter->type = DATA_F32;
  return typed;
}

static int read_thread_count(Token token) {
  long long threads = 0;
  for (; token.length && !is(token, "{"); token = after(token)) {
    if (!is(token, ".reqntid") && !is(token, ".maxntid")) continue;
    threads = 1;
    do {
      token = after(token);
      long long size = strtoll(token.at, NULL, 0);
      threads = size > 0 && size <= INT16_MAX && threads <= INT16_MAX ? threads * size : 0;
      token = after(token);
    } while (is(token, ","));
    break;
  }
  return (int)threads;
}

static bool read_entry(Arena *arena, Token name, PtxHeader *header, Error *error) {
  Signature *signature = &header->signature;
  signature->kernel = arena_string(arena, name.at, name.length);
  VEC(Parameter) parameters = {0};
  Token token = after(name);
  while ((is(token, "(") || is(token, ",")) && is(after(token), ".param")) {
    Parameter parameter = {0};
    token = after(token);
    if (!read_parameter(&token, &parameter))
      return fail(error, "parameter %d of %s is not a scalar, a pointer or a tensor map",
                  parameters.count, signature->kernel);
    PUSH(arena, parameters, parameter);
  }
  signature->at = parameters.at;
  signature->count = parameters.count;
  header->threads = read_thread_count(token);
  return true;
}

static bool describe_tensor_maps(Signature *signature, const KernelMetadata *metadata,
                                 Error *error) {
  int count = 0;
  FOR_EACH (parameter, *signature) {
    if (parameter->kind != PARAMETER_DESCRIPTOR) continue;
    if (++count > metadata->tensor_map_count) continue;
    parameter->rank = metadata->tensor_maps[count - 1].rank;
    parameter->type = map_element_type(metadata->tensor_maps[count - 1].element);
  }
  return count == metadata->tensor_map_count ||
         fail(error, "%s takes %d tensor maps, but the metadata's tensordesc_meta has %d",
              signature->kernel, count, metadata->tensor_map_count);
}

bool read_ptx_header(Arena *arena, const char *ptx, const KernelMetadata *metadata,
                     int scratch_parameters, PtxHeader *header, Error *error) {
  *header = (PtxHeader){.signature = {.widths_only = true}};
  Signature *signature = &header->signature;
  const char *entry = metadata->name;
  Token name = {0};
  for (Token token = after((Token){ptx, 0}); token.length; token = after(token)) {
    if (is(token, ".target") && !header->target)
      header->target = arena_string(arena, after(token).at, after(token).length);
    if (!is(token, ".entry") || (entry && !is(after(token), entry))) continue;
    if (name.at) return fail(error, "there are several entries; name one in the metadata");
    name = after(token);
  }
  if (!header->target) return fail(error, "there is no .target directive");
  if (!name.at && entry) return fail(error, "there is no entry named '%s'", entry);
  if (!name.at) return fail(error, "there is no .entry directive");
  if (!read_entry(arena, name, header, error) || !describe_tensor_maps(signature, metadata, error))
    return false;
  for (int i = 0; i < scratch_parameters && signature->count > 0; i++) {
    const Parameter *last = &signature->at[signature->count - 1];
    if (last->kind == PARAMETER_POINTER || last->type == DATA_I64) signature->count--;
  }
  signature->uses_axis[0] = strstr(ptx, "%ctaid.x") || strstr(ptx, "%clusterid.x");
  signature->uses_axis[1] = strstr(ptx, "%ctaid.y") || strstr(ptx, "%clusterid.y");
  signature->uses_axis[2] = strstr(ptx, "%ctaid.z") || strstr(ptx, "%clusterid.z");
  return true;
}
