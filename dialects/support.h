// Triton's verifier admits IR that has no meaning, such as a function with layouts on only some of
// its tensors. Ours admits it too, and this check keeps it from our passes and from `ref`.
#pragma once

#include <mlir-c/IR.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Each takes a verified module, and reports the first op or type that it refuses.

// What `ref` relies on.
bool check_meaning(MlirOperation module);
// Refuses the nvws ops, which no pass knows.
bool check_compilable(MlirOperation module);
// Both, as every pass needs.
bool check_support(MlirOperation module);

#ifdef __cplusplus
}
#endif
