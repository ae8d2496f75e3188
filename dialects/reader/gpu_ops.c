// The ops of TTGIR whose form changed.
#include "dialects/reader/rules.h"
#include "utils/text.h"

#include <inttypes.h>
#include <string.h>

static bool is_memdesc(Span type) { return token_is(type.first, "!ttg.memdesc"); }

// Views

static void rewrite_trans(Part *part, OpText op) {
  if (is_memdesc(type_at(op.colon + 1 + op.is_generic))) rename_op(part, op, "ttg.memdesc_trans");
}

// -1 if the value is not a constant.
static int64_t constant_value(Part *part, const Token *value) {
  Token *op = definition_of(part, value);
  return op && token_is(op, "arith.constant") ? token_number(op + 1) : -1;
}

// A buffer of N barriers was a vector; it is now N stages of one.
static void give_barriers_stages(Part *part, const Token *shape) {
  const char *old = token_text(part->arena, shape);
  const char *count = dimensions_of(part, shape).prefix;
  for (Token *token = part->tokens.first; token < part->tokens.end; token++) {
    if (!opens(token, "<") || token_is(token - 1, "tensor")) continue;
    Token *last = partner(token) - 1;
    if (token_is(token + 1, old)) respell(part->arena, token + 1, "%s1xi64", count);
    if (token_is(token + 1, "1xi64") && token_number(last) > 0) erase_item((Span){last, last + 1});
  }
}

// Up to 3.2 a part of a buffer did not state the whole's shape. Add it to the view's type, here and
// where the view is a first operand.
static void state_whole_shape(Part *part, OpText view, Span type, const char *whole) {
  if (!token_is(view.name - 1, "=")) return;
  const char *name = token_text(part->arena, view.name - 2);
  insert_before(part->arena, type.end - 1, ", %s", whole);
  for (Token *token = type.end; token < part->tokens.end; token++) {
    if (!token_is(token, name)) continue;
    if (token_is(token + 1, "=")) return;
    Span used = first_type(op_text_at(token - 1));
    if (token_starts(token - 1, "ttg.") && is_memdesc(used))
      insert_before(part->arena, used.end - 1, ", %s", whole);
  }
}

static const char *shape_text(Part *part, const Dimensions *shape, int first) {
  Text text = {.arena = part->arena};
  for (int dim = first; dim < shape->rank; dim++)
    text_format(&text, "%s%" PRId64, dim > first ? "x" : "", shape->size[dim]);
  return text_string(&text);
}

// Makes numbers of the offsets from `first` on. Returns whether the view leaves anything out there.
static bool fix_offsets(Part *part, Spans offsets, int first, const Dimensions *from,
                        const Dimensions *to) {
  bool is_part = false;
  for (int dim = first; dim < from->rank; dim++) {
    Token *offset = offsets.at[dim].first;
    int64_t value = constant_value(part, offset);
    if (value < 0) refuse(part, offset, "only the stage of a view may vary; make this a constant");
    respell(part->arena, offset, "%" PRId64, value);
    is_part |= value || from->size[dim] != to->size[dim - first];
  }
  return is_part;
}

// Makes the op view a stage of its source, which has this shape and element.
static void index_stage_first(Part *part, OpText op, Span index, const char *stage_shape) {
  Arena *arena = part->arena;
  Span source = first_type(op);
  const char *stages = span_text(arena, source);
  respell(arena, shape_word(source), "%s", stage_shape);
  const char *stage =
      insert_op(part, op, "ttg.memdesc_index %s[%s] : %s -> %s", token_text(arena, op.name + 1),
                span_text(arena, index), stages, span_text(arena, source));
  respell(arena, op.name + 1, "%s", stage);
  erase_item(index);
}

// Up to 3.4 one op took a stage of a buffer, a part of it, or both.
static void rewrite_subview(Part *part, OpText op) {
  Arena *arena = part->arena;
  Span source = first_type(op), result = type_after(source);
  if (op.is_generic || !opens(op.name + 2, "[") || !is_memdesc(source) || !is_memdesc(result))
    return;
  Spans offsets = bracket_items(arena, op.name + 2);
  bool is_barrier = token_is(shape_word(result), "1xi64") && offsets.count == 1;
  if (is_barrier && dimensions_of(part, shape_word(source)).rank == 1 &&
      !token_is(shape_word(source), "1xi64"))
    give_barriers_stages(part, shape_word(source));
  Dimensions from = dimensions_of(part, shape_word(source));
  Dimensions to = dimensions_of(part, shape_word(result));
  int dropped = from.rank - to.rank;
  if (is_barrier && dropped == 1) return rename_op(part, op, "ttg.memdesc_index");
  if (offsets.count != from.rank || !to.rank || dropped < 0 || dropped > 1)
    return refuse(part, op.name, "a view needs an offset for each dimension, and may drop one");

  bool is_part = fix_offsets(part, offsets, dropped, &from, &to);
  const char *whole = shape_text(part, &from, dropped);
  if (is_part && part->is_before_3_3) state_whole_shape(part, op, result, whole);
  rename_op(part, op, dropped && !is_part ? "ttg.memdesc_index" : "ttg.memdesc_subslice");
  if (!dropped) return;
  if (!is_part) return erase((Span){offsets.at[0].end, partner(op.name + 2)});
  index_stage_first(part, op, offsets.at[0], arena_format(arena, "%sx%s", whole, from.element));
}

// From 3.9, a broadcast's operand may spell its layout otherwise than the result does.
static void rewrite_broadcast(Part *part, OpText op) {
  Arena *arena = part->arena;
  if (!part->is_after_3_8 || op.is_generic || !has_types(op)) return;
  Span source = first_type(op);
  Spans from = bracket_items(arena, source.first + 1);
  Spans to = bracket_items(arena, type_after(source).first + 1);
  if (from.count != 2 || to.count != 2) return;
  const char *layout = span_text(arena, to.at[1]), *given = span_text(arena, source);
  if (!strcmp(span_text(arena, from.at[1]), layout)) return;
  erase(from.at[1]);
  respell(arena, from.at[1].first, "%s", layout);
  respell(arena, op.name + 1, "%s",
          insert_op(part, op, "ttg.convert_layout %s : %s -> %s", token_text(arena, op.name + 1),
                    given, span_text(arena, source)));
}

// Copies and barriers

static void rewrite_commit_group(Part *part, OpText op) {
  if (is_value(op.name + 1) && op.name[1].line == op.name->line)
    insert_after(part->arena, op.name, " tokens");
}

// From 3.7 a barrier names the memories that it orders. Ours orders them all.
static void rewrite_barrier(Part *part, OpText op) {
  rename_op(part, op, "gpu.barrier");
  erase_item(dictionary_entry(op.attributes, "addrSpace"));
  if (op.is_generic) return;
  Token *last = op.name + 1;
  while (token_is(last + 1, "|")) last += 2;
  erase((Span){op.name + 1, last + 1});
}

// Hopper

static void rewrite_async_dot(Part *part, OpText op) {
  rename_op(part, op, "ttng.warp_group_dot");
  default_attribute(part, op, "isAsync", "true");
}

// In 3.1 tt.dot also took buffers.
static void rewrite_dot(Part *part, OpText op) {
  static const char *const precisions[] = {"tf32", "tf32x3", "ieee"};
  if (op.is_generic || !has_types(op) || !is_memdesc(type_after(first_type(op))) ||
      !part->is_before_3_3)
    return;
  rename_op(part, op, "ttng.warp_group_dot");
  Token *key = op.name + 7;
  for (int i = 0; i < COUNT_OF(precisions) && token_is(key, "inputPrecision"); i++) {
    if (!token_is(key + 2, precisions[i])) continue;
    erase((Span){key - 1, key + 3});
    default_attribute(part, op, "inputPrecision", arena_format(part->arena, "%d : i32", i));
  }
}

void use_as_descriptor(Part *part, OpText op, Span pointer, const char *block) {
  Arena *arena = part->arena;
  const char *type = arena_format(arena, "!tt.tensordesc<tensor<%s>>", block);
  const char *descriptor =
      insert_op(part, op, "ttng.reinterpret_tensor_descriptor %s : %s%s to %s",
                token_text(arena, op.name + 1), pointer.first->span ? "!tt.ptr" : "",
                span_text(arena, pointer), type);
  respell(arena, op.name + 1, "%s", descriptor);
  erase(pointer);
  respell(arena, pointer.first, "%s", type);
}

// Up to 3.3 a bulk copy took a pointer to its descriptor. The buffer's type comes last.
static void rewrite_bulk_copy(Part *part, OpText op) {
  Span pointer = first_type(op), buffer = type_after(pointer);
  if (op.is_generic || !has_types(op) ||
      !(token_is(pointer.first, "!tt.ptr") || pointer.first->span))
    return;
  if (token_is(buffer.end, "->")) buffer = type_after(buffer);
  Spans fields = bracket_items(part->arena, shape_word(buffer) - 1);
  if (fields.count > 1)
    use_as_descriptor(part, op, pointer,
                      span_text(part->arena, (Span){fields.at[0].first, fields.at[1].end}));
}

// 3.3 made a descriptor of a pointer, and took the pointer back.
static void rewrite_descriptor_to_pointer(Part *part, OpText op) {
  Token *source = op.is_generic ? NULL : definition_of(part, op.name + 1);
  if (!source || !token_is(source, "ttng.reinterpret_tensor_descriptor") || !has_types(op))
    return refuse(part, op.name, "this descriptor was not made from a pointer, so it has none");
  const char *pointer = span_text(part->arena, first_type(op_text_at(source)));
  erase((Span){op.name + 1, skip(first_type(op).end)});
  respell(part->arena, op.name, "tt.bitcast %s : %s ->", token_text(part->arena, source + 1),
          pointer);
}

// Gluon after 3.6. An attribute that we do not know would otherwise be passed over.

#define IS_LATER " came after Triton 3.6, and is not supported"

static void refuse_attribute(Part *part, OpText op, const char *name) {
  Span entry = dictionary_entry(op.attributes, name);
  if (entry.first != entry.end) refuse(part, entry.first, "'%s'" IS_LATER, name);
}

static void rewrite_announcement(Part *part, OpText op) {
  refuse_attribute(part, op, "fromCTA");
  refuse_attribute(part, op, "multicastCTA");
}

// From 3.9 a cluster has an mbarrier for each block, unless blocks are to share one.
static void rewrite_arrival(Part *part, OpText op) {
  rewrite_announcement(part, op);
  if (part->is_after_3_8 && !op.is_generic && has_types(op) && is_memdesc(first_type(op)) &&
      dimensions_of(part, shape_word(first_type(op))).size[0] < part->num_ctas)
    refuse(part, op.name, "an mbarrier that blocks share" IS_LATER);
}

static void rewrite_product(Part *part, OpText op) {
  refuse_attribute(part, op, "multicast");
  refuse_attribute(part, op, "is_unsigned");
}

static void rewrite_sums_load(Part *part, OpText op) { refuse_attribute(part, op, "redOp"); }

static void rewrite_column_slice(Part *part, OpText op) {
  Span offset = dictionary_entry(op.attributes, "offset"),
       dim = dictionary_entry(op.attributes, "dim");
  if (offset.first != offset.end) respell(part->arena, offset.first, "N");
  if (dim.first == dim.end) return;
  if (token_number(dim.first + 2) == 1) erase_item(dim);
  else refuse(part, dim.first, "a slice of tensor memory's rows" IS_LATER);
}

const OpRule gpu_op_rules[] = {
    {"tt.trans", rewrite_trans},
    {"ttg.memdesc_subview", rewrite_subview},
    {"tt.broadcast", rewrite_broadcast},
    {"ttg.async_commit_group", rewrite_commit_group},
    {"ttg.barrier", rewrite_barrier},
    {"ttng.dot_async", rewrite_async_dot},
    {"tt.dot", rewrite_dot},
    {"ttng.async_tma_copy_global_to_local", rewrite_bulk_copy},
    {"ttng.async_tma_copy_local_to_global", rewrite_bulk_copy},
    {"ttng.tensor_desc_to_tma_ptr", rewrite_descriptor_to_pointer},
    {"ttng.arrive_barrier", rewrite_arrival},
    {"ttng.barrier_expect", rewrite_announcement},
    {"ttng.tc_gen5_mma", rewrite_product},
    {"ttng.tc_gen5_mma_scaled", rewrite_product},
    {"ttng.tmem_load", rewrite_sums_load},
    {"ttng.tmem_subslice", rewrite_column_slice},
    {NULL, NULL},
};
