// Makes the project's dialects, and the upstream ones that kernels use, available to a context.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// tt, ttg, ttng, nvws, nvg, arith, math, scf, cf, ub, gpu, llvm and nvvm. None is loaded until
// something uses it: loading tt brings arith, math, scf, cf and ub, and loading ttg brings tt and
// gpu.
void register_dialects(MlirDialectRegistry registry);

#ifdef __cplusplus
}
#endif
