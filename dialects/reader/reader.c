// Decodes the text, finds the IR in it, applies the rules to each part, and writes the tokens out.
#include "dialects/reader/reader.h"

#include "dialects/reader/limits.h"
#include "dialects/reader/pasted.h"
#include "dialects/reader/rules.h"
#include "utils/text.h"

#include <string.h>

enum { IN_ORIGINAL, IN_TEXT };

// An edited token: where it starts and ends on its line, in both texts.
typedef struct Shift {
  int line;
  int start[2], end[2];
} Shift;

int source_original_column(const Source *source, int line, int column) {
  int mapped = column;
  FOR_EACH (shift, source->shifts) {
    if (shift->line != line || shift->start[IN_TEXT] > column) continue;
    mapped = column < shift->end[IN_TEXT] ? shift->start[IN_ORIGINAL]
                                          : shift->end[IN_ORIGINAL] + column - shift->end[IN_TEXT];
  }
  return mapped;
}

static int column_at(const char *text, const char *place) {
  const char *start = place;
  while (start > text && start[-1] != '\n') start--;
  return (int)(place - start) + 1;
}

static void write_edited(Arena *arena, Source *source, Span tokens) {
  Text out = {.arena = arena};
  const char *text = source->text.at, *copied = text;
  Shift shift = {0};
  for (Token *token = tokens.first; token < tokens.end; token++) {
    if (!is_edited(token)) continue;
    const char *spelling = span_text(arena, (Span){token, token + 1});
    int gap = (int)(token->place - copied);
    for (int side = IN_ORIGINAL; side <= IN_TEXT; side++) {
      shift.start[side] =
          shift.line == token->line ? shift.end[side] + gap : column_at(text, token->place);
      shift.end[side] = shift.start[side] + (side == IN_TEXT ? (int)strlen(spelling) : token->size);
    }
    shift.line = token->line;
    PUSH(arena, source->shifts, shift);
    text_format(&out, "%.*s%s", gap, copied, spelling);
    copied = token->place + token->size;
  }
  if (copied == text) return;
  text_append(&out, copied, text + source->text.size - copied);
  source->text = (FileData){out.at, out.length};
}

// The message then arrives as any other diagnostic does, in every tool.
static void replace_by_refusal(Part *part) {
  erase(part->tokens);
  Text message = {.arena = part->arena};
  for (const char *c = part->refusal; *c; c++)
    text_format(&message, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
  respell(part->arena, (Token *)part->refused, "module attributes {%s = \"%s\"} {}",
          REFUSAL_ATTRIBUTE, text_string(&message));
}

// Nothing else of the text is read. The message needs no escapes.
static Source *refuse_all(Arena *arena, Source *source, const char *place, const char *message) {
  Text text = {.arena = arena};
  for (const char *c = source->text.at; c < place; c++)
    text_append(&text, *c == '\n' ? "\n" : " ", 1);
  text_format(&text, "module attributes {%s = \"%s\"} {}", REFUSAL_ATTRIBUTE, message);
  source->text = (FileData){text.at, text.length};
  source->is_refused = true;
  return source;
}

static void mend(Part *part) {
  mend_words(part);
  forget_missing_locations(part);
}

static void translate(Part *part) {
  note_version(part);
  rewrite_words(part);
  mend(part);
  find_refusal(part);
  rewrite_types(part);
  rewrite_ops(part);
  if (part->refused) replace_by_refusal(part);
}

static bool is_bytecode(const char *bytes) { return starts_with(bytes, "ML\xEFR"); }

// What the compiler writes after the stages that it reads; null for anything else.
static const char *later_product(FileData text) {
  if (starts_with(text.at, "\177ELF")) return "this is a cubin or a program, not IR";
  if (starts_with(text.at, "; ModuleID")) return "this is LLVM IR; give the kernel's TTIR or TTGIR";
  if (strstr(text.at, "\n.version ") && strstr(text.at, "\n.target ") &&
      !strstr(text.at, "tt.func") && !strstr(text.at, "func.func"))
    return "this is PTX, not IR; tt-run takes it from a file whose name ends in .ptx";
  return NULL;
}

static Source *read_with(Arena *arena, const char *name, const char *bytes, size_t size,
                         void (*rules)(Part *)) {
  Source *source = NEW(arena, Source, 1);
  source->name = arena_format(arena, "%s", name);
  source->original = source->text = (FileData){(char *)bytes, size};
  Error error;
  if (size > MAX_SOURCE_BYTES) {
    source->original = (FileData){"", 0};
    error_set(&error, "a module may have at most %d MiB of text", MAX_SOURCE_BYTES >> 20);
    return refuse_all(arena, source, bytes, error.message);
  }
  if (is_bytecode(bytes)) return source;
  source->original = join_wrapped_lines(arena, decode_text(arena, bytes, size));
  const char *mistake = later_product(source->original);
  if (mistake) {
    source->original = (FileData){"", 0};
    return refuse_all(arena, source, bytes, mistake);
  }
  Damage damage = {0};
  source->text = blank_all_but_ir(arena, source->original, &damage);
  if (damage.cause) return refuse_all(arena, source, source->text.at + damage.offset, damage.cause);
  const char *excess = find_excess(source->text, &error);
  if (excess) return refuse_all(arena, source, excess, error.message);

  Arena scratch = {0};
  Span all = tokenize(&scratch, source->text);
  for (Span part = {all.first, all.first}; part.end < all.end; part.first = part.end) {
    const char *marker = strstr(part.first->place, "\n// -----");
    while (part.end < all.end && (!marker || part.end->place < marker)) part.end++;
    Part edited = {.arena = &scratch, .tokens = part};
    rules(&edited);
    source->is_refused |= edited.refused != NULL;
  }
  write_edited(arena, source, all);
  arena_free(&scratch);
  return source;
}

Source *source_read(Arena *arena, const char *name, const char *bytes, size_t size) {
  return read_with(arena, name, bytes, size, translate);
}

FileData mended_text(Arena *arena, FileData saved) {
  return read_with(arena, "", saved.at, saved.size, mend)->text;
}
