// Declares every pass in passes/list.def.
#pragma once

#include "passes/pass.h"

#define PASS(name) extern const Pass name##_pass;
#include "passes/list.def"
#undef PASS
