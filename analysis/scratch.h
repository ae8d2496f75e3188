// The shared memory that an op needs only while it runs.
#pragma once

#include "ir/ir.h"

// Where --allocate-shared-memory puts a buffer or an op's scratch: bytes from the start of the
// block's shared memory, also inside a called function.
#define OFFSET_ATTRIBUTE "allocation.offset"
// On a conversion that may use more scratch than usual, and so takes fewer rounds: those bytes.
#define BUDGET_ATTRIBUTE "allocation.budget"
enum { MAX_BUDGET_BYTES = 128 << 10 };
// On the module: the bytes that a launch must provide.
#define SHARED_BYTES_ATTRIBUTE "ttg.shared"
// The same for each block's global scratch, under Triton's names.
#define GLOBAL_OFFSET_ATTRIBUTE "ttg.global_scratch_memory_offset"
#define GLOBAL_BYTES_ATTRIBUTE "ttg.global_scratch_memory_size"
#define GLOBAL_ALIGNMENT_ATTRIBUTE "ttg.global_scratch_memory_alignment"
// And for tensor memory, which is counted in columns.
#define COLUMN_OFFSET_ATTRIBUTE "tensor_memory_col_offset"
#define TENSOR_COLUMNS_ATTRIBUTE "ttg.tensor_memory_size"
// On a lowered kernel: what a launcher must know of each parameter that is a tensor map.
#define TENSOR_MAPS_ATTRIBUTE "ttg.tensor_maps"
// On a lowered module that makes tensor maps itself.
#define MAKES_TENSOR_MAPS_ATTRIBUTE "ttg.makes_tensor_maps"

// Keeps the bank of every offset what the swizzles assume.
enum { SHARED_ALIGNMENT = 128 };
// The swizzles of wgmma and TMA repeat after this many rows, of up to 128 bytes.
enum { SWIZZLE_ROWS = 8, MAX_SWIZZLE_PERIOD = 1024 };
enum { MBARRIER_BYTES = 8 };

// 0 for most ops. An op with scratch starts by writing it, holds a barrier of its own, and ends by
// reading it.
int64_t scratch_bytes(Op op);

// In the scratch of a ttg.warp_specialize, a scalar takes one part and a memdesc two.
enum { CAPTURE_PART_BYTES = 8 };
// Where one of its operands lies there; past the last, the scratch's size.
int64_t capture_offset(Op fork, int operand);
