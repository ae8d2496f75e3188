// What ops do to global memory, for passes that move accesses past one another.
#pragma once

#include "ir/ir.h"

// Whether later loads may rely on the op having run: it waits for others, or checks an index.
bool orders_loads(Op op);
// Whether other threads may rely on earlier stores once the op has run.
bool publishes_stores(Op op);
// By itself, whatever the ops in its regions do.
bool may_write_global_memory(Op op);

// The parameter of the function from which a pointer, a tensor of them or a descriptor is derived;
// null if that is not plain to see.
Value root_parameter(Value address);

// Two parameters may point into one array. Even then, a load sees a store without a barrier only if
// their tiles have the same shape and element size.
typedef enum Aliasing { PARAMETERS_MAY_ALIAS, PARAMETERS_APART } Aliasing;
// One of `writers` whose effect a load among `readers` may rely on; null if there is none.
Op writer_seen_by(Ops writers, Ops readers, Aliasing aliasing);
