#include "codegen/emit/instructions.h"

#include <stddef.h>

const InstructionRow instruction_rows[] = {
#define INSTRUCTION(opcode, form, effects, text) [opcode] = {FORM_##form, effects, text},
#include "codegen/emit/instructions.def"
#undef INSTRUCTION
};
