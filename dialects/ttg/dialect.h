// The C++ classes of the ttg dialect and its types. The op classes are private to dialect.cpp.
#pragma once

#include "dialects/tt/dialect.h"

#include "dialects/ttg/TTGDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/ttg/TTGTypes.h.inc"
