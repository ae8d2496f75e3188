#pragma once

#include <mlir-c/Support.h>

#ifdef __cplusplus
extern "C" {
#endif

// Gives UTF-16 or UTF-32, which opens with a byte-order mark, to `write` as UTF-8. False if it is
// malformed.
bool narrow_to_utf8(MlirStringRef wide, size_t unit_bytes, MlirStringCallback write, void *data);

#ifdef __cplusplus
}
#endif
