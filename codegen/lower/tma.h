// What the lowerings of TMA copies, mbarriers and tensor maps share, and what others need of them.
#pragma once

#include "codegen/lower/lowering.h"

// A descriptor lowers to its map's generic address, and to the last index at which a store by TMA
// may end: INT32_MAX if rows are multiples of 16 bytes, and negative for an empty tensor.
enum { MAP_ADDRESS, MAP_ROW_LIMIT, MAP_PARTS };
Value emit_row_limit(Emitter *e, Value is_empty, Value row_length, int element_bytes);
Value emit_is_empty(Lowering *l, Value descriptor);
// Does a bulk store or reduction without TMA if that would get it wrong, and returns whether it
// did.
Value emit_edge_store(Lowering *l, Op op);
// As in ".add".
const char *reduction_text(DescriptorReduce kind);

// A tensor map that is filled in, from zeros, in shared or global memory. Lists start at the
// innermost dimension, which has no stride.
typedef struct MapDraft {
  Emitter *e;
  Value address;
  Value runs; // Null for every thread.
} MapDraft;
void draft_tensor(const MapDraft *draft, Value base, Values extents, Values strides);
void draft_box(const MapDraft *draft, Values box, Values steps);
void draft_number(const MapDraft *draft, const char *field, int64_t number);
// ptxas lets a later copy overtake the fence that acquires a map, unless this follows it.
void emit_bulk_drain(Emitter *e);

Value mbarrier_address(Lowering *l, Value memdesc);
// Lets wgmma and TMA see this thread's stores to shared memory.
void emit_proxy_fence(Emitter *e, bool across_cluster);

// For legality.c: whether the hardware would put each element where the buffer's type says.
bool check_bulk_copy(Op op);

// A kernel takes each of its tensor maps as 128 bytes, in place of the values that others carry.
Types kernel_parameter_types(Lowering *l, Op function);
// Says so of the lowered `kernel`, and describes the maps for its launcher.
void declare_tensor_maps(Lowering *l, Op function, Op kernel);
// The carried values of the function's parameters, from those of the kernel being emitted.
Values emit_kernel_parameters(Lowering *l, Op function);
