#include "debug/reduce/size.h"

#include "debug/reduce/reduction.h"

Size size_of(Op module, PassList passes) {
  Arena arena = {0};
  Ops ops = ops_under(&arena, module);
  Size size = {{[SIZE_OPS] = ops.count + 1, [SIZE_PASSES] = passes.count}};
  FOR_EACH (op, ops) {
    for (int i = 0; i < result_count(*op); i++)
      size.part[SIZE_ELEMENTS] += element_count(result_type(*op, i));
    size.part[SIZE_OPERANDS] += operand_count(*op);
    if (exists(op_body(*op, 0))) size.part[SIZE_OPERANDS] += argument_count(op_body(*op, 0));
  }
  arena_free(&arena);
  return size;
}

bool is_smaller(Size a, Size b) {
  for (int i = 0; i < SIZE_PARTS; i++)
    if (a.part[i] != b.part[i]) return a.part[i] < b.part[i];
  return false;
}

int count_ops(Op module) { return (int)size_of(module, (PassList){0}).part[SIZE_OPS]; }
