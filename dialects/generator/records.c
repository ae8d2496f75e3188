// A record is a JSON object of its fields, with its classes under "!superclasses". A field that
// refers to a record is {"def": name}, and a dag is {"args": [[value, name], ...]}.
#include "dialects/generator/records.h"

#include <ctype.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

typedef json_object *Json;

typedef struct Reader {
  Arena *arena;
  Json records;
  Definitions *out;
} Reader;

char *snake_case(Arena *arena, const char *name) {
  char *snake = NEW(arena, char, 2 * strlen(name) + 1), *end = snake;
  for (const char *c = name; *c; c++) {
    if (c != name && isupper(*c) && islower(c[-1])) *end++ = '_';
    *end++ = (char)(*c == '.' ? '_' : tolower(*c));
  }
  return snake;
}

char *upper_case(Arena *arena, const char *name) {
  char *upper = snake_case(arena, name);
  for (char *c = upper; *c; c++) *c = (char)toupper(*c);
  return upper;
}

static Json field(Json record, const char *name) { return json_object_object_get(record, name); }
static Json item(Json list, int index) { return json_object_array_get_idx(list, index); }

static int length(Json list) {
  return json_object_is_type(list, json_type_array) ? (int)json_object_array_length(list) : 0;
}

static const char *text(Reader *r, Json string) {
  return arena_format(r->arena, "%s", string ? json_object_get_string(string) : "");
}

static bool text_is(Json string, const char *wanted) {
  return string && strcmp(json_object_get_string(string), wanted) == 0;
}

static Json named(Reader *r, Json name) {
  return name ? field(r->records, json_object_get_string(name)) : NULL;
}

static Json referent(Reader *r, Json reference) { return named(r, field(reference, "def")); }

static bool is_a(Json record, const char *class) {
  Json classes = field(record, "!superclasses");
  for (int i = 0; i < length(classes); i++)
    if (text_is(item(classes, i), class)) return true;
  return false;
}

static bool has_trait(Reader *r, Json record, const char *name) {
  Json traits = field(record, "traits");
  for (int i = 0; i < length(traits); i++) {
    Json trait = referent(r, item(traits, i));
    if (text_is(field(trait, "trait"), name) || has_trait(r, trait, name)) return true;
  }
  return false;
}

// Upstream enums whose own names would be long or vague in C's one namespace.
static const struct {
  const char *record, *type, *prefix;
} RENAMED_ENUMS[] = {
    {"CmpIPredicate", "CmpIPredicate", "CMPI"},
    {"CmpFPredicate", "CmpFPredicate", "CMPF"},
    {"RoundingMode", "ArithRounding", "ARITH_ROUNDING"},
};

static const EnumDef *read_enum(Reader *r, Json record) {
  const char *type = text(r, field(record, "className")), *prefix = upper_case(r->arena, type);
  for (int i = 0; i < COUNT_OF(RENAMED_ENUMS); i++) {
    if (!text_is(field(record, "className"), RENAMED_ENUMS[i].record)) continue;
    type = RENAMED_ENUMS[i].type;
    prefix = RENAMED_ENUMS[i].prefix;
  }
  FOR_EACH (known, r->out->enums)
    if (strcmp((*known)->type, type) == 0) return *known;

  EnumDef *def = NEW(r->arena, EnumDef, 1);
  def->type = type;
  Json cases = field(record, "enumerants");
  for (int i = 0; i < length(cases); i++) {
    Json one = referent(r, item(cases, i));
    char *symbol = upper_case(r->arena, text(r, field(one, "symbol")));
    char *last = symbol + strlen(symbol) - 1;
    if (*last == '_') *last = '\0';
    PUSH(r->arena, def->cases,
         (EnumCase){arena_format(r->arena, "%s_%s", prefix, symbol), text(r, field(one, "str")),
                    json_object_get_int64(field(one, "value"))});
  }
  PUSH(r->arena, r->out->enums, def);
  return def;
}

static AttrForm form_of(Json record) {
  const char *storage = json_object_get_string(field(record, "storageType"));
  if (!storage) return FORM_OTHER;
  if (strstr(storage, "::mlir::IntegerAttr") || is_a(record, "IntEnumAttr")) return FORM_INT;
  if (strstr(storage, "::mlir::BoolAttr")) return FORM_BOOL;
  if (strstr(storage, "::mlir::UnitAttr")) return FORM_UNIT;
  if (strstr(storage, "::mlir::StringAttr")) return FORM_STRING;
  if (strstr(storage, "::mlir::FlatSymbolRefAttr")) return FORM_SYMBOL;
  return FORM_OTHER;
}

static AttrDef read_attr(Reader *r, Json record, const char *name) {
  AttrDef attr = {.name = name, .c_name = snake_case(r->arena, name)};
  attr.is_optional = json_object_get_int(field(record, "isOptional"));
  attr.has_default = field(record, "defaultValue") != NULL;
  while (!is_a(record, "EnumInfo") && field(record, "baseAttr"))
    record = referent(r, field(record, "baseAttr"));
  attr.summary = text(r, field(record, "summary"));
  attr.form = form_of(record);
  if (attr.form != FORM_INT) return attr;
  attr.bits = json_object_get_int(field(referent(r, field(record, "valueType")), "bitwidth"));
  if (is_a(record, "IntEnumAttr")) attr.enumeration = read_enum(r, record);
  if (!attr.bits) attr.form = FORM_OTHER;
  return attr;
}

// Reads one of the op's dags. Attributes, which only `arguments` has, go to the op itself.
static Parts read_parts(Reader *r, OpDef *op, Json dag) {
  Parts parts = {0};
  Json entries = field(dag, "args");
  for (int i = 0; i < length(entries); i++) {
    Json record = referent(r, item(item(entries, i), 0));
    const char *name = text(r, item(item(entries, i), 1));
    if (is_a(record, "OpVariable")) record = referent(r, field(record, "constraint"));
    if (is_a(record, "Attr")) PUSH(r->arena, op->attrs, read_attr(r, record, name));
    if (is_a(record, "Attr") || is_a(record, "Property")) continue;

    bool is_list = is_a(record, "VariadicRegion") || is_a(record, "VariadicSuccessor");
    op->is_irregular |= is_list || is_a(record, "VariadicOfVariadic");
    Arity arity = is_list || is_a(record, "Variadic") ? VARIADIC : EXACTLY_ONE;
    if (is_a(record, "Optional")) arity = OPTIONAL;
    if (field(record, "baseType")) record = referent(r, field(record, "baseType"));
    PUSH(r->arena, parts,
         (Part){name, snake_case(r->arena, name), text(r, field(record, "summary")), arity});
  }
  return parts;
}

static Prose read_prose(Reader *r, Json record, Json dialect, const char *name_field) {
  return (Prose){.dialect = text(r, field(dialect, "name")),
                 .name = text(r, field(record, name_field)),
                 .summary = text(r, field(record, "summary")),
                 .description = text(r, field(record, "description")),
                 .example = text(r, field(record, "example"))};
}

static EffectDef read_effect(Reader *r, Json record) {
  Json route = referent(r, field(record, "route"));
  return (EffectDef){.action = text(r, field(record, "action")),
                     .memory = text(r, field(referent(r, field(record, "memory")), "inC")),
                     .proxy = text(r, field(route, "proxy")),
                     .queue = text(r, field(route, "queue")),
                     .on = text(r, field(record, "on")),
                     .mask = text(r, field(record, "mask")),
                     .groups_left = text(r, field(record, "groups_left")),
                     .when = text(r, field(record, "when")),
                     .by_leader = json_object_get_int(field(route, "by_leader"))};
}

// `holder` is any trait of the op, or a ForeignEffects.
static void read_effects(Reader *r, const char *op, Json holder) {
  DeclaredEffects declared = {.op = op};
  Json list = field(holder, "declared");
  for (int i = 0; i < length(list); i++)
    PUSH(r->arena, declared.effects, read_effect(r, referent(r, item(list, i))));
  if (declared.effects.count) PUSH(r->arena, r->out->effects, declared);
}

static OpDef read_op(Reader *r, Json record) {
  OpDef op = {.prose = read_prose(r, record, referent(r, field(record, "opDialect")), "opName")};
  op.name = arena_format(r->arena, "%s.%s", op.prose.dialect, op.prose.name);
  op.c_name = snake_case(r->arena, op.name);
  op.operands = read_parts(r, &op, field(record, "arguments"));
  op.results = read_parts(r, &op, field(record, "results"));
  op.regions = read_parts(r, &op, field(record, "regions"));
  op.successors = read_parts(r, &op, field(record, "successors"));
  op.records_operand_sizes = has_trait(r, record, "AttrSizedOperandSegments");
  op.has_one_type = has_trait(r, record, "SameOperandsAndResultType");
  Json traits = field(record, "traits");
  for (int i = 0; i < length(traits); i++) read_effects(r, op.name, referent(r, item(traits, i)));
  return op;
}

static int compare_ops(const void *a, const void *b) {
  return strcmp(((const OpDef *)a)->name, ((const OpDef *)b)->name);
}

static Json instances_of(Reader *r, const char *class) {
  return field(field(r->records, "!instanceof"), class);
}

// A dialect's record has no dialect field: it is its own.
static Proses read_all_prose(Reader *r, const char *class, const char *name_field) {
  Proses all = {0};
  Json names = instances_of(r, class);
  for (int i = 0; i < length(names); i++) {
    Json record = named(r, item(names, i)), dialect = referent(r, field(record, "dialect"));
    PUSH(r->arena, all, read_prose(r, record, dialect ? dialect : record, name_field));
  }
  return all;
}

bool read_definitions(Arena *arena, const char *path, Definitions *definitions) {
  Reader *r = &(Reader){arena, json_object_from_file(path), definitions};
  Json ops = instances_of(r, "Op");
  for (int i = 0; i < length(ops); i++)
    PUSH(arena, definitions->ops, read_op(r, named(r, item(ops, i))));
  Json foreign = instances_of(r, "ForeignEffects");
  for (int i = 0; i < length(foreign); i++) {
    Json record = named(r, item(foreign, i));
    read_effects(r, text(r, field(record, "op")), record);
  }
  definitions->dialects = read_all_prose(r, "Dialect", "name");
  definitions->types = read_all_prose(r, "TypeDef", "mnemonic");
  definitions->attributes = read_all_prose(r, "AttrDef", "mnemonic");
  json_object_put(r->records);
  if (!definitions->ops.count) return false;
  qsort(definitions->ops.at, definitions->ops.count, sizeof(OpDef), compare_ops);
  return true;
}
