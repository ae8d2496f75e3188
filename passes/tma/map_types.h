// Turns descriptors into tensor maps, by giving their block a shared layout.
#pragma once

#include "ir/ir.h"
#include "passes/pass.h"
#include "utils/map.h"

// Every result and block argument among `ops` that is one.
Values find_plain_descriptors(Arena *arena, Ops ops);
// Makes each function's type agree with its parameters and with what it returns.
void update_signatures(Arena *arena, Op module);
// Retypes the descriptors, and the signatures to match.
void make_tensor_maps(const PassRun *run, Values descriptors);

// Triton 3.2 and 3.3 leave the making of a tensor map to the program, and reinterpret its bytes as
// a plain descriptor. That can only be a tensor map, and so must all others of its type.
void adopt_ready_made_maps(const PassRun *run);
