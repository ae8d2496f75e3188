// Blackwell's tensor memory. A buffer lowers to one i32: its address, less that of the kernel's
// columns.
#pragma once

#include "codegen/lower/lowering.h"

// A kernel takes its columns as it starts, and gives them back as it ends.
void begin_tensor_memory(Lowering *l, Op kernel);
void end_tensor_memory(Lowering *l);

// The address of a place in the buffer.
Value emit_tmem_address(Lowering *l, Value memdesc, uint32_t place);
// ".cta_group::1" or, in a kernel whose blocks work in pairs, ".cta_group::2".
const char *cta_group(const Lowering *l);

// Allocations, views, loads and stores.
void lower_tensor_memory_op(Lowering *l, Op op);
// Products, copies and commits.
void lower_tensor_core_op(Lowering *l, Op op);

// For legality.c, which asks of every op of the two families.
bool check_tensor_memory_op(Op op);
bool check_tensor_core_op(Arena *arena, Op op);
// Whether any product or commit in the function is for a pair of blocks.
bool works_in_pairs(Arena *arena, Op function);
