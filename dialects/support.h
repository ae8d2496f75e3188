// Triton's verifier admits IR that has no meaning, such as a function with layouts on only some of
// its tensors. Ours admits it too, and this check keeps it from our passes and from `ref`.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// The module has been verified. Reports the first op or type that is not supported.
bool check_support(MlirOperation module);

#ifdef __cplusplus
}
#endif
