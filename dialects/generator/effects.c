// Writes the table that dialects/effects.c includes: the effects of each kind of op.
#include "dialects/generator/write.h"

#include <stdio.h>
#include <string.h>

static void write_accessor(Arena *arena, const char *field, const char *op, const char *part) {
  if (*part) printf(", .%s = %s_%s", field, snake_case(arena, op), snake_case(arena, part));
}

static bool names_operand(const Definitions *definitions, const char *op_name, const char *name) {
  FOR_EACH (op, definitions->ops)
    FOR_EACH (operand, op->operands)
      if (strcmp(op->name, op_name) == 0 && strcmp(operand->name, name) == 0) return true;
  return false;
}

static void write_row(Arena *arena, const Definitions *definitions, const char *op,
                      const EffectDef *effect) {
  printf("    {%s, %s, %s, %s, %d", effect->action, effect->memory, effect->proxy, effect->queue,
         effect->by_leader);
  if (strcmp(effect->on, "result") == 0 && !names_operand(definitions, op, effect->on))
    printf(", .on = only_result");
  else write_accessor(arena, "on", op, effect->on);
  write_accessor(arena, "mask", op, effect->mask);
  write_accessor(arena, "groups_left", op, effect->groups_left);
  printf(", .when = %s},\n", *effect->when ? effect->when : "NULL");
}

void write_effects(Arena *arena, const Definitions *definitions) {
  printf("%s\nstatic const EffectRow EFFECT_ROWS[OP_KIND_COUNT][MAX_EFFECTS] = {\n", BANNER);
  FOR_EACH (declared, definitions->effects) {
    printf("  [OP_%s] = {\n", upper_case(arena, declared->op));
    FOR_EACH (effect, declared->effects) write_row(arena, definitions, declared->op, effect);
    printf("  },\n");
  }
  printf("};\n");
}
