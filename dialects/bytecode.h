// Writes a version into bytecode for each of our dialects, and refuses that of a later release.
#pragma once

#include <mlir/IR/DialectRegistry.h>

void register_bytecode_versions(mlir::DialectRegistry &registry);
