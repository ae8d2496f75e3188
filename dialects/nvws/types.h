// The types of the nvws dialect, from C. Queries take any type, null included.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// 0 for a type that is no aref.
int aref_buffer_count(MlirType type);
MlirType aref_buffer(MlirType aref, int index);
// A tensor of !nvws.token.
bool is_channel(MlirType type);
// "tc5mma" for #nvws.async_op<tc5mma>.
const char *async_op_unit(MlirAttribute async_op);

#ifdef __cplusplus
}
#endif
