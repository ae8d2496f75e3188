// Writes the C interface that dialects/ops.h describes. One walk over the definitions gives both
// files: the header keeps each function's signature, and the source its body as well.
#include "dialects/generator/write.h"
#include "dialects/op_hash.h"
#include "utils/text.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct Writer {
  Arena *arena;
  bool with_bodies;
} Writer;

#define FORMAT(...) arena_format(w->arena, __VA_ARGS__)

// Ops of dialects that are too large to read whole; they get a kind and nothing else.
static const char *const KINDS_ONLY[] = {"builtin.module", "gpu.barrier", "llvm.intr.assume"};

static void write_function(Writer *w, const char *signature, const char *body) {
  if (w->with_bodies) printf("%s { %s; }\n", signature, body);
  else printf("%s;\n", signature);
}

static const char *operand_group(Writer *w, const OpDef *op, int index) {
  if (op->records_operand_sizes) return FORMAT("recorded_group(op, %d)", index);
  int variable = 0, variable_before = 0;
  for (int i = 0; i < op->operands.count; i++) {
    variable += op->operands.at[i].arity != EXACTLY_ONE;
    variable_before += op->operands.at[i].arity != EXACTLY_ONE && i < index;
  }
  const char *size = FORMAT("shared_size(op, %d, %d)", op->operands.count - variable, variable);
  const char *skipped = variable_before ? FORMAT(" + %d * %s", variable_before, size) : "";
  return FORMAT("(OperandGroup){%d%s, %s}", index - variable_before, skipped,
                op->operands.at[index].arity == EXACTLY_ONE ? "1" : size);
}

static void write_operand(Writer *w, const OpDef *op, int index) {
  const char *name = op->operands.at[index].c_name, *group = operand_group(w, op, index);
  if (op->operands.at[index].arity == VARIADIC) {
    write_function(w, FORMAT("Values %s_%s(Arena *arena, Op op)", op->c_name, name),
                   FORMAT("return group_values(arena, op, %s)", group));
    return;
  }
  write_function(w, FORMAT("Value %s_%s(Op op)", op->c_name, name),
                 FORMAT("return group_value(op, %s)", group));
  write_function(w, FORMAT("void %s_set_%s(Op op, Value value)", op->c_name, name),
                 FORMAT("set_group_value(op, %s, value)", group));
}

// Ends in a space or a star, ready for a name.
static const char *c_type(Writer *w, const AttrDef *attr) {
  switch (attr->form) {
  case FORM_INT:
    if (attr->enumeration) return FORMAT("%s ", attr->enumeration->type);
    return attr->bits > 32 ? "int64_t " : "int ";
  case FORM_BOOL:
  case FORM_UNIT: return "bool ";
  case FORM_STRING:
  case FORM_SYMBOL: return "const char *";
  default: return "Attr ";
  }
}

static const char *attr_to_c(Writer *w, const AttrDef *attr, const char *stored) {
  switch (attr->form) {
  case FORM_INT:
  case FORM_BOOL: return FORMAT("(%s)attr_int_or(%s, 0)", c_type(w, attr), stored);
  case FORM_UNIT: return FORMAT("exists(%s)", stored);
  case FORM_STRING:
  case FORM_SYMBOL: return FORMAT("attr_text(%s)", stored);
  default: return stored;
  }
}

static const char *attr_from_c(Writer *w, const AttrDef *attr, const char *context) {
  const char *value = attr->c_name;
  switch (attr->form) {
  case FORM_INT: return FORMAT("attr_int(int_type(%s, %d), %s)", context, attr->bits, value);
  case FORM_BOOL: return FORMAT("attr_bool(%s, %s)", context, value);
  case FORM_UNIT: return FORMAT("%s ? attr_unit(%s) : NO_ATTR", value, context);
  case FORM_STRING: return FORMAT("attr_string(%s, %s)", context, value);
  case FORM_SYMBOL: return FORMAT("attr_symbol(%s, %s)", context, value);
  default: return value;
  }
}

static void write_attr(Writer *w, const OpDef *op, const AttrDef *attr) {
  const char *type = c_type(w, attr), *name = attr->c_name;
  const char *stored = FORMAT("op_attr(op, \"%s\")", attr->name);
  write_function(w, FORMAT("%s%s_%s(Op op)", type, op->c_name, name),
                 FORMAT("return %s", attr_to_c(w, attr, stored)));
  if (attr->is_optional && attr->form == FORM_INT)
    write_function(w, FORMAT("bool %s_has_%s(Op op)", op->c_name, name),
                   FORMAT("return exists(%s)", stored));
  write_function(
      w, FORMAT("void %s_set_%s(Op op, %s%s)", op->c_name, name, type, name),
      FORMAT("op_set_attr(op, \"%s\", %s)", attr->name, attr_from_c(w, attr, "op_context(op)")));
}

// A builder's parameter list and the fields of its OpSpec, which grow together.
typedef struct BuilderText {
  Text parameters, fields;
} BuilderText;

static void add_result_types(BuilderText *out, const OpDef *op) {
  if (!op->results.count) return;
  if (op->has_one_type) {
    text_format(&out->fields, ", .results = TYPES(type_of(%s))", op->operands.at[0].c_name);
  } else if (op->results.count == 1 && op->results.at[0].arity == EXACTLY_ONE) {
    text_format(&out->parameters, ", Type type");
    text_format(&out->fields, ", .results = TYPES(type)");
  } else {
    text_format(&out->parameters, ", Types types");
    text_format(&out->fields, ", .results = types");
  }
}

// Returns the expression for the array of operand groups.
static const char *add_operands(Writer *w, BuilderText *out, const OpDef *op) {
  Text groups = {.arena = w->arena};
  FOR_EACH (operand, op->operands) {
    bool is_list = operand->arity == VARIADIC;
    text_format(&out->parameters, ", %s %s", is_list ? "Values" : "Value", operand->c_name);
    text_format(&groups, is_list ? "%s, " : "value_if_present(&%s), ", operand->c_name);
  }
  return groups.length ? FORMAT("(Values[]){%s}", groups.at) : "NULL";
}

static void add_required_attrs(Writer *w, BuilderText *out, const OpDef *op) {
  Text attrs = {.arena = w->arena};
  FOR_EACH (attr, op->attrs) {
    if (attr->is_optional || attr->has_default) continue;
    text_format(&out->parameters, ", %s%s", c_type(w, attr), attr->c_name);
    text_format(&attrs, "{\"%s\", %s}, ", attr->name, attr_from_c(w, attr, "builder->context"));
  }
  if (attrs.length) text_format(&out->fields, ", .attrs = ATTRS(%s)", attrs.at);
}

static void add_successors(Writer *w, BuilderText *out, const OpDef *op) {
  Text blocks = {.arena = w->arena};
  FOR_EACH (successor, op->successors) {
    text_format(&out->parameters, ", Block %s", successor->c_name);
    text_format(&blocks, "%s, ", successor->c_name);
  }
  if (blocks.length) text_format(&out->fields, ", .successors = BLOCKS(%s)", blocks.at);
}

static void write_builder(Writer *w, const OpDef *op) {
  BuilderText out = {{.arena = w->arena}, {.arena = w->arena}};
  add_result_types(&out, op);
  const char *groups = add_operands(w, &out, op);
  add_required_attrs(w, &out, op);
  add_successors(w, &out, op);
  const char *built =
      FORMAT("build_from_groups(builder, (OpSpec){.name = \"%s\", .regions = %d%s}, %s, %d, %d)",
             op->name, op->regions.count, text_string(&out.fields), groups, op->operands.count,
             op->records_operand_sizes);
  bool gives_value = op->results.count == 1 && op->results.at[0].arity == EXACTLY_ONE;
  write_function(w,
                 FORMAT("%s build_%s(Builder *builder%s)", gives_value ? "Value" : "Op", op->c_name,
                        text_string(&out.parameters)),
                 FORMAT(gives_value ? "return op_result(%s, 0)" : "return %s", built));
}

static void write_op(Writer *w, const OpDef *op) {
  printf("\n// %s\n", op->name);
  for (int i = 0; i < op->operands.count; i++) write_operand(w, op, i);
  FOR_EACH (attr, op->attrs) write_attr(w, op, attr);
  for (int i = 0; i < op->regions.count && op->regions.at[i].arity == EXACTLY_ONE; i++)
    write_function(w, FORMAT("Region %s_%s(Op op)", op->c_name, op->regions.at[i].c_name),
                   FORMAT("return op_region(op, %d)", i));
  for (int i = 0; i < op->successors.count && op->successors.at[i].arity == EXACTLY_ONE; i++)
    write_function(w, FORMAT("Block %s_%s(Op op)", op->c_name, op->successors.at[i].c_name),
                   FORMAT("return op_successor(op, %d)", i));
  if (!op->is_irregular) write_builder(w, op);
}

typedef VEC(const char *) Names;

// The name of each kind after OP_UNKNOWN.
static Names kind_names(Arena *arena, const Definitions *definitions) {
  Names names = {0};
  FOR_EACH (op, definitions->ops) PUSH(arena, names, op->name);
  for (int i = 0; i < COUNT_OF(KINDS_ONLY); i++) PUSH(arena, names, KINDS_ONLY[i]);
  return names;
}

void write_declarations(Arena *arena, const Definitions *definitions) {
  printf("%s\ntypedef enum OpKind {\n  OP_UNKNOWN,\n", BANNER);
  Names names = kind_names(arena, definitions);
  FOR_EACH (name, names) printf("  OP_%s,\n", upper_case(arena, *name));
  printf("} OpKind;\nenum { OP_KIND_COUNT = %d };\n", names.count + 1);
  FOR_EACH (def, definitions->enums) {
    printf("\ntypedef enum %s {\n", (*def)->type);
    FOR_EACH (one, (*def)->cases) printf("  %s = %" PRId64 ",\n", one->constant, one->value);
    printf("} %s;\n", (*def)->type);
  }
  FOR_EACH (op, definitions->ops) write_op(&(Writer){arena, false}, op);
}

// As a C string, without the indentation that it has in TableGen.
static void write_string(const char *text) {
  putchar('"');
  for (const char *c = text + strspn(text, " \n"); *c; c++) {
    if (*c == '\n') printf("\\n");
    else printf(*c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    if (*c == '\n') c += strspn(c + 1, " ");
  }
  putchar('"');
}

static void write_help(Arena *arena, const Definitions *definitions) {
  printf("\nstatic const char *const KIND_HELP[OP_KIND_COUNT] = {\n");
  FOR_EACH (op, definitions->ops) {
    if (!*op->prose.example) continue; // MLIR documents its own, at length.
    printf("  [OP_%s] = ", upper_case(arena, op->name));
    write_string(arena_format(arena, "%s\n\n%s", op->prose.summary, op->prose.description));
    printf(",\n");
  }
  printf("};\n");
}

void write_definitions(Arena *arena, const Definitions *definitions) {
  Names names = kind_names(arena, definitions);
  printf("%s\nstatic const MlirStringRef KIND_NAMES[] = {\n  {\"unknown\", 0},\n", BANNER);
  FOR_EACH (name, names) printf("  {\"%s\", %zu},\n", *name, strlen(*name));
  printf("};\n\nstatic const uint16_t KIND_IN_SLOT[OP_TABLE_SLOTS] = {\n");
  bool taken[OP_TABLE_SLOTS] = {0};
  FOR_EACH (name, names) {
    unsigned slot = op_name_slot(*name, strlen(*name));
    while (taken[slot]) slot = (slot + 1) % OP_TABLE_SLOTS;
    taken[slot] = true;
    printf("  [%u] = OP_%s,\n", slot, upper_case(arena, *name));
  }
  printf("};\n");
  write_help(arena, definitions);
  FOR_EACH (op, definitions->ops) write_op(&(Writer){arena, true}, op);
}
