#include "codegen/backend/generator_passes.h"

#include "codegen/backend/llvm_ir.h"
#include "codegen/backend/wgmma_inputs.h"
#include "gpu/target.h"

#include <string.h>

// TUNING: instcombine and codegenprepare compare the phis of a block in pairs, which was most of
// the time for 3,000. With several times as many as there are registers, spills outweigh what they
// gain.
enum { MAX_PHIS = 4 * MAX_REGISTERS_PER_THREAD };
// TUNING: with thousands of blocks, some passes took time that grew with the square of their
// number.
enum { MAX_BLOCKS = 2048 };

// These take a third of the code generator's time, and ptxas makes no better code for them. Loop
// strength reduction even adds instructions to a matmul's loop. Translation has verified the
// module.
static const char *const UNREWARDING[] = {
    "canon-freeze", "load-store-vectorizer", "loop-reduce", "nary-reassociate",
    "slsr",         "speculative-execution", "verify",      NULL};
// ptxas does their work again in any case.
static const char *const SLOW_ON_MANY_BLOCKS[] = {"early-cse", "early-machinelicm", "machine-cse",
                                                  "machine-sink", NULL};

static void add_block(ModuleShape *shape, LLVMBasicBlockRef block) {
  int phis = 0;
  FOR_INSTRUCTIONS (at, block) {
    phis += LLVMIsAPHINode(at) != NULL;
    shape->has_wgmma = shape->has_wgmma || is_wgmma(at);
  }
  shape->is_crowded |= phis > MAX_PHIS;
}

ModuleShape shape_of_module(LLVMModuleRef module) {
  ModuleShape shape = {0};
  FOR_LLVM_FUNCTIONS (f, module) {
    shape.has_many_blocks |= LLVMCountBasicBlocks(f) > MAX_BLOCKS;
    FOR_LLVM_BLOCKS (block, f) add_block(&shape, block);
  }
  return shape;
}

static bool is_among(const char *pass, const char *const *names) {
  while (*names && strcmp(pass, *names) != 0) names++;
  return *names;
}

bool is_pass_wanted(const void *data, const char *pass, bool is_repeat) {
  const ModuleShape *shape = data;
  if (is_among(pass, UNREWARDING)) return false;
  if (shape->has_many_blocks && is_among(pass, SLOW_ON_MANY_BLOCKS)) return false;
  // Its later runs only clean up after the passes that are left out.
  if (!strcmp(pass, "early-cse")) return !is_repeat;
  // It would also join the pieces of a cut block too early.
  if (!strcmp(pass, "codegenprepare"))
    return !shape->has_many_blocks && !shape->is_crowded && !shape->is_cut;
  // With copies left between them, ptxas runs wgmmas one at a time.
  if (!strcmp(pass, "register-coalescer")) return !shape->has_many_blocks || shape->has_wgmma;
  return true;
}
