// Hopper's asynchronous multiply by a group of four warps.
#pragma once

#include "codegen/lower/lowering.h"

// Refuses, with a diagnostic, a ttng.warp_group_dot that no instruction can do.
bool check_warp_group_dot(Op op, const Target *target);

// Whether the dot could still be in flight when the registers of its left operand are written
// again.
bool dot_outlives_its_registers(Op dot);

bool is_zeroed_group_sum(Value value);
// As a loop carries them. Given a constant, LLVM would zero the registers twice: for the loop's
// exit and for its body. They cannot be left unwritten either, or ptxas runs the wgmmas one at a
// time.
Values emit_own_zeros(Lowering *l, Type sum);

void lower_warp_group_dot(Lowering *l, Op op);
void lower_warp_group_wait(Lowering *l, Op op);

// Joins the halves in a way that LLVM leaves alone. Given 64-bit arithmetic for that, ptxas 12.8
// may take a descriptor from uniform registers that it never wrote.
Value emit_matrix_descriptor(Emitter *e, Value low, int32_t high);
