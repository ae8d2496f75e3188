// Builtin attributes. Readers take any attribute, null included, and check its kind.
#pragma once

#include "ir/types.h"
#include "utils/text.h"

Attr attr_int(Type type, int64_t value);
Attr attr_i32(Context context, int64_t value);
Attr attr_i64(Context context, int64_t value);
Attr attr_bool(Context context, bool value);
Attr attr_unit(Context context);
Attr attr_float(Type type, double value);
Attr attr_string(Context context, const char *string);
Attr attr_symbol(Context context, const char *name);
Attr attr_type(Type type);
Attr attr_array(Context context, const Attr *items, int count);
Attr attr_i32_array(Context context, const int32_t *items, int count);
Attr attr_i64_array(Context context, const int64_t *items, int count);
// From its text, as in "#llvm.linkage<internal>"; null if that does not parse.
Attr attr_parse(Context context, const char *text);
// A scalar attribute for a scalar type, or `scalar` in every element of a tensor type.
Attr attr_splat(Type type, Attr scalar);
// An integer or a float, as the type or its element type is.
Attr attr_number(Type type, double value);

bool attr_is_int(Attr attr);
// Sign-extended, except that an i1 is 0 or 1.
int64_t attr_int_or(Attr attr, int64_t otherwise);
// Of a string or a flat symbol; the context owns it. Null for other kinds.
const char *attr_text(Attr attr);
// The length of an array, array<i32> or array<i64>; 0 for other kinds.
int attr_length(Attr array);
// Null or 0 when out of range.
Attr attr_item(Attr array, int index);
int64_t attr_int_item(Attr array, int index);
// A dictionary's entry.
Attr attr_field(Attr dictionary, const char *name);
// An integer or float itself, or the one element of a splat; null for anything else.
Attr attr_uniform_value(Attr attr);

const char *attr_to_string(Arena *arena, Attr attr);
// An MlirStringCallback whose user data is a Text.
void append_to_text(MlirStringRef piece, void *text);
