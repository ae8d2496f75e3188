// The verifiers' parts, one file each. All report what is wrong and return false.
//
// There are two levels. The verifier admits what Triton's does, so that its IR can be read and
// printed even where it means nothing. check_meaning then demands what our passes and `ref` rely
// on.
#pragma once

#include "dialects/tt/scaled_dot.h"

// The shapes and layouts of the tensors that our ops use under `root`, and of all buffers.
bool verify_types_under(Op root);
// Every type under `root`, those of other dialects' ops included. Later checks and all passes rely
// on what this establishes: shapes, element types and layouts that make sense.
bool check_types_supported(Op root);
bool check_type_compilable(Type type, Loc loc);
// One type by itself, for any number of warps.
bool check_type_supported(Type type, Loc loc);

// Each passes any op that is not its own.
bool verify_elementwise_op(Op op);
bool verify_memory_op(Op op);
bool verify_tensor_op(Op op);
bool verify_dot_op(Op op);
bool verify_ttg_op(Op op);
bool verify_warp_op(Op op);
bool verify_ring_op(Op op);
bool verify_ttng_op(Op op);
bool verify_tensor_memory_op(Op op);
bool verify_nvws_op(Op op);

// The same, for the second level.
bool check_elementwise_support(Op op);
bool check_memory_support(Op op);
bool check_tensor_support(Op op);
bool check_dot_support(Op op);
bool check_ttg_support(Op op);
bool check_ttng_support(Op op);
bool check_tensor_memory_support(Op op);
bool check_nvws_support(Op op);

// Whether the op belongs to one of the dialects defined here.
bool is_own_op(Op op);

// Equal, or one is missing. check_support admits no mix of tensors with and without layouts.
bool layouts_agree(Type a, Type b);
// The op's operands and results are all scalars, or tensors of one shape and layout.
bool verify_one_shape(Op op);
// The op's first result has this shape.
bool verify_result_shape(Op op, Shape expected);
// `order` is an array that lists each of `rank` dimensions once.
bool verify_order(Op op, Attr order, int rank);
// Every block of the op's region that leaves it does so with a `terminator` of these types.
bool verify_yields(Op op, OpKind terminator, Types types);
bool verify_returns(Op function);
// The entry block of one of the op's regions has these types.
bool verify_region_arguments(Op op, int region, Types types);
// The first two operands, tensors or buffers, can be multiplied to give the result.
bool verify_product(Op op);
bool check_product_elements(Op op);
// The descriptor and row numbers in the first two operands suit `matrix`, a tensor or a buffer.
bool verify_row_access(Op op, Type matrix);
// The first operand is a descriptor whose block fills `buffer`. All but `others` are coordinates.
bool check_block_copy(Op op, Type descriptor, Value buffer, int others);
bool check_scaled_storage(Op op, ScaledOperand operand);
bool verify_scale(Op op, const ScaledOperand *operand);
bool verify_mutable(Op op, Type memdesc);
// The tensor fills the buffer, which is one stage.
bool verify_contents(Op op, Type tensor, Type memdesc);
// The first result is a whole buffer, which is mutable or is filled by the op's operand.
bool verify_allocation(Op op);
bool verify_barrier(Op op, Value barrier);

// Dimension i of the result is dimension order[i].
Shape permuted_shape(const Shape *shape, Attr order);
