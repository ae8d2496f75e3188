#include "codegen/backend/wgmma_inputs.h"

#include "codegen/backend/llvm_ir.h"
#include "utils/map.h"
#include "utils/vec.h"

#include <string.h>

typedef VEC(LLVMBasicBlockRef) BasicBlocks;

typedef struct Cycle {
  Map members;
  BasicBlocks exits;
} Cycle;

// Once for each edge, as a phi lists them.
static BasicBlocks predecessors(Arena *arena, LLVMBasicBlockRef block) {
  BasicBlocks blocks = {0};
  for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use;
       use = LLVMGetNextUse(use))
    PUSH(arena, blocks, LLVMGetInstructionParent(LLVMGetUser(use)));
  return blocks;
}

static Map blocks_leading_to(Arena *arena, LLVMBasicBlockRef goal, LLVMBasicBlockRef avoided) {
  Map found = {.arena = arena};
  for (BasicBlocks pending = predecessors(arena, goal); pending.count;) {
    LLVMBasicBlockRef block = pending.at[--pending.count];
    if (block == avoided || !set_add(&found, block)) continue;
    BasicBlocks earlier = predecessors(arena, block);
    FOR_EACH (before, earlier) PUSH(arena, pending, *before);
  }
  return found;
}

// The paths on which `start` runs again before `avoided` does. Without any, it has no exits.
static Cycle cycle_through(Arena *arena, LLVMBasicBlockRef start, LLVMBasicBlockRef avoided) {
  Map leading = blocks_leading_to(arena, start, avoided), seen = {.arena = arena};
  Cycle cycle = {{.arena = arena}};
  BasicBlocks pending = {0};
  if (set_has(&leading, start)) PUSH(arena, pending, start);
  while (pending.count) {
    LLVMBasicBlockRef block = pending.at[--pending.count];
    if (!set_add(&seen, block)) continue;
    if (!set_has(&leading, block)) {
      PUSH(arena, cycle.exits, block);
      continue;
    }
    set_add(&cycle.members, block);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
      PUSH(arena, pending, LLVMGetSuccessor(branch, i));
  }
  return cycle;
}

// Other paths to the exit need not have computed the word.
static LLVMValueRef build_phi_at_exit(Arena *arena, LLVMBuilderRef builder, const Cycle *cycle,
                                      LLVMBasicBlockRef exit, LLVMValueRef word) {
  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(exit));
  LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(word), "");
  BasicBlocks sources = predecessors(arena, exit);
  FOR_EACH (source, sources) {
    LLVMValueRef value = set_has(&cycle->members, *source) ? word : LLVMGetUndef(LLVMTypeOf(word));
    LLVMAddIncoming(phi, &value, source, 1);
  }
  return phi;
}

// No grid is empty, so the store never happens; but ptxas does not know that.
static void build_idle_use(LLVMBuilderRef builder, LLVMValueRef phi) {
  static const char text[] = "{ .reg .pred never; .reg .b32 blocks; mov.u32 blocks, %nctaid.x; "
                             "setp.eq.u32 never, blocks, 0; @never st.shared.b32 [blocks], $0; }";
  LLVMTypeRef word = LLVMTypeOf(phi);
  LLVMTypeRef signature =
      LLVMFunctionType(LLVMVoidTypeInContext(LLVMGetTypeContext(word)), &word, 1, false);
  LLVMValueRef first = phi;
  while (LLVMIsAPHINode(first)) first = LLVMGetNextInstruction(first);
  LLVMPositionBuilderBefore(builder, first);
  LLVMValueRef store = LLVMGetInlineAsm(signature, text, sizeof text - 1, "r", 1, true, false,
                                        LLVMInlineAsmDialectATT, false);
  LLVMBuildCall2(builder, signature, store, &phi, 1, "");
}

bool is_wgmma(LLVMValueRef instruction) {
  const char *text = assembly_called_by(instruction);
  return text && strstr(text, "wgmma.mma_async");
}

static bool is_word_from_elsewhere(LLVMValueRef value, LLVMBasicBlockRef block) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) != block &&
         type == LLVMInt32TypeInContext(LLVMGetTypeContext(type));
}

static void keep_inputs_of_block(LLVMBuilderRef builder, LLVMBasicBlockRef block) {
  Arena arena = {0};
  Map kept = {.arena = &arena}, cycle_of_home = {.arena = &arena};
  FOR_INSTRUCTIONS (call, block)
    for (unsigned i = 0, count = is_wgmma(call) ? LLVMGetNumArgOperands(call) : 0; i < count; i++) {
      LLVMValueRef word = LLVMGetOperand(call, i);
      if (!is_word_from_elsewhere(word, block) || !set_add(&kept, word)) continue;
      LLVMBasicBlockRef home = LLVMGetInstructionParent(word);
      Cycle *cycle = map_get(&cycle_of_home, home);
      if (!cycle) {
        cycle = NEW(&arena, Cycle, 1);
        *cycle = cycle_through(&arena, block, home);
        map_put(&cycle_of_home, home, cycle);
      }
      FOR_EACH (exit, cycle->exits)
        build_idle_use(builder, build_phi_at_exit(&arena, builder, cycle, *exit, word));
    }
  arena_free(&arena);
}

void keep_wgmma_inputs_alive(LLVMModuleRef module) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  FOR_LLVM_FUNCTIONS (function, module)
    FOR_LLVM_BLOCKS (block, function) keep_inputs_of_block(builder, block);
  LLVMDisposeBuilder(builder);
}
