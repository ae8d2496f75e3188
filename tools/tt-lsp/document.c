// MLIR parses a copy of the text in which every loc(...) is blank. Each op, argument and diagnostic
// then has its place in the file, rather than in the Python source that the IR came from.
#include "tools/tt-lsp/document.h"

#include "debug/layout/views.h"
#include "dialects/ops.h"
#include "dialects/reader/reader.h"
#include "dialects/register.h"
#include "dialects/support.h"
#include "dialects/ttg/encoding.h"
#include "tools/tt-lsp/names.h"
#include "utils/map.h"

#include <stdlib.h>
#include <string.h>

static const char PART_MARKER[] = "\n// -----";

struct Document {
  Arena arena; // Holds the document too.
  Source *source;
  Span tokens;
  VEC(const char *) line_starts;
  Context context;
  int lines_before_part;
  VEC(Op) modules;
  Problems problems;
  Map op_at, value_at; // From tokens.
};

const char *document_text(const Document *d) { return d->source->original.at; }
Problems document_problems(const Document *d) { return d->problems; }

// Places

// The first token that ends after the place; the end if there is none.
static const Token *token_from(Span tokens, const char *place) {
  while (tokens.first < tokens.end) {
    Token *middle = tokens.first + (tokens.end - tokens.first) / 2;
    if (middle->place + middle->size > place) tokens.end = middle;
    else tokens.first = middle + 1;
  }
  return tokens.first;
}

const Token *document_token_at(const Document *d, const char *place) {
  const Token *token = token_from(d->tokens, place);
  bool follows_word = token[-1].size > 1 && token[-1].place + token[-1].size == place;
  if (follows_word && (token->size <= 1 || token->place > place)) return token - 1;
  return token->size && token->place <= place ? token : NULL;
}

// MLIR reports what is missing at the end of the token before it.
static const Token *token_of(const Document *d, Loc loc) {
  if (d->tokens.first == d->tokens.end) return NULL;
  if (!mlirLocationIsAFileLineColRange(loc)) return d->tokens.first;
  int line = d->lines_before_part + mlirLocationFileLineColRangeGetStartLine(loc);
  int column = mlirLocationFileLineColRangeGetStartColumn(loc);
  if (line < 1 || line > d->line_starts.count) return d->tokens.first;
  const char *start = d->line_starts.at[line - 1];
  size_t offset = column ? source_original_column(d->source, line, column) - 1 : 0;
  const Token *token = token_from(d->tokens, start + strnlen(start, offset));
  return token->line == line || token == d->tokens.first ? token : token - 1;
}

// Parsing

static MlirLogicalResult record_problem(MlirDiagnostic diagnostic, void *data) {
  Document *d = data;
  Text message = {.arena = &d->arena};
  mlirDiagnosticPrint(diagnostic, append_to_text, &message);
  for (intptr_t i = 0; i < mlirDiagnosticGetNumNotes(diagnostic); i++) {
    MlirDiagnostic note = mlirDiagnosticGetNote(diagnostic, i);
    Text text = {.arena = &d->arena};
    mlirDiagnosticPrint(note, append_to_text, &text);
    const Token *place = token_of(d, mlirDiagnosticGetLocation(note));
    if (place && !strstr(text_string(&text), "see current operation"))
      text_format(&message, "\nline %d: %s", place->line, text_string(&text));
  }
  Problem problem = {mlirDiagnosticGetSeverity(diagnostic),
                     token_of(d, mlirDiagnosticGetLocation(diagnostic)), text_string(&message)};
  PUSH(&d->arena, d->problems, problem);
  return mlirLogicalResultSuccess();
}

static char *without_locations(Arena *arena, FileData text) {
  char *copy = arena_string(arena, text.at, text.size);
  Arena scratch = {0};
  Span tokens = tokenize(&scratch, text);
  for (Token *token = tokens.first; token < tokens.end; token++) {
    bool is_resource = opens(token, "{") && token_is(token + 1, "-");
    if (!is_resource && !(token_is(token, "loc") && opens(token + 1, "("))) continue;
    Token *last = partner(is_resource ? token : token + 1);
    if (!token_is(token - 1, "="))
      for (; token <= last; token++) memset(copy + (token->place - text.at), ' ', token->size);
    token = last;
  }
  arena_free(&scratch);
  return copy;
}

static void index_op(Document *d, Op op) {
  const Token *name = token_of(d, op_loc(op));
  // Ops that the reader adds stand at a result, and implicit terminators at the op around them.
  if (!name || is_value(name)) return;
  if (!map_get(&d->op_at, name)) map_put(&d->op_at, name, op.ptr);
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i)) {
      Values arguments = block_arguments(&d->arena, block);
      FOR_EACH (argument, arguments)
        map_put(&d->value_at, token_of(d, mlirValueGetLocation(*argument)), argument->ptr);
    }
}

static void parse_part(Document *d, const char *text) {
  MlirModule module = mlirModuleCreateParse(d->context, string_ref(text));
  if (mlirModuleIsNull(module)) return;
  PUSH(&d->arena, d->modules, mlirModuleGetOperation(module));
  if (!check_support(LAST(d->modules))) return;
  Ops ops = ops_under(&d->arena, LAST(d->modules));
  FOR_EACH (op, ops) index_op(d, *op);
}

static void parse_parts(Document *d) {
  for (const char *part = without_locations(&d->arena, d->source->text); *part;) {
    const char *marker = strstr(part, PART_MARKER);
    const char *end = marker ? marker + 1 : part + strlen(part);
    parse_part(d, arena_string(&d->arena, part, end - part));
    for (; part < end; part++) d->lines_before_part += *part == '\n';
  }
}

Document *document_open(const char *text, size_t size) {
  Arena arena = {0};
  Document *d = NEW(&arena, Document, 1);
  *d = (Document){arena, .op_at = {&d->arena}, .value_at = {&d->arena}};
  d->source = source_read(&d->arena, "", arena_string(&d->arena, text, size), size);
  d->tokens = tokenize(&d->arena, d->source->original);
  for (const char *line = document_text(d); line; line = *line ? line + 1 : NULL) {
    PUSH(&d->arena, d->line_starts, line);
    line += strcspn(line, "\n");
  }
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  register_dialects(registry);
  d->context = mlirContextCreateWithRegistry(registry, /*threadingEnabled=*/false);
  mlirDialectRegistryDestroy(registry);
  mlirContextAttachDiagnosticHandler(d->context, record_problem, d, NULL);
  parse_parts(d);
  return d;
}

void document_close(Document *d) {
  if (!d) return;
  FOR_EACH (module, d->modules) mlirOperationDestroy(*module);
  mlirContextDestroy(d->context);
  Arena arena = d->arena;
  arena_free(&arena);
}

// Names

static Span part_around(const Document *d, const Token *token) {
  Span part = d->tokens;
  for (const char *marker = document_text(d); (marker = strstr(marker, PART_MARKER)); marker++) {
    Token *next = (Token *)token_from(d->tokens, marker);
    if (marker > token->place) return (Span){part.first, next};
    part.first = next;
  }
  return part;
}

const Token *document_definition(const Document *d, const Token *name) {
  return find_definition(part_around(d, name), name);
}

Places document_references(Document *d, const Token *name) {
  Places places = {0};
  Span part = part_around(d, name);
  const Token *definition = find_definition(part, name);
  for (const Token *token = part.first; definition && token < part.end; token++)
    if (is_same_name(token, name) && find_definition(part, token) == definition)
      PUSH(&d->arena, places, token);
  return places;
}

// Hovering

// Null if the part did not parse.
static Value value_named(const Document *d, const Token *use, const Token *definition) {
  Value argument = {map_get(&d->value_at, definition)};
  if (exists(argument)) return argument;
  const char *suffix = memchr(use->place, '#', use->size);
  long long index = suffix ? strtoll(suffix + 1, NULL, 10) : 0;
  for (const Token *token = definition; token_is(token - 1, ",") && is_value(token - 2); token -= 2)
    index++;
  const Token *equals = definition;
  while (equals->size && !token_is(equals, "=")) equals++;
  Op op = {map_get(&d->op_at, equals + 1)};
  return exists(op) && index < result_count(op) ? op_result(op, (int)index) : (Value){0};
}

static const char *describe_value(Arena *arena, Value value) {
  Type type = type_of(value);
  bool has_layout = is_tensor(type) && is_register_encoding(encoding_of(type));
  return arena_format(arena, "```mlir\n%s\n```\n%s", type_string(arena, type),
                      has_layout ? describe_threads(arena, type) : "");
}

static const char *describe_op(Arena *arena, Op op) {
  Type signature = function_type(op_context(op), types_of(arena, op_operands(arena, op)),
                                 types_of(arena, op_results(arena, op)));
  return arena_format(arena, "```mlir\n%s : %s\n```\n%s", op_name(op),
                      type_string(arena, signature), op_kind_help(op_kind(op)));
}

const char *document_hover(Document *d, const Token *token) {
  Op op = {map_get(&d->op_at, token)};
  if (exists(op)) return describe_op(&d->arena, op);
  const Token *definition = document_definition(d, token);
  if (!definition) return NULL;
  Value value = is_value(token) ? value_named(d, token, definition) : (Value){0};
  if (exists(value)) return describe_value(&d->arena, value);
  const char *line = d->line_starts.at[definition->line - 1];
  line += strspn(line, " \t");
  return arena_format(&d->arena, "```mlir\n%.*s\n```", (int)strcspn(line, "\n"), line);
}
