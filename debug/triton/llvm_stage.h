// Makes a module that Triton has lowered to the LLVM dialect fit for our back end.
#pragma once

#include "ir/ir.h"

// The text with Triton's own ops of the nvg dialect written as what they mean, in the LLVM and NVVM
// dialects. One that is not known stays, and so is refused when the text is read.
const char *without_triton_steps(Arena *arena, const char *text);

bool takes_tensor_maps(const char *text);

// Gives the kernel what a launcher must know of its tensor maps. Only `ttgir`, which it was made of
// and which may be null, says that.
void describe_triton_parameters(Arena *arena, Op module, Op ttgir);
