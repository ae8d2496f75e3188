// Writes the reference of the project's own dialects, which are those whose ops have examples.
#include "dialects/generator/write.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char INTRODUCTION[] =
    "# Ops, types and layouts\n\n"
    "`make docs` writes this page from the TableGen files in `dialects/`.\n\n"
    "The syntax is Triton 3.6's. Numbers are `i1`, `i8`, `i16`, `i32`, `i64`, `f8E4M3FN`, "
    "`f8E5M2`,\n"
    "`f16`, `bf16`, `f32` and `f64`. In an example, `// given` lists the values that it uses.\n";

// Prints a TableGen code block without its indentation and the blank lines around it.
static void write_block(const char *text) {
  text += strspn(text, "\n");
  size_t indentation = strspn(text, " ");
  const char *end = text + strlen(text);
  while (end > text && isspace(end[-1])) end--;
  while (text < end) {
    size_t blank = strspn(text, " "), length = strcspn(text, "\n");
    size_t skipped = blank < indentation ? blank : indentation;
    printf("%.*s\n", (int)(length - skipped), text + skipped);
    text += length + (text[length] == '\n');
  }
}

static void write_prose(const Prose *prose, const char *sigil) {
  printf("\n### `%s%s.%s`\n\n%c%s.\n", sigil, prose->dialect, prose->name,
         toupper(prose->summary[0]), prose->summary + (prose->summary[0] != '\0'));
  if (!*prose->description) return;
  printf("\n");
  write_block(prose->description);
}

static void write_parts(Parts parts, const char *role) {
  static const char *const ARITIES[] = {
      [EXACTLY_ONE] = "", [OPTIONAL] = ", optional", [VARIADIC] = ", any number"};
  FOR_EACH (part, parts)
    printf("| `%s` | %s%s | %s |\n", *part->name ? part->name : "results", role,
           ARITIES[part->arity], part->summary);
}

static void write_attr(const AttrDef *attr) {
  printf("| `%s` | attribute%s | ", attr->name,
         attr->is_optional || attr->has_default ? ", optional" : "");
  if (!attr->enumeration) printf("%s", attr->summary);
  else
    FOR_EACH (one, attr->enumeration->cases)
      printf("%s`%s` (%d)", one == attr->enumeration->cases.at ? "" : ", ", one->keyword,
             (int)one->value);
  printf(" |\n");
}

static void write_op(const OpDef *op) {
  write_prose(&op->prose, "");
  printf("\n```mlir\n");
  write_block(op->prose.example);
  printf("```\n");
  if (!op->operands.count && !op->attrs.count && !op->results.count) return;
  printf("\n| Name | Role | Holds |\n|---|---|---|\n");
  write_parts(op->operands, "operand");
  FOR_EACH (attr, op->attrs) write_attr(attr);
  write_parts(op->results, "result");
}

static bool is_in(const Prose *prose, const Prose *dialect) {
  return strcmp(prose->dialect, dialect->name) == 0;
}

static void write_dialect(const Definitions *definitions, const Prose *dialect) {
  bool is_ours = false;
  FOR_EACH (op, definitions->ops) is_ours |= is_in(&op->prose, dialect) && *op->prose.example;
  if (!is_ours) return;
  printf("\n## `%s`: %s\n\n", dialect->name, dialect->summary);
  write_block(dialect->description);
  FOR_EACH (type, definitions->types)
    if (is_in(type, dialect)) write_prose(type, "!");
  FOR_EACH (attribute, definitions->attributes)
    if (is_in(attribute, dialect)) write_prose(attribute, "#");
  FOR_EACH (op, definitions->ops)
    if (is_in(&op->prose, dialect)) write_op(op);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const Prose *)a)->name, ((const Prose *)b)->name);
}

void write_reference(Arena *arena, const Definitions *definitions) {
  Proses dialects = definitions->dialects;
  dialects.at = arena_copy(arena, dialects.at, dialects.count, sizeof(Prose));
  qsort(dialects.at, dialects.count, sizeof(Prose), compare_names);
  printf("%s", INTRODUCTION);
  FOR_EACH (dialect, dialects) write_dialect(definitions, dialect);
}
