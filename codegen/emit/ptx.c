// Writes inline assembly, numbering the operands and deriving their constraints from their types.
#include "codegen/emit/ptx.h"

Value emit_ptx(Emitter *e, const char *opcode, Type result, Values arguments) {
  Text text = {.arena = e->b.arena};
  Text constraints = {.arena = e->b.arena};
  text_format(&text, "%s $0", opcode);
  text_format(&constraints, "=%c", asm_constraint(result));
  for (int i = 0; i < arguments.count; i++) {
    text_format(&text, ", $%d", i + 1);
    text_format(&constraints, ",%c", asm_constraint(type_of(arguments.at[i])));
  }
  text_format(&text, ";");
  return emit_asm(e, text.at, constraints.at, TYPES(result), arguments, PURE).at[0];
}

// llvm.fcmp numbers its predicates as arith.cmpf does.
Value emit_fcmp(Emitter *e, CmpFPredicate predicate, Value x, Value y) {
  return emit_pure(e, (OpSpec){"llvm.fcmp", TYPES(e->i1), VALUES(x, y),
                               ATTRS({"predicate", attr_i64(e->b.context, predicate)})});
}

Value emit_permute_bytes(Emitter *e, Value low, Value high, uint32_t selector) {
  Values arguments = VALUES(low, high, emit_i32(e, selector));
  return emit_intrinsic(e, "llvm.nvvm.prmt", TYPES(e->i32), arguments, PURE).at[0];
}

Instruction instruction_begin(Emitter *e, Value predicate) {
  Text empty = {.arena = e->b.arena};
  return (Instruction){e, empty, empty, empty,
                       .predicate = emitted_is(predicate, 1) ? NO_VALUE : predicate};
}

void instruction_text(Instruction *instruction, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&instruction->text, format, arguments);
  va_end(arguments);
}

static const char *operand_list(Arena *arena, int first, int count) {
  if (count == 1) return arena_format(arena, "$%d", first);
  Text list = {.arena = arena};
  for (int i = 0; i < count; i++) text_format(&list, "%s$%d", i ? ", " : "{", first + i);
  text_format(&list, "}");
  return list.at;
}

const char *instruction_outputs(Instruction *instruction, Values otherwise) {
  Arena *arena = instruction->e->b.arena;
  int first = instruction->outputs.count;
  FOR_EACH (value, otherwise) {
    text_format(&instruction->output_constraints, "=%c,", asm_constraint(type_of(*value)));
    if (exists(instruction->predicate)) {
      // An input tied to the output's register.
      text_format(&instruction->input_constraints, "%d,", instruction->outputs.count);
      PUSH(arena, instruction->inputs, *value);
    }
    PUSH(arena, instruction->outputs, type_of(*value));
  }
  return operand_list(arena, first, otherwise.count);
}

const char *instruction_inputs(Instruction *instruction, Values values) {
  Arena *arena = instruction->e->b.arena;
  int first = instruction->outputs.count + instruction->inputs.count;
  FOR_EACH (value, values) {
    text_format(&instruction->input_constraints, "%c,", asm_constraint(type_of(*value)));
    PUSH(arena, instruction->inputs, *value);
  }
  return operand_list(arena, first, values.count);
}

Values instruction_end(Instruction *instruction) {
  Arena *arena = instruction->e->b.arena;
  const char *guard = "";
  if (exists(instruction->predicate))
    guard = arena_format(arena, "@%s ", instruction_input(instruction, instruction->predicate));
  Text constraints = instruction->output_constraints;
  text_format(&constraints, "%s", text_string(&instruction->input_constraints));
  if (constraints.length) constraints.at[constraints.length - 1] = '\0'; // The last comma.
  return emit_asm(instruction->e, arena_format(arena, "%s%s;", guard, instruction->text.at),
                  text_string(&constraints), instruction->outputs, instruction->inputs,
                  HAS_EFFECTS);
}
