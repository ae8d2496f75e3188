// The op definitions, read from the JSON that `llvm-tblgen --dump-json` prints.
#pragma once

#include "utils/vec.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct EnumCase {
  const char *constant; // CMPI_SLT
  const char *keyword;  // slt
  int64_t value;
} EnumCase;

typedef struct EnumDef {
  const char *type; // The C type's name.
  VEC(EnumCase) cases;
} EnumDef;

typedef enum Arity { EXACTLY_ONE, OPTIONAL, VARIADIC } Arity;

// An operand, result, region or successor.
typedef struct Part {
  const char *name, *c_name, *summary;
  Arity arity;
} Part;
typedef VEC(Part) Parts;

typedef enum AttrForm {
  FORM_OTHER,
  FORM_INT,
  FORM_BOOL,
  FORM_UNIT,
  FORM_STRING,
  FORM_SYMBOL
} AttrForm;

typedef struct AttrDef {
  const char *name, *c_name, *summary;
  AttrForm form;
  int bits;                   // Of FORM_INT.
  const EnumDef *enumeration; // Of FORM_INT; may be null.
  bool is_optional, has_default;
} AttrDef;

// What the reference says of an op, a type, an attribute or a dialect.
typedef struct Prose {
  const char *dialect, *name, *summary, *description, *example;
} Prose;

typedef VEC(Prose) Proses;

typedef struct OpDef {
  Prose prose;
  const char *name, *c_name; // tt.load and tt_load
  Parts operands, results, regions, successors;
  VEC(AttrDef) attrs;
  bool records_operand_sizes, has_one_type;
  bool is_irregular; // It has lists of regions, successors or operand lists, and gets no builder.
} OpDef;

// The fields of a record in dialects/Effects.td. Those that are not set are empty.
typedef struct EffectDef {
  const char *action, *memory, *proxy, *queue, *on, *mask, *groups_left, *when;
  bool by_leader;
} EffectDef;

typedef struct DeclaredEffects {
  const char *op;
  VEC(EffectDef) effects;
} DeclaredEffects;

typedef struct Definitions {
  VEC(OpDef) ops; // Sorted by name.
  VEC(DeclaredEffects) effects;
  VEC(EnumDef *) enums;
  Proses dialects, types, attributes;
} Definitions;

// Everything lives in the arena. False if the file is not such JSON.
bool read_definitions(Arena *arena, const char *path, Definitions *definitions);

// "propagateNan" and "tt.load" become "propagate_nan" and "tt_load".
char *snake_case(Arena *arena, const char *name);
char *upper_case(Arena *arena, const char *name);
