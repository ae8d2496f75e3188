#include "compiler/summary.h"

#include "dialects/ops.h"
#include "dialects/tt/functions.h"
#include "dialects/types.h"
#include "ir/bridge/core.h"

static bool takes_descriptors(Op function) {
  Block entry = op_body(function, 0);
  if (!exists(entry) || !function_is_public(function)) return false;
  for (int i = 0; i < argument_count(entry); i++)
    if (is_tensordesc(type_of(block_argument(entry, i)))) return true;
  return false;
}

Summary summarize(Arena *arena, Op module) {
  Summary summary = {0};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops) {
    summary.takes_descriptors |= op_kind(*op) == OP_TT_FUNC && takes_descriptors(*op);
    summary.makes_descriptors |= op_kind(*op) == OP_TT_MAKE_TENSOR_DESCRIPTOR;
    summary.unrolls |= exists(op_attr(*op, "tt.loop_unroll_factor"));
  }
  return summary;
}

static const char *json_bool(bool value) { return value ? "true" : "false"; }

const char *module_summary_json(Arena *arena, Op module, Stage stage, const Target *target) {
  static const char *const stages[] = {"ttir", "ttgir", "llvm"};
  Summary summary = summarize(arena, module);
  return arena_format(
      arena,
      "{\"target\": \"%s\", \"shared_bytes\": %d, \"stage\": \"%s\", \"takes_descriptors\": %s, "
      "\"makes_descriptors\": %s, \"unrolls\": %s}\n",
      target->name, target->shared_bytes, stages[stage], json_bool(summary.takes_descriptors),
      json_bool(summary.makes_descriptors), json_bool(summary.unrolls));
}
