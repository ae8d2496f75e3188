// The one builder of inline assembly. It fills a row's template with operands, in order:
//
//   emit_ptx_if(e, mask, PTX_LD, ptx_text(".global.v2.b32"), ptx_outs(fill), ptx_in(address),
//               ptx_in(NO_VALUE))
//
// makes "@$5 ld.global.v2.b32 {$0, $1}, [$4];" of "ld# #, [#], #;", with the constraints that the
// operands' types call for. Operands past the last # are bound, but not written.
#pragma once

#include "codegen/emit/emit.h"

typedef enum PtxRole {
  ROLE_NONE, // Left out, with the comma before it.
  ROLE_TEXT,
  ROLE_NUMBER,
  ROLE_INPUT,
  ROLE_OUTPUT,
  ROLE_UPDATE,
  ROLE_EARLIER_OUTPUT,
} PtxRole;

typedef struct PtxOperand {
  PtxRole role;
  const char *text;
  int64_t number;
  Value value; // An operand of one register, or else
  Values values;
  bool braced; // Even around one register.
} PtxOperand;
typedef VEC(PtxOperand) PtxOperands;

#define PTX_NONE ((PtxOperand){ROLE_NONE})
static inline PtxOperand ptx_text(const char *text) { return (PtxOperand){ROLE_TEXT, text}; }
static inline PtxOperand ptx_number(int64_t number) {
  return (PtxOperand){ROLE_NUMBER, .number = number};
}
// Left out if the value is null.
static inline PtxOperand ptx_in(Value value) {
  return (PtxOperand){exists(value) ? ROLE_INPUT : ROLE_NONE, .value = value};
}
static inline PtxOperand ptx_ins(Values values) {
  return (PtxOperand){ROLE_INPUT, .values = values};
}
// Results of the types of `otherwise`, which they equal where the predicate fails.
static inline PtxOperand ptx_outs(Values otherwise) {
  return (PtxOperand){ROLE_OUTPUT, .values = otherwise};
}
static inline PtxOperand ptx_out(Emitter *e, Type type) {
  return (PtxOperand){ROLE_OUTPUT, .value = emit_zero(e, type)};
}
// Registers that are read and then written.
static inline PtxOperand ptx_updates(Values values) {
  return (PtxOperand){ROLE_UPDATE, .values = values};
}
// The registers that an earlier instruction of the statement wrote, from its `first` output on.
static inline PtxOperand ptx_earlier_outs(int first, Values like) {
  return (PtxOperand){ROLE_EARLIER_OUTPUT, .number = first, .values = like};
}
static inline PtxOperand ptx_braced(PtxOperand operand) {
  operand.braced = true;
  return operand;
}

// Runs where `predicate` holds; everywhere if it is null. Returns the outputs and updates.
Values emit_ptx_operands(Emitter *e, Value predicate, Opcode opcode, PtxOperands operands);
#define emit_ptx_if(e, predicate, opcode, ...)                                                     \
  emit_ptx_operands(e, predicate, opcode, SLICE_OF(PtxOperands, PtxOperand, __VA_ARGS__))
#define emit_ptx(e, opcode, ...) emit_ptx_if(e, NO_VALUE, opcode, __VA_ARGS__)

// One statement that has the row's instruction `times` over. LLVM may give an output the register
// of an input of the same width, so only the first instruction may read such an input.
Values emit_ptx_repeated(Emitter *e, Opcode opcode, int times, PtxOperands operands);

// What emit() does for a row of PTX: each result and operand is one register.
Values emit_plain_ptx(Emitter *e, Instruction instruction);
