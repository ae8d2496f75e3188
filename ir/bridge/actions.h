// Single rewrites as MLIR actions, which a filter on the context can count and refuse. Those of
// pattern drivers, such as --canonicalize, are actions already.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Asks whether to rewrite `op`. True when the context has no filter.
bool rewrite_is_allowed(MlirOperation op);

// `pattern` is empty for a rewrite that is not a pattern's. A pattern may yet decline to match.
typedef bool RewriteFilter(void *data, MlirStringRef pattern, MlirOperation op);

// The context must not use threads. Null removes the filter.
void set_rewrite_filter(MlirContext context, RewriteFilter *filter, void *data);

#ifdef __cplusplus
}
#endif
