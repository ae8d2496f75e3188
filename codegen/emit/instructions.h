// The table of instructions, whose rows are in instructions.def.
#pragma once

typedef enum Opcode {
  NO_OPCODE,
#define INSTRUCTION(opcode, ...) opcode,
#include "codegen/emit/instructions.def"
#undef INSTRUCTION
} Opcode;

typedef enum InstructionForm {
  FORM_OP,        // An op of the llvm or nvvm dialect.
  FORM_INTRINSIC, // One of LLVM's intrinsics that the dialects have no op for.
  FORM_PTX,       // Inline assembly, for what LLVM lacks or would choose differently.
} InstructionForm;

typedef enum Effects {
  PURE,        // Shared with an earlier copy, and dropped if unused.
  HAS_EFFECTS, // Keeps its place among others with effects.
  // Assembly that plain loads and stores may not pass either. All that writes or orders memory
  // needs it: LLVM sinks a load past any other into the block that uses it.
  TOUCHES_MEMORY,
} Effects;

typedef struct InstructionRow {
  InstructionForm form;
  Effects effects;
  const char *text;
} InstructionRow;

extern const InstructionRow instruction_rows[];
