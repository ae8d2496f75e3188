// The C++ class of the ttng dialect. The op classes are private to dialect.cpp.
#pragma once

#include "dialects/ttg/dialect.h"

#include "dialects/ttng/TTNGDialect.h.inc"
