#include "debug/kernels.h"

#include "analysis/flow.h"
#include "codegen/lower/lowering.h"
#include "debug/triton/compiler.h"
#include "dialects/ops.h"
#include "exec/ref/ref.h"
#include "ir/rewrite.h"

static Ops kernels_of(Arena *arena, Op module) {
  Map called = called_functions(arena, module);
  Ops kernels = {0};
  FOR_OPS (op, op_body(module, 0))
    if (op_kind(op) == OP_TT_FUNC && is_kernel(op, set_has(&called, tt_func_sym_name(op))))
      PUSH(arena, kernels, op);
  return kernels;
}

// Triton compiles one kernel at a time. Our passes may go wrong only among several, so those stay.
void choose_kernel(Arena *arena, const JudgeOptions *options, Op module, const char *kernel) {
  Ops kernels = kernels_of(arena, module);
  FOR_EACH (op, kernels) {
    if (strcmp(tt_func_sym_name(*op), kernel) != 0) {
      if (options->triton) erase_op(*op);
    } else if (!same(*op, ref_find_kernel(module))) {
      move_before(*op, ref_find_kernel(module));
    }
  }
}

static Bisection *bisect_first(Arena *arena, const JudgeOptions *options, const char *name,
                               Op module, PassList passes, const char *source) {
  if (options->triton)
    return bisect_triton(arena, options, name, source ? source : module_text(arena, module),
                         STAGE_LLVM);
  Bisection *b = bisection_create(arena, options, name, module, passes);
  bisection_find_pass(b);
  return b;
}

// Lists none if the module can be searched as it is.
static bool list_kernels(Bisection *b, Op module, Strings *names) {
  const JudgeOptions *options = b->options;
  Ops kernels = kernels_of(b->arena, module);
  Text all = {.arena = b->arena};
  FOR_EACH (op, kernels) {
    const char *name = arena_format(b->arena, "%s", tt_func_sym_name(*op));
    text_format(&all, "%s%s", all.length ? ", " : "", name);
    if (!options->kernel || !strcmp(options->kernel, name)) PUSH(b->arena, *names, name);
  }
  if (options->kernel && !names->count)
    return fail(&b->error, "%s has no kernel '%s'%s%s", b->name, options->kernel,
                all.length ? ", only " : "", text_string(&all));
  if (names->count > 1 && gives_arguments(&options->inputs))
    return fail(&b->error, "%s has several kernels (%s); say with --kernel which one is launched",
                b->name, all.at);
  if (options->test || (kernels.count == 1 && same(*kernels.at, ref_find_kernel(module))))
    names->count = 0;
  return true;
}

Bisection *bisect_module(Arena *arena, const JudgeOptions *options, const char *name, Op module,
                         PassList passes, const char *source) {
  Strings kernels = {0};
  Bisection *refused = bisection_create_foreign(arena, options, name), *shown = NULL;
  refused->has_failed = !list_kernels(refused, module, &kernels);
  if (refused->has_failed) return refused;
  if (!kernels.count) return bisect_first(arena, options, name, module, passes, source);
  FOR_EACH (kernel, kernels) {
    Op copy = mlirOperationClone(module);
    choose_kernel(arena, options, copy, *kernel);
    Bisection *b = bisect_first(arena, options, name, copy, passes, NULL);
    erase_op(copy);
    b->kernel = *kernel;
    if (kernels.count > 1)
      bisection_note(b, "this is kernel %d of %d, %s; none before it is bad",
                     (int)(kernel - kernels.at) + 1, kernels.count, *kernel);
    if (bisection_outweighs(b, shown)) shown = b;
    if (b->culprit || b->has_failed) break;
  }
  return shown;
}
