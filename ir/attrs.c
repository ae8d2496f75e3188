#include "ir/attrs.h"

#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

Attr attr_int(Type type, int64_t value) {
  int bits = number_bits(type);
  return mlirIntegerAttrGet(type,
                            bits > 1 && bits < 64 ? sign_extend((uint64_t)value, bits) : value);
}

Attr attr_i32(Context context, int64_t value) { return attr_int(int_type(context, 32), value); }
Attr attr_i64(Context context, int64_t value) { return attr_int(int_type(context, 64), value); }
Attr attr_bool(Context context, bool value) { return mlirBoolAttrGet(context, value); }
Attr attr_unit(Context context) { return mlirUnitAttrGet(context); }
Attr attr_type(Type type) { return mlirTypeAttrGet(type); }

Attr attr_float(Type type, double value) {
  return mlirFloatAttrDoubleGet(type_context(type), type, value);
}

Attr attr_string(Context context, const char *string) {
  return mlirStringAttrGet(context, string_ref(string));
}

Attr attr_symbol(Context context, const char *name) {
  return mlirFlatSymbolRefAttrGet(context, string_ref(name));
}

Attr attr_array(Context context, const Attr *items, int count) {
  return mlirArrayAttrGet(context, count, items);
}

Attr attr_i32_array(Context context, const int32_t *items, int count) {
  return mlirDenseI32ArrayGet(context, count, items);
}

Attr attr_i64_array(Context context, const int64_t *items, int count) {
  return mlirDenseI64ArrayGet(context, count, items);
}

Attr attr_parse(Context context, const char *text) {
  return mlirAttributeParseGet(context, string_ref(text));
}

Attr attr_splat(Type type, Attr scalar) {
  return is_tensor(type) ? mlirDenseElementsAttrSplatGet(type, scalar) : scalar;
}

Attr attr_number(Type type, double value) {
  Type element = element_type(type);
  return attr_splat(type, is_float(element) ? attr_float(element, value)
                                            : attr_int(element, (int64_t)value));
}

bool attr_is_int(Attr attr) {
  return exists(attr) && mlirAttributeIsAInteger(attr) &&
         number_bits(mlirAttributeGetType(attr)) <= 64;
}

int64_t attr_int_or(Attr attr, int64_t otherwise) {
  if (!attr_is_int(attr)) return otherwise;
  if (mlirAttributeIsABool(attr)) return mlirBoolAttrGetValue(attr);
  return mlirIntegerAttrGetValueSInt(attr);
}

const char *attr_text(Attr attr) {
  if (!exists(attr)) return NULL;
  MlirStringRef text;
  if (mlirAttributeIsAString(attr)) text = mlirStringAttrGetValue(attr);
  else if (mlirAttributeIsAFlatSymbolRef(attr)) text = mlirFlatSymbolRefAttrGetValue(attr);
  else return NULL;
  return text.length ? text.data : "";
}

int attr_length(Attr array) {
  if (!exists(array)) return 0;
  if (mlirAttributeIsAArray(array)) return (int)mlirArrayAttrGetNumElements(array);
  if (mlirAttributeIsADenseI32Array(array) || mlirAttributeIsADenseI64Array(array))
    return (int)mlirDenseArrayGetNumElements(array);
  return 0;
}

Attr attr_item(Attr array, int index) {
  if (index < 0 || index >= attr_length(array) || !mlirAttributeIsAArray(array)) return NO_ATTR;
  return mlirArrayAttrGetElement(array, index);
}

int64_t attr_int_item(Attr array, int index) {
  if (index < 0 || index >= attr_length(array)) return 0;
  if (mlirAttributeIsADenseI32Array(array)) return mlirDenseI32ArrayGetElement(array, index);
  if (mlirAttributeIsADenseI64Array(array)) return mlirDenseI64ArrayGetElement(array, index);
  return attr_int_or(attr_item(array, index), 0);
}

Attr attr_field(Attr dictionary, const char *name) {
  if (!exists(dictionary) || !mlirAttributeIsADictionary(dictionary)) return NO_ATTR;
  return mlirDictionaryAttrGetElementByName(dictionary, string_ref(name));
}

Attr attr_uniform_value(Attr attr) {
  if (!exists(attr)) return NO_ATTR;
  if (mlirAttributeIsAInteger(attr) || mlirAttributeIsAFloat(attr)) return attr;
  if (mlirAttributeIsADenseElements(attr) && mlirDenseElementsAttrIsSplat(attr))
    return mlirDenseElementsAttrGetSplatValue(attr);
  return NO_ATTR;
}

void append_to_text(MlirStringRef piece, void *text) {
  text_append(text, piece.data, piece.length);
}

const char *attr_to_string(Arena *arena, Attr attr) {
  Text text = {.arena = arena};
  mlirAttributePrint(attr, append_to_text, &text);
  return text_string(&text);
}
