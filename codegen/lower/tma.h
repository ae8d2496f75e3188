// What the lowerings of TMA copies, mbarriers and tensor maps share, and what others need of them.
#pragma once

#include "codegen/lower/lowering.h"

Value emit_is_first_warp(Emitter *e);
// True in one thread of the first warp, and always the same. All threads must ask together.
Value emit_is_leader(Emitter *e);
// Lets wgmma and TMA see this thread's stores to shared memory.
void emit_proxy_fence(Emitter *e, bool across_cluster);

// For legality.c: whether the hardware would put each element where the buffer's type says.
bool check_bulk_copy(Op op);

// Makes a kernel take its tensor maps by value, and describes them for its launcher.
void declare_tensor_maps(Lowering *l, Op kernel, Types parameters);
