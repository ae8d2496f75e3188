// The trials that read a module, run a pass on it or lower it.
#include "debug/triton/llvm_stage.h"
#include "debug/triton/long_types.h"
#include "debug/triton/whole_block.h"
#include "debug/worker/work.h"
#include "dialects/support.h"
#include "passes/list.h"

Compilation *open_module(const Work *work, const char *text) {
  Compilation *compilation = snapshot_open(text, &work->trial->options);
  Judgement *judgement = &work->outcome->judgement;
  if (compilation) return compilation;
  if (work->trial->is_foreign) judgement_set(judgement, VERDICT_SKIPPED, "it cannot be read");
  else judgement_set(judgement, VERDICT_INVALID_IR, "the IR cannot be read back");
  return NULL;
}

void read_module(const Work *work) { compilation_close(open_module(work, work->trial->text)); }

static void send_rewrite(const Rewrite *rewrite, void *replies) {
  send_packet(replies, PACKET_REWRITE, rewrite, sizeof *rewrite);
}

// MLIR falls back on the generic form, as an op's own printer may crash on what is not valid.
static const char *invalid_module_text(Arena *arena, Op module) {
  Text text = {.arena = arena};
  mlirOperationPrint(module, append_to_text, &text);
  return text.at;
}

void run_pass(const Work *work) {
  const PassEntry *pass = &work->trial->pass;
  Outcome *outcome = work->outcome;
  Compilation *compilation = open_module(work, work->trial->text);
  if (!compilation) return;
  Op module = compilation_module(compilation);
  RewriteCounter counter = {*pass, .on_rewrite = send_rewrite, .data = work->replies};
  if (is_optimization(pass->flag)) count_rewrites(op_context(module), &counter);
  PassEntry unlimited = {pass->flag, pass->options, pass->anchor};
  compilation_set_passes(compilation, (PassList){&unlimited, 1});
  if (!compilation_advance(compilation, STAGE_LLVM)) {
    judgement_set(&outcome->judgement, VERDICT_ERROR, "the pass failed");
  } else if (!mlirOperationVerify(module) || !check_support(module)) {
    judgement_set(&outcome->judgement, VERDICT_INVALID_IR, "the verifier rejects what it made");
    outcome->text = invalid_module_text(work->arena, module);
  } else {
    outcome->stage = module_stage(module);
    outcome->text = module_text(work->arena, module);
  }
  compilation_close(compilation);
}

static Compilation *open_triton_llvm(const Work *work) {
  const Trial *trial = work->trial;
  const char *text = with_tensor_memory_allocated(work->arena, trial->text);
  text = without_triton_steps(work->arena, with_partitions_outlined(work->arena, text));
  Compilation *compilation = open_module(work, with_long_types_named(work->arena, text));
  if (!compilation) return NULL;
  Op module = compilation_module(compilation);
  Compilation *source = takes_tensor_maps(trial->text) && trial->before_lowering
                            ? snapshot_open(trial->before_lowering, &trial->options)
                            : NULL;
  describe_triton_parameters(work->arena, module, source ? compilation_module(source) : NO_OP);
  compilation_close(source);
  return compilation;
}

// Outlining partitions adds some.
static bool has_casts(const char *text) {
  return strstr(text, "unrealized_conversion_cast") || strstr(text, " ttg.warp_specialize(");
}

// convert-to-llvm alone runs only the required steps that are missing, and so heals nothing.
void lower_module(const Work *work) {
  const Trial *trial = work->trial;
  Outcome *outcome = work->outcome;
  Compilation *compilation =
      trial->is_foreign ? open_triton_llvm(work) : open_module(work, trial->text);
  if (!compilation) return;
  PassEntry lowering[] = {{convert_to_gpu_pass.flag}, {convert_to_llvm_pass.flag}};
  PassEntry folds_casts = {"canonicalize"}; // Those that Triton's conversion leaves behind.
  Stage stage = module_stage(compilation_module(compilation));
  PassList passes = {lowering + stage, COUNT_OF(lowering) - (int)stage};
  if (trial->is_foreign) passes = (PassList){&folds_casts, has_casts(trial->text)};
  compilation_set_passes(compilation, passes);
  const char *ptx = compilation_ptx(compilation);
  const char *metadata = ptx ? compilation_metadata(compilation) : NULL;
  if (metadata) {
    outcome->text = arena_string(work->arena, ptx, strlen(ptx));
    outcome->metadata = arena_string(work->arena, metadata, strlen(metadata));
  } else if (stage == STAGE_LLVM && !trial->is_foreign) {
    judgement_set(&outcome->judgement, VERDICT_ERROR, "LLVM refuses what it made");
  } else {
    judgement_set(&outcome->judgement, VERDICT_SKIPPED, "it cannot be lowered as it stands");
  }
  compilation_close(compilation);
}
