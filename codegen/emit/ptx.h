// Single PTX instructions, for what LLVM has no op for or would choose differently.
#pragma once

#include "codegen/emit/emit.h"
#include "dialects/ops.h"

// An instruction without effects, as in emit_ptx(e, "cvt.rz.f16.f32", e->f16, VALUES(x)).
Value emit_ptx(Emitter *e, const char *opcode, Type result, Values arguments);

Value emit_fcmp(Emitter *e, CmpFPredicate predicate, Value x, Value y);

// Byte i of the result is the one that hexadecimal digit i of `selector` names: 0 to 3 are the
// bytes of `low`, and 4 to 7 those of `high`.
Value emit_permute_bytes(Emitter *e, Value low, Value high, uint32_t selector);

// An instruction with effects, written from left to right. Outputs must come before inputs.
typedef struct Instruction {
  Emitter *e;
  Text text, output_constraints, input_constraints;
  Types outputs;
  Values inputs;
  Value predicate;
} Instruction;

// It runs where `predicate` holds.
Instruction instruction_begin(Emitter *e, Value predicate);
void instruction_text(Instruction *instruction, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Each returns the operand's text: "$0", or "{$0, $1}" for several. Where the predicate fails, an
// output has its value in `otherwise`.
const char *instruction_outputs(Instruction *instruction, Values otherwise);
const char *instruction_inputs(Instruction *instruction, Values values);
static inline const char *instruction_input(Instruction *instruction, Value value) {
  return instruction_inputs(instruction, VALUES(value));
}
Values instruction_end(Instruction *instruction);
