// The parts of lower_elementwise.
#pragma once

#include "codegen/lower/lowering.h"

enum { MAX_ELEMENTWISE_OPERANDS = 3 };

// The number of values that stand for a result.
int register_count(Lowering *l, Value result);
int pointee_bytes(Type pointer);

// Arithmetic, comparisons and functions on floats.
bool is_float_arithmetic(Op op);
void lower_float_arithmetic(Lowering *l, Op op);
// An op of two operands, register by register. 16-bit floats go two at a time where they can.
Values emit_float_op(Emitter *e, OpKind kind, Scalar scalar, Values x, Values y);
// x + y in any float type, correctly rounded.
Value emit_float_add(Emitter *e, Scalar scalar, Value x, Value y);

// What an integer op's facts do not rule out.
typedef struct Hazards {
  bool divides_by_zero, quotient_overflows, shifts_too_far;
  bool is_needlessly_wide; // Its operands and a signed quotient of them fit in 32 of its 64 bits.
} Hazards;

Hazards hazards_of(const Lowering *l, Op op);
// Any of arith's integer quotients and remainders.
Value emit_division(Emitter *e, OpKind kind, Value x, Value y, Hazards hazards);
Value emit_variable_shift(Emitter *e, Opcode shift, Value x, Value count, Hazards hazards);

// Ops that run code of the user's.
void lower_extern_call(Lowering *l, Op op);
void lower_inline_asm(Lowering *l, Op op);
void lower_map(Lowering *l, Op op);

// Refuses, with a diagnostic, constraints that do not fit the op's operands and results.
bool check_inline_asm(Arena *arena, Op op);

// Each is false if the op has to be lowered one register at a time.
bool lower_index_comparison(Lowering *l, Op op);
bool lower_many_addresses(Lowering *l, Op op);
bool lower_packed_integers(Lowering *l, Op op);
bool lower_run_division(Lowering *l, Op op);
