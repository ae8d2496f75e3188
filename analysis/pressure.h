// Roughly how many registers a thread needs at once.
#pragma once

#include "ir/ir.h"

// For the float tensors that are live together under an op. Indices, masks and addresses are left
// out, since most are computed where they are used.
int64_t peak_registers(Arena *arena, Op op);
