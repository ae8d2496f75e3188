#include "codegen/emit/ptx.h"

#include <inttypes.h>
#include <string.h>

static const char SEPARATOR[] = ", ";

// LLVM numbers the outputs first, and then the inputs.
typedef struct Assembly {
  Arena *arena;
  Text text, output_constraints, input_constraints;
  Types outputs;
  Values inputs;
  int output_count; // Once all are bound.
  bool is_predicated;
} Assembly;

static Values registers_of(PtxOperand *operand) {
  return exists(operand->value) ? (Values){&operand->value, 1, 0} : operand->values;
}

static bool is_written(const PtxOperand *operand) {
  return operand->role == ROLE_OUTPUT || operand->role == ROLE_UPDATE;
}

// The constraint for the PTX register that holds the type.
static const char *constraint_of(Type type) {
  switch (scalar_of(type)) {
  case SCALAR_I1: return "b,";
  case SCALAR_F32: return "f,";
  case SCALAR_F64: return "d,";
  default: return packed_bits(type) <= 16 ? "h," : packed_bits(type) == 32 ? "r," : "l,";
  }
}

// Each returns the register's number.

static int bind_input(Assembly *a, Value value) {
  text_append(&a->input_constraints, constraint_of(type_of(value)), 2);
  PUSH(a->arena, a->inputs, value);
  return a->output_count + a->inputs.count - 1;
}

static int bind_output(Assembly *a, Value before, bool keeps_value) {
  text_append(&a->output_constraints, "=", 1);
  text_append(&a->output_constraints, constraint_of(type_of(before)), 2);
  if (keeps_value) {
    text_format(&a->input_constraints, "%d,", a->outputs.count);
    PUSH(a->arena, a->inputs, before);
  }
  PUSH(a->arena, a->outputs, type_of(before));
  return a->outputs.count - 1;
}

static int bind_register(Assembly *a, const PtxOperand *operand, Values registers, int i) {
  if (operand->role == ROLE_EARLIER_OUTPUT) return (int)operand->number + i;
  if (!is_written(operand)) return bind_input(a, registers.at[i]);
  return bind_output(a, registers.at[i], operand->role == ROLE_UPDATE || a->is_predicated);
}

static void write_registers(Assembly *a, PtxOperand *operand) {
  Values registers = registers_of(operand);
  bool braced = operand->braced || registers.count > 1;
  for (int i = 0; i < registers.count; i++)
    text_format(&a->text,
                i        ? ", $%d"
                : braced ? "{$%d"
                         : "$%d",
                bind_register(a, operand, registers, i));
  if (braced) text_append(&a->text, "}", 1);
}

// Writes the template up to its next #, then the operand, and returns the rest.
static const char *fill_hole(Assembly *a, const char *template, PtxOperand *operand) {
  const char *hole = strchr(template, '#');
  if (!hole) {
    Values registers = registers_of(operand);
    for (int i = 0; i < registers.count; i++) bind_register(a, operand, registers, i);
    return template;
  }
  size_t dropped = operand->role == ROLE_NONE ? strlen(SEPARATOR) : 0;
  text_append(&a->text, template, (size_t)(hole - template) - dropped);
  if (operand->role == ROLE_TEXT) text_append(&a->text, operand->text, strlen(operand->text));
  else if (operand->role == ROLE_NUMBER) text_format(&a->text, "%" PRId64, operand->number);
  else write_registers(a, operand);
  return hole + 1;
}

static const char *constraints_of(Assembly *a, Effects effects) {
  Text all = a->output_constraints;
  text_format(&all, "%s%s", text_string(&a->input_constraints),
              effects == TOUCHES_MEMORY ? "~{memory}," : "");
  if (all.length) all.at[all.length - 1] = '\0'; // The last comma.
  return text_string(&all);
}

static Values emit_statement(Emitter *e, Value predicate, Opcode opcode, const char *template,
                             PtxOperands operands) {
  Text empty = {.arena = e->b.arena};
  Assembly a = {e->b.arena, empty, empty, empty,
                .is_predicated = exists(predicate) && !emitted_is(predicate, 1)};
  FOR_EACH (operand, operands)
    if (is_written(operand)) a.output_count += registers_of(operand).count;

  const char *rest = template;
  FOR_EACH (operand, operands) rest = fill_hole(&a, rest, operand);
  text_append(&a.text, rest, strlen(rest));
  const char *text = a.text.at;
  if (a.is_predicated) text = arena_format(a.arena, "@$%d %s", bind_input(&a, predicate), text);
  return emit_asm(e, (Instruction){opcode, a.outputs, a.inputs}, text,
                  constraints_of(&a, instruction_rows[opcode].effects));
}

Values emit_ptx_operands(Emitter *e, Value predicate, Opcode opcode, PtxOperands operands) {
  return emit_statement(e, predicate, opcode, instruction_rows[opcode].text, operands);
}

Values emit_ptx_repeated(Emitter *e, Opcode opcode, int times, PtxOperands operands) {
  Text template = {.arena = e->b.arena};
  for (int i = 0; i < times; i++)
    text_format(&template, "%s%s", i ? "\n\t" : "", instruction_rows[opcode].text);
  return emit_statement(e, NO_VALUE, opcode, template.at, operands);
}

Values emit_plain_ptx(Emitter *e, Instruction instruction) {
  PtxOperands operands = {0};
  FOR_EACH (type, instruction.results) PUSH(e->b.arena, operands, ptx_out(e, *type));
  FOR_EACH (value, instruction.operands) PUSH(e->b.arena, operands, ptx_in(*value));
  return emit_ptx_operands(e, NO_VALUE, instruction.opcode, operands);
}
