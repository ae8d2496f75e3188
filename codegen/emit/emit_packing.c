// Vectors, structs and bit casts. Taking apart what was just put together, or the reverse, gives
// the earlier value back, so 16-bit data goes from a load to a dot without leaving its words.
#include "codegen/emit/emit.h"

#include "utils/bits.h"

#include <mlir-c/BuiltinTypes.h>
#include <mlir-c/Dialect/LLVM.h>

enum { BYTES_IN_ORDER = 0x3210 };

static bool is_llvm_pointer(Type type) { return mlirTypeIsALLVMPointerType(type); }
static int vector_length(Type vector) { return (int)mlirShapedTypeGetDimSize(vector, 0); }

int packed_bits(Type type) {
  if (mlirTypeIsAVector(type))
    return vector_length(type) * packed_bits(mlirShapedTypeGetElementType(type));
  if (is_llvm_pointer(type))
    return mlirLLVMPointerTypeGetAddressSpace(type) == SHARED_SPACE ? 32 : 64;
  return MAX(8, number_bits(type));
}

Type vector_type(Type element, int count) {
  return mlirVectorTypeGet(1, (int64_t[]){count}, element);
}

// The type that stands for another in a vector or a bit cast.
static Type packed_type(Type type) {
  return number_bits(type) > 1 ? type : int_type(type_context(type), packed_bits(type));
}

Value emit_bitcast(Emitter *e, Value x, Type to) {
  Op earlier = emitted_by(x, LLVM_BITCAST);
  if (!same(type_of(x), to) && exists(earlier)) x = op_operand(earlier, 0);
  Type from = type_of(x);
  if (same(from, to)) return x;
  if (same(from, e->i1)) return emit_bitcast(e, emit_resize(e, x, e->i8, false), to);
  if (same(to, e->i1)) return emit_icmp(e, IS_NE, emit_bitcast(e, x, e->i8), emit_zero(e, e->i8));
  if (is_llvm_pointer(from))
    return emit_bitcast(e, emit_convert(e, LLVM_PTRTOINT, x, packed_type(from)), to);
  if (is_llvm_pointer(to))
    return emit_convert(e, LLVM_INTTOPTR, emit_bitcast(e, x, packed_type(to)), to);
  return emit_convert(e, LLVM_BITCAST, x, to);
}

// The vector that the elements were all taken from, in order; null if there is none.
static Value common_source(Values elements, Type type) {
  Value source = NO_VALUE;
  for (int i = 0; i < elements.count; i++) {
    Op extract = emitted_by(elements.at[i], LLVM_EXTRACTELEMENT);
    if (!exists(extract) || !emitted_is(op_operand(extract, 1), i)) return NO_VALUE;
    if (i > 0 && !same(op_operand(extract, 0), source)) return NO_VALUE;
    source = op_operand(extract, 0);
  }
  return same(type_of(source), type) ? source : NO_VALUE;
}

Value emit_vector(Emitter *e, Values elements) {
  Type type = vector_type(type_of(elements.at[0]), elements.count);
  Value vector = common_source(elements, type);
  if (exists(vector)) return vector;
  vector = emit_poison(e, type);
  for (int i = 0; i < elements.count; i++)
    vector = emit_value(e, (Instruction){LLVM_INSERTELEMENT, TYPES(type),
                                         VALUES(vector, elements.at[i], emit_i32(e, i))});
  return vector;
}

static Value emit_extract(Emitter *e, Value vector, int index) {
  for (Op insert = emitted_by(vector, LLVM_INSERTELEMENT); exists(insert);
       insert = emitted_by(op_operand(insert, 0), LLVM_INSERTELEMENT))
    if (emitted_is(op_operand(insert, 2), index)) return op_operand(insert, 1);
  Type element = mlirShapedTypeGetElementType(type_of(vector));
  return emit_value(
      e, (Instruction){LLVM_EXTRACTELEMENT, TYPES(element), VALUES(vector, emit_i32(e, index))});
}

Value emit_permute_bytes(Emitter *e, Value low, Value high, uint32_t selector) {
  Values arguments = VALUES(low, high, emit_i32(e, selector));
  return emit_value(e, (Instruction){NVVM_PRMT, TYPES(e->i32), arguments});
}

typedef struct WordByte {
  Value word;
  uint32_t index;
} WordByte;

// The word is null unless the byte was unpacked from one.
static WordByte byte_source(Emitter *e, Value byte) {
  Op extract = emitted_by(byte, LLVM_EXTRACTELEMENT);
  int64_t index = 0;
  if (!exists(extract) || !emitted_int(op_operand(extract, 1), &index)) return (WordByte){0};
  Value vector = op_operand(extract, 0);
  int bits = packed_bits(type_of(vector));
  if (bits > 32) return (WordByte){0};
  Value word = emit_bitcast(e, vector, int_type(e->b.context, bits));
  return (WordByte){emit_resize(e, word, e->i32, false), (uint32_t)index};
}

// Null if the bytes come from more than two words.
static Value permute_two_words(Emitter *e, const WordByte *bytes, int count) {
  Value first = bytes[0].word, second = first;
  uint32_t selector = 0;
  for (int i = 0; i < count; i++) {
    if (same(second, first)) second = bytes[i].word;
    bool is_first = same(bytes[i].word, first);
    if (!is_first && !same(bytes[i].word, second)) return NO_VALUE;
    selector |= (bytes[i].index + (is_first ? 0 : WORD_BYTES)) << 4 * i;
  }
  return selector == (BYTES_IN_ORDER & low_mask(4 * count))
             ? first
             : emit_permute_bytes(e, first, second, selector);
}

// Brings two bytes into one word. Their neighbours come along, so that transposing four words takes
// eight permutations rather than twelve.
static void join_bytes(Emitter *e, WordByte *pair) {
  WordByte halves[WORD_BYTES];
  for (int i = 0; i < WORD_BYTES; i++)
    halves[i] = (WordByte){pair[i / 2].word, (pair[i / 2].index & 2) + i % 2};
  Value both = permute_two_words(e, halves, WORD_BYTES);
  for (int i = 0; i < 2; i++) pair[i] = (WordByte){both, 2 * i + pair[i].index % 2};
}

// Two or four bytes that were unpacked from other words go straight from word to word, as LLVM
// would give each a register of its own. Null for anything else.
static Value regroup_bytes(Emitter *e, Values bytes) {
  if (!same(type_of(bytes.at[0]), e->i8) || bytes.count > WORD_BYTES ||
      exists(common_source(bytes, vector_type(e->i8, bytes.count))))
    return NO_VALUE;
  WordByte from[WORD_BYTES] = {0};
  for (int i = 0; i < bytes.count; i++) {
    from[i] = byte_source(e, bytes.at[i]);
    if (!exists(from[i].word)) return NO_VALUE;
  }
  // A conversion reads the high half of a register in place, but ptxas sees no half in a prmt. Two
  // halves must be joined by one all the same: given a mov, ptxas 12.8 has the conversions to fp8
  // write one register, and any other user of their results then reads garbage.
  if (bytes.count == 2 && same(from[0].word, from[1].word) && from[0].index == 2 &&
      from[1].index == 3)
    return emit_extract(e, emit_bitcast(e, from[0].word, vector_type(e->i16, 2)), 1);
  Value word = permute_two_words(e, from, bytes.count);
  if (!exists(word)) {
    join_bytes(e, from);
    join_bytes(e, from + 2);
    word = permute_two_words(e, from, WORD_BYTES);
  }
  return emit_resize(e, word, int_type(e->b.context, 8 * bytes.count), false);
}

static Values pack(Emitter *e, Values values, Type to, int group) {
  Type part = packed_type(type_of(values.at[0]));
  Values packed = values_new(e->b.arena, (int)ceil_div(values.count, group));
  Values parts = values_new(e->b.arena, group);
  for (int i = 0; i < packed.count; i++) {
    for (int j = 0, next = i * group; j < group; j++, next++)
      parts.at[j] =
          next < values.count ? emit_bitcast(e, values.at[next], part) : emit_zero(e, part);
    Value whole = group == 1 ? parts.at[0] : regroup_bytes(e, parts);
    packed.at[i] = emit_bitcast(e, exists(whole) ? whole : emit_vector(e, parts), to);
  }
  return packed;
}

static Values unpack(Emitter *e, Values values, Type to, int group) {
  Values parts = values_new(e->b.arena, values.count * group);
  Type whole = vector_type(packed_type(to), group);
  for (int i = 0; i < values.count; i++) {
    Value vector = emit_bitcast(e, values.at[i], whole);
    for (int j = 0; j < group; j++)
      parts.at[i * group + j] = emit_bitcast(e, emit_extract(e, vector, j), to);
  }
  return parts;
}

Values emit_repack(Emitter *e, Values values, Type to) {
  if (values.count == 0 || same(type_of(values.at[0]), to))
    return values_concat(e->b.arena, values, (Values){0});
  int from_bits = packed_bits(type_of(values.at[0])), to_bits = packed_bits(to);
  return from_bits <= to_bits ? pack(e, values, to, to_bits / from_bits)
                              : unpack(e, values, to, from_bits / to_bits);
}

Type struct_type(Context context, Types fields) {
  return mlirLLVMStructTypeLiteralGet(context, fields.count, fields.at, false);
}

static NamedAttr field_position(const Emitter *e, int64_t index) {
  return (NamedAttr){"position", attr_i64_array(e->b.context, &index, 1)};
}

Value emit_struct(Emitter *e, Values fields) {
  Type type = struct_type(e->b.context, types_of(e->b.arena, fields));
  Value structure = emit_poison(e, type);
  for (int i = 0; i < fields.count; i++)
    structure =
        emit_value(e, (Instruction){LLVM_INSERTVALUE, TYPES(type), VALUES(structure, fields.at[i]),
                                    ATTRS(field_position(e, i))});
  return structure;
}

Values emit_fields(Emitter *e, Value structure) {
  Type type = type_of(structure);
  Values fields = values_new(e->b.arena, (int)mlirLLVMStructTypeGetNumElementTypes(type));
  for (int i = 0; i < fields.count; i++)
    fields.at[i] = emit_value(e, (Instruction){LLVM_EXTRACTVALUE,
                                               TYPES(mlirLLVMStructTypeGetElementType(type, i)),
                                               VALUES(structure), ATTRS(field_position(e, i))});
  return fields;
}
