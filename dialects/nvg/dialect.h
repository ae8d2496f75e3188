// The C++ class of the nvg dialect. The op classes are private to dialect.cpp.
#pragma once

#include "dialects/tt/dialect.h"

#include "dialects/nvg/NVGDialect.h.inc"
