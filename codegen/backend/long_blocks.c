// LLVM selects instructions for a whole block at once, in a time that grows faster than the block.
// It joins the pieces again before it prints them.
#include "codegen/backend/long_blocks.h"

#include "codegen/backend/bridge.h"
#include "codegen/backend/llvm_ir.h"
#include "utils/map.h"

#include <llvm-c/Core.h>
#include <string.h>

// TUNING: each instruction of a block this long took twice the time of one in a piece.
enum { LONG_BLOCK_INSTRUCTIONS = 16384, PIECE_INSTRUCTIONS = 1024 };
// TUNING: 1,500 dots of one operand took 3.4 s in the code generator without copies, and 1.3 s so.
enum { USES_PER_COPY = 128 };

static int instruction_count(LLVMBasicBlockRef block) {
  int count = 0;
  FOR_INSTRUCTIONS (at, block) count++;
  return count;
}

// An operand of assembly, and what stands for it from here on.
typedef struct Operand {
  LLVMValueRef current;
  int uses;
} Operand;

static bool fills_word(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMFloatTypeKind ||
         (LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) == 32);
}

static LLVMValueRef build_copy(LLVMBuilderRef builder, LLVMValueRef word) {
  static const char text[] = "mov.b32 $0, $1;";
  LLVMTypeRef type = LLVMTypeOf(word), signature = LLVMFunctionType(type, &type, 1, false);
  const char *constraints = LLVMGetTypeKind(type) == LLVMFloatTypeKind ? "=f,f" : "=r,r";
  // With side effects, so that the copies are not made one again.
  LLVMValueRef move =
      LLVMGetInlineAsm(signature, text, strlen(text), constraints, strlen(constraints), true, false,
                       LLVMInlineAsmDialectATT, false);
  return LLVMBuildCall2(builder, signature, move, &word, 1, "");
}

// The coalescer visits all of a register's uses once for each use in assembly. So the uses are
// spread over copies, which ptxas removes.
static void spread_uses(Arena *arena, LLVMBasicBlockRef block) {
  LLVMBuilderRef builder =
      LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(LLVMBasicBlockAsValue(block))));
  Map operands = {.arena = arena};
  FOR_INSTRUCTIONS (at, block) {
    if (!assembly_called_by(at)) continue;
    LLVMPositionBuilderBefore(builder, at);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(at); i++) {
      LLVMValueRef value = LLVMGetOperand(at, i);
      if (LLVMIsAConstant(value) || !fills_word(LLVMTypeOf(value))) continue;
      Operand *operand = map_get(&operands, value);
      if (!operand)
        map_put(&operands, value,
                operand = arena_copy(arena, &(Operand){value}, 1, sizeof(Operand)));
      if (++operand->uses % USES_PER_COPY == 0)
        operand->current = build_copy(builder, operand->current);
      LLVMSetOperand(at, i, operand->current);
    }
  }
  LLVMDisposeBuilder(builder);
}

// From the end, so that each instruction moves once. Phis and allocas stay in the first piece.
static void cut(LLVMBasicBlockRef block) {
  int count = 0;
  for (LLVMValueRef at = LLVMGetLastInstruction(block), before;
       at && !LLVMIsAPHINode(at) && !LLVMIsAAllocaInst(at); at = before) {
    before = LLVMGetPreviousInstruction(at);
    if (++count % PIECE_INSTRUCTIONS == 0) split_block_before(at);
  }
}

bool cut_long_blocks(Arena *arena, LLVMModuleRef module) {
  bool has_cut = false;
  FOR_LLVM_FUNCTIONS (f, module)
    FOR_LLVM_BLOCKS (block, f) {
      if (instruction_count(block) < LONG_BLOCK_INSTRUCTIONS) continue;
      spread_uses(arena, block);
      cut(block);
      has_cut = true;
    }
  return has_cut;
}
