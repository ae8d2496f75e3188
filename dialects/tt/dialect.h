// The C++ classes of the tt dialect and its types. The op classes are private to dialect.cpp.
#pragma once

#include <mlir/CAPI/IR.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>

#include "dialects/tt/TTDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/tt/TTTypes.h.inc"
