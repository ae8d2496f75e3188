// Which passes of LLVM's code generator are worth their time.
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

// What makes some pass too slow for a module, or needed all the same.
typedef struct ModuleShape {
  bool is_crowded; // A block has very many phis.
  bool has_many_blocks;
  bool has_wgmma;
  bool is_cut; // Its long blocks are in pieces.
} ModuleShape;

ModuleShape shape_of_module(LLVMModuleRef module);

// A PassPredicate, whose data is a ModuleShape.
bool is_pass_wanted(const void *shape, const char *pass, bool is_repeat);
