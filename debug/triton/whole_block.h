// Two things in Triton's first LLVM stages concern the whole block, and so take more than one line
// to write in the LLVM and NVVM dialects. Each function gives back a text that has no such thing.
#pragma once

#include "utils/arena.h"

// nvg.tensor_memory_base: the kernel allocates its tensor memory first, and frees it last.
const char *with_tensor_memory_allocated(Arena *arena, const char *text);

// ttg.warp_specialize: each partition becomes a function, which the extra warps wait to be sent to.
const char *with_partitions_outlined(Arena *arena, const char *text);
