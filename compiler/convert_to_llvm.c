// --convert-to-llvm:
//   1. refuse what cannot be lowered, so that nothing after can fail;
//   2. place buffers and barriers, unless the module says that this was done;
//   3. build an llvm.func beside each tt.func, and erase the old ones;
//   4. drop what no thread uses: most of a tensor of addresses, say.
#include "analysis/alignment.h"
#include "analysis/flow.h"
#include "analysis/scratch.h"
#include "codegen/lower/legality.h"
#include "codegen/lower/lowering.h"
#include "dialects/ttg/module.h"
#include "passes/list.h"
#include "passes/ttir/required.h"

#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

// Its size comes with the launch.
static void declare_shared_memory(Emitter *e) {
  Context context = e->b.context;
  int alignment = target_has(e->target, FEATURE_TMA) ? MAX_SWIZZLE_PERIOD : SHARED_ALIGNMENT;
  NamedAttrs attrs = ATTRS({"sym_name", attr_string(context, SHARED_MEMORY_SYMBOL)},
                           {"global_type", attr_type(mlirLLVMArrayTypeGet(e->i8, 0))},
                           {"linkage", attr_parse(context, "#llvm.linkage<external>")},
                           {"addr_space", attr_i32(context, SHARED_SPACE)},
                           {"alignment", attr_i64(context, alignment)});
  emit(e, (Instruction){LLVM_GLOBAL, .attrs = attrs, .regions = 1});
}

static void lower_module(PassRun *run) {
  int ptx_version = (int)attr_int_or(op_attr(run->module, PTX_VERSION_ATTRIBUTE), INT32_MAX);
  Target target = target_in_ptx_version(run->target, ptx_version);
  Emitter emitter = emitter_create(run->arena, run->module, &target);
  Map empty = {.arena = run->arena}, called = called_functions(run->arena, run->module);
  Lowering lowering = {.arena = run->arena,
                       .e = &emitter,
                       .target = &target,
                       .alignments = analyze_alignments(run->arena, run->module),
                       .values = empty,
                       .layouts = empty,
                       .functions = empty,
                       .texts = empty,
                       .failures = empty};
  Ops functions = {0};
  FOR_OPS (op, op_body(run->module, 0))
    if (op_kind(op) == OP_TT_FUNC) PUSH(run->arena, functions, op);
  if (attr_int_or(op_attr(run->module, SHARED_BYTES_ATTRIBUTE), 0)) declare_shared_memory(&emitter);
  FOR_EACH (function, functions)
    declare_function(&lowering, *function, set_has(&called, tt_func_sym_name(*function)));
  FOR_EACH (function, functions) lower_function(&lowering, *function);
  FOR_EACH (function, functions) erase_op(*function);
}

static bool is_lowered_already(Op module) {
  FOR_OPS (op, op_body(module, 0))
    if (strncmp(op_name(op), "llvm.", strlen("llvm.")) != 0) return false;
  return true;
}

static bool convert_to_llvm(PassRun *run) {
  if (is_lowered_already(run->module)) return true;
  if (!run_late_rewrites(run) || !check_legality(run->arena, run->module, run->target) ||
      !pass_require(run, &insert_barriers_pass))
    return false;
  lower_module(run);
  FOR_OPS (function, op_body(run->module, 0)) eliminate_dead_code(function);
  return true;
}

const Pass convert_to_llvm_pass = {
    .flag = "convert-to-llvm",
    .summary = "Lower to one thread's code in the llvm and nvvm dialects",
    .description =
        "Each tensor becomes the scalars that one thread holds, and `scf` and `cf` become LLVM's "
        "blocks. Runs `--allocate-shared-memory` and `--insert-barriers` first unless the module "
        "bears their marks. What the target cannot do is refused before anything changes.",
    .required = true,
    .uses = USES_TARGET,
    .run = convert_to_llvm,
};
