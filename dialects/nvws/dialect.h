// The C++ class of the nvws dialect. Its other classes are private to dialect.cpp.
#pragma once

#include "dialects/ttng/dialect.h"

#include "dialects/nvws/NVWSDialect.h.inc"
