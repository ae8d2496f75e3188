// Passes that report an analysis as remarks, for FileCheck or --verify-diagnostics.
#include "analysis/alignment.h"
#include "analysis/lifetimes.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "passes/list.h"
#include "utils/bits.h"
#include "utils/text.h"

#include <inttypes.h>

// Alignment

static bool has_facts(Type type) { return is_int(element_type(type)) || type_holds_pointers(type); }

static void remark_facts(PassRun *run, const Alignments *alignments, Value value,
                         const char *name) {
  if (!has_facts(type_of(value))) return;
  Text contiguity = {run->arena}, divisibility = {run->arena}, constancy = {run->arena};
  for (int dim = 0; dim < MAX(1, rank_of(type_of(value))); dim++) {
    const char *comma = dim ? ", " : "";
    text_format(&contiguity, "%s%d", comma, value_contiguity(alignments, value, dim));
    text_format(&divisibility, "%s%" PRId64, comma, value_divisibility(alignments, value, dim));
    text_format(&constancy, "%s%d", comma, value_constancy(alignments, value, dim));
  }
  Facts facts = value_facts(alignments, value);
  report(op_loc(defining_op(value)), SEVERITY_REMARK,
         "%s: contiguity = [%s], divisibility = [%s], constancy = [%s], constant_value = %s", name,
         contiguity.at, divisibility.at, constancy.at,
         facts_are_constant(&facts) ? arena_format(run->arena, "%" PRId64, facts.min) : "<none>");
}

static void remark_access(const Alignments *alignments, Op op) {
  bool has_layout = exists(encoding_of(operand_type(op, 0)));
  AccessWidth width = has_layout ? access_width(alignments, op) : widest_access(alignments, op);
  report(op_loc(op), SEVERITY_REMARK, "%s: vector = %d, dimension = %d", op_name(op),
         width.elements, width.dim);
}

static bool print_alignment(PassRun *run) {
  const Alignments *alignments = analyze_alignments(run->arena, run->module);
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops) {
    for (int i = 0; i < result_count(*op); i++) {
      const char *name = op_name(*op);
      if (result_count(*op) > 1) name = arena_format(run->arena, "%s#%d", name, i);
      remark_facts(run, alignments, op_result(*op, i), name);
    }
    if (is_tensor_access(*op)) remark_access(alignments, *op);
  }
  return true;
}

const Pass print_alignment_pass = {
    .flag = "print-alignment",
    .summary = "Report what is known about each integer and pointer",
    .description =
        "Gives a remark for each result that holds integers or pointers, with its contiguity, "
        "divisibility (in bytes for pointers) and constancy along each dimension, and one for each "
        "access to global memory, with the elements that one instruction moves.",
    .run = print_alignment,
};

// Shared memory

static bool print_allocation(PassRun *run) {
  if (!pass_require(run, &allocate_shared_memory_pass)) return false;
  const Lifetimes *memory = shared_lifetimes(run->arena, run->module);
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops) {
    const Buffer *buffer = buffer_made_by(memory, *op);
    if (!buffer) continue;
    report(op_loc(*op), SEVERITY_REMARK, "%s: %soffset = %" PRId64 ", size = %" PRId64,
           op_name(*op), buffer->is_scratch ? "scratch " : "",
           attr_int_or(op_attr(*op, OFFSET_ATTRIBUTE), 0), buffer->bytes);
  }
  report(op_loc(run->module), SEVERITY_REMARK, "total size = %" PRId64,
         attr_int_or(op_attr(run->module, "ttg.shared"), 0));
  return true;
}

const Pass print_allocation_pass = {
    .flag = "print-allocation",
    .summary = "Report where each buffer lies in shared memory",
    .description = "Gives a remark with the offset and the size, in bytes, of each buffer and each "
                   "op's scratch, and one with the total. Runs `--allocate-shared-memory` first if "
                   "the module's offsets are not current.",
    .uses = USES_TARGET,
    .run = print_allocation,
};

static bool print_barriers(PassRun *run) {
  if (!pass_require(run, &insert_barriers_pass)) return false;
  Ops ops = ops_under(run->arena, run->module);
  int count = 0;
  FOR_EACH (op, ops) {
    if (op_kind(*op) != OP_GPU_BARRIER) continue;
    Op next = mlirOperationGetNextInBlock(*op);
    if (exists(next)) report(op_loc(next), SEVERITY_REMARK, "barrier before %s", op_name(next));
    count++;
  }
  report(op_loc(run->module), SEVERITY_REMARK, "barriers = %d", count);
  return true;
}

const Pass print_barriers_pass = {
    .flag = "print-barriers",
    .summary = "Report where the barriers stand",
    .description =
        "Gives a remark at each op that follows a `gpu.barrier`, and one with their "
        "number. Runs `--insert-barriers` first if the module's barriers are not current.",
    .uses = USES_TARGET,
    .run = print_barriers,
};
