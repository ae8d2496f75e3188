// tt.dot by a row of the multiply table: for each step along K, one instruction for each tile.
#include "dialects/ttg/dot.h"

#include "codegen/lower/fragments.h"
#include "codegen/lower/interleave.h"

// Appends "{$4, $5}", or "$4" for an instruction of one thread, and the operands' constraints.
static void append_operand(const Dot *dot, Text *text, Text *constraints, Values words, int *next,
                           const char *direction) {
  bool braces = dot->row->unit != UNIT_THREAD;
  text_format(text, "%s %s", *next ? "," : "", braces ? "{" : "");
  for (int i = 0; i < words.count; i++, ++*next) {
    text_format(text, "%s$%d", i ? ", " : "", *next);
    text_format(constraints, "%s%s%c", *next ? "," : "", direction,
                asm_constraint(type_of(words.at[i])));
  }
  text_format(text, "%s", braces ? "}" : "");
}

typedef struct Assembly {
  Text text, constraints;
} Assembly;

static Assembly assembly_of(const Dot *dot) {
  Assembly assembly = {{.arena = dot->e->b.arena}, {.arena = dot->e->b.arena}};
  const Operand *operands[] = {&dot->c, &dot->a, &dot->b, &dot->c};
  text_format(&assembly.text, "%s", dot->row->instruction);
  for (int i = 0, next = 0; i < COUNT_OF(operands); i++)
    append_operand(dot, &assembly.text, &assembly.constraints,
                   fragment_words(dot, operands[i], (Place){0}), &next, i ? "" : "=");
  text_format(&assembly.text, ";");
  return assembly;
}

static Values multiply_add(const Dot *dot, const Assembly *assembly, Values a, Values b, Values c) {
  Emitter *e = dot->e;
  Arena *arena = e->b.arena;
  if (dot->row->k > 1)
    return emit_asm(e, assembly->text.at, assembly->constraints.at, types_of(arena, c),
                    values_concat(arena, values_concat(arena, a, b), c),
                    dot->row->unit == UNIT_THREAD ? PURE : HAS_EFFECTS);
  Values sum = values_new(arena, 1);
  Type type = type_of(c.at[0]);
  sum.at[0] =
      is_float(type)
          ? emit_pure(e, (OpSpec){"llvm.intr.fma", TYPES(type), VALUES(a.at[0], b.at[0], c.at[0])})
          : emit_add(e, emit_mul(e, a.at[0], b.at[0]), c.at[0]);
  return sum;
}

void lower_dot(Lowering *l, Op op) {
  Dot dot = dot_begin(l, op, dot_row(op, l->target));
  Assembly assembly = assembly_of(&dot);
  Tiles tiles = cut_into_tiles(&dot);
  Ops steps = {0};
  end_step(l, &steps);
  for (uint32_t step = 0; step < 1U << dot.k_steps.count; step++) {
    FOR_EACH (tile, tiles) {
      tile->place.at[DIM_K] = bases_apply(&dot.k_steps, step);
      Values a = fragment_words(&dot, &dot.a, tile->place);
      Values b = fragment_words(&dot, &dot.b, tile->place);
      tile->sum = multiply_add(&dot, &assembly, a, b, tile->sum);
    }
    end_step(l, &steps);
  }
  interleave_with_steps(l, steps, COPIES_AMONG_EARLY_STEPS);
  dot_end(l, op, &dot, tiles);
}
