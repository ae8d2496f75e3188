// The attributes are Triton's. Triton's "cuda:90" means sm_90a, so a module for plain sm_90, whose
// code must also load on later GPUs, adds the unit attribute ttg.portable. A chip that lacks
// something that its capability stands for is named in ttg.chip.
#include "dialects/ttg/module.h"

#include "dialects/ops.h"

#include <stdio.h>

enum { NAME_BYTES = 32 };

static Attr enclosing_attr(Op op, const char *name) {
  for (; exists(op); op = op_parent(op)) {
    Attr found = mlirOperationGetDiscardableAttributeByName(op, string_ref(name));
    if (exists(found)) return found;
  }
  return NO_ATTR;
}

const Target *module_target(Op op) {
  const char *name = attr_text(enclosing_attr(op, "ttg.chip"));
  if (!name) name = attr_text(enclosing_attr(op, "ttg.target"));
  Error unknown;
  const Target *target = name ? target_parse(name, &unknown) : NULL;
  return target && exists(enclosing_attr(op, "ttg.portable")) ? target_form(target, false) : target;
}

const Target *module_choose_target(Op module, const char *given) {
  const char *name = given ? given : attr_text(op_attr(module, "ttg.target"));
  Error error;
  const Target *target = name ? target_parse(name, &error) : target_default();
  if (!target) report(op_loc(module), SEVERITY_ERROR, "%s", error.message);
  return target && name && !given ? module_target(module) : target;
}

int partition_num_warps(Op partitions, int index) {
  Op owner = op_parent(partitions);
  return exists(owner) ? (int)attr_int_item(op_attr(owner, "partitionNumWarps"), index) : 0;
}

int module_num_warps(Op op) {
  Op partitions = enclosing_op(op, OP_TTG_WARP_SPECIALIZE_PARTITIONS);
  for (int i = 0; exists(partitions) && i < region_count(partitions); i++)
    FOR_BLOCKS (block, op_region(partitions, i))
      if (exists(op_ancestor_in(op, block))) return partition_num_warps(partitions, i);
  return (int)attr_int_or(enclosing_attr(op, "ttg.num-warps"), 0);
}

int module_warp_size(Op op) {
  return (int)attr_int_or(enclosing_attr(op, "ttg.threads-per-warp"), WARP_SIZE);
}

int module_num_ctas(Op op) { return (int)attr_int_or(enclosing_attr(op, "ttg.num-ctas"), 1); }

Team module_team(Op op) { return (Team){module_num_warps(op), module_num_ctas(op)}; }

void module_set_target(Op module, const Target *target) {
  Context context = op_context(module);
  char name[NAME_BYTES];
  snprintf(name, sizeof name, "cuda:%d", target->capability);
  op_set_attr(module, "ttg.target", attr_string(context, name));
  op_set_attr(module, "ttg.portable",
              target_form(target, true) == target ? NO_ATTR : attr_unit(context));
  Error unknown;
  bool is_implied = target_form(target_parse(name, &unknown), target->arch_specific) == target;
  op_set_attr(module, "ttg.chip", is_implied ? NO_ATTR : attr_string(context, target->name));
}

void module_set_threads(Op module, Team team) {
  Context context = op_context(module);
  op_set_attr(module, "ttg.num-warps", attr_i32(context, team.warps));
  op_set_attr(module, "ttg.num-ctas", attr_i32(context, team.blocks));
  op_set_attr(module, "ttg.threads-per-warp", attr_i32(context, WARP_SIZE));
}
