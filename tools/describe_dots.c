// Prints docs/dot-instructions.md from the table of multiply instructions.
#include "gpu/multiply.h"

#include <stdio.h>
#include <string.h>

enum { DEEP_K = 64 };

static const char *const target_names[] = {"sm_60",  "sm_61",  "sm_70",   "sm_75",
                                           "sm_80",  "sm_86",  "sm_89",   "sm_90",
                                           "sm_90a", "sm_100", "sm_100a", "sm_120"};

static const Product products[] = {
    {SCALAR_I8, SCALAR_I8, SCALAR_I32, false, DEEP_K},
    {SCALAR_E4M3, SCALAR_E4M3, SCALAR_F32, false, DEEP_K},
    {SCALAR_E5M2, SCALAR_E5M2, SCALAR_F32, false, DEEP_K},
    {SCALAR_F16, SCALAR_F16, SCALAR_F32, false, DEEP_K},
    {SCALAR_BF16, SCALAR_BF16, SCALAR_F32, false, DEEP_K},
    {SCALAR_F32, SCALAR_F32, SCALAR_F32, true, DEEP_K},
    {SCALAR_F32, SCALAR_F32, SCALAR_F32, false, DEEP_K},
    {SCALAR_F64, SCALAR_F64, SCALAR_F64, false, DEEP_K},
};

static void write_cell(const Target *target, const Product *product) {
  const MultiplyRow *row = multiply_row(target, UNIT_WARP_GROUP, *product);
  if (!row) row = multiply_row(target, UNIT_BLOCK, *product);
  if (!row) row = best_multiply_row(target, *product);
  const char *shape = strstr(row->instruction, "aligned.");
  printf(" `%.*s`", (int)strcspn(row->instruction, "."), row->instruction);
  if (shape) {
    shape += strlen("aligned.");
    printf(" %.*s", (int)strcspn(shape, "."), shape);
  }
  if (row->a != product->a) printf(" as %s", scalar_name(row->a));
  printf(" |");
}

int main(void) {
  printf("# The instruction of each dot\n\n"
         "`make docs` writes this page from the compiler's own table, `gpu/multiply.c`. \"As\" "
         "names the\ntype that the operands are widened to. [Dots](dots.md) has the rules for "
         "small tiles.\n\n| Target |");
  for (int i = 0; i < COUNT_OF(products); i++)
    printf(" %s |", products[i].allows_tf32 ? "tf32, tf32x3" : scalar_name(products[i].a));
  printf("\n|---|");
  for (int i = 0; i < COUNT_OF(products); i++) printf("---|");
  for (int t = 0; t < COUNT_OF(target_names); t++) {
    Error error;
    printf("\n| `%s` |", target_names[t]);
    for (int i = 0; i < COUNT_OF(products); i++)
      write_cell(target_parse(target_names[t], &error), &products[i]);
  }
  printf("\n");
  return 0;
}
