// Types and attributes whose parameters changed.
#include "dialects/reader/rules.h"
#include "utils/bits.h"
#include "utils/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Dimensions dimensions_of(Part *part, const Token *word) {
  char *text = token_text(part->arena, word), *at = text, *end = NULL;
  Dimensions dimensions = {0};
  for (; isdigit((unsigned char)*at) && dimensions.rank < MAX_DIMENSIONS; at = end + 1) {
    int64_t size = strtoll(at, &end, 10);
    if (*end != 'x') break;
    dimensions.size[dimensions.rank++] = size;
  }
  dimensions.prefix = arena_string(part->arena, text, at - text);
  dimensions.element = at;
  return dimensions;
}

int element_bits_of(Part *part, Span type) {
  enum { WIDEST = 64 };
  const char *element = dimensions_of(part, shape_word(type)).element;
  long long bits = strtoll(element + strspn(element, "bfisu"), NULL, 10);
  return bits > 0 && bits <= WIDEST ? (int)bits : 0;
}

const char *type_with_element(Part *part, Span type, const char *element) {
  if (!token_is(type.first, "tensor") || !opens(type.first + 1, "<")) return element;
  Spans items = bracket_items(part->arena, type.first + 1);
  if (!items.count) return element;
  return arena_format(part->arena, "tensor<%s%s%s", dimensions_of(part, shape_word(type)).prefix,
                      element, span_text(part->arena, (Span){items.at[0].end, type.end}));
}

// Types

// The memory space came in 3.2.
static void rewrite_memdesc(Part *part, Token *bracket) {
  Spans items = bracket_items(part->arena, bracket);
  if (items.count == 2 || (items.count == 3 && token_is(items.at[2].first, "mutable")))
    insert_before(part->arena, items.at[1].end, ", #ttg.shared_memory");
}

// Up to 3.2, many ops left out the name of a buffer's type.
static bool is_bare_memdesc(Part *part, Token *token) {
  return part->is_before_3_3 && opens(token, "<") && token_number(token + 1) > 0 &&
         token_is(token + 2, ",") && strchr(":,-", *token[-1].place);
}

// From 3.8, a descriptor's block is written without `tensor`.
static void rewrite_tensordesc(Part *part, Token *bracket) {
  if (!dimensions_of(part, bracket + 1).rank) return;
  respell(part->arena, bracket, "<tensor<");
  respell(part->arena, partner(bracket), ">>");
}

static void rewrite_make_descriptor(Part *part, Token *name) {
  OpText op = op_text_at(name);
  Token *result = type_after(first_type(op)).first;
  if (has_types(op) && opens(result, "<")) rewrite_tensordesc(part, result);
}

// 3.9 names address spaces.
static void rewrite_pointer(Part *part, Token *bracket) {
  static const struct {
    const char *name;
    int number;
  } spaces[] = {{"\"descriptor\"", 0}, {"\"global\"", 1}, {"\"constant\"", 4}};
  Token *space = partner(bracket) - 1;
  for (int i = 0; i < COUNT_OF(spaces); i++)
    if (token_is(space, spaces[i].name)) respell(part->arena, space, "%d", spaces[i].number);
}

// Layouts

// The dictionary in `#name<{...}>`; null if the token is not such an attribute.
static Token *fields_of(Token *name) {
  return opens(name + 1, "<") && opens(name + 2, "{") ? name + 2 : NULL;
}

static int64_t number_field(Token *fields, const char *key) {
  Token *value = dictionary_value(fields, key);
  return value ? token_number(value) : -1;
}

static int64_t list_item(Token *list, int64_t index) {
  return index >= 0 && index < list->span / 2 ? token_number(list + 1 + 2 * index) : -1;
}

static void append_basis(Text *bases, int rank, int64_t dim, int64_t value) {
  text_format(bases, "%s", bases->length ? ", [" : "[");
  for (int i = 0; i < rank; i++)
    text_format(bases, "%" PRId64 "%s", i == dim ? value : 0, i + 1 < rank ? ", " : "]");
}

// Up to 3.5, three lists say what CGALayout does: along each dimension in turn, blocks first split
// the tensor and then hold copies.
static void rewrite_cluster_fields(Part *part, Token *name, Token *fields) {
  enum { MAX_BLOCKS = 1024 };
  Token *blocks = dictionary_value(fields, "CTAsPerCGA");
  Token *splits = dictionary_value(fields, "CTASplitNum");
  Token *order = dictionary_value(fields, "CTAOrder");
  if (!blocks || !splits || !order || blocks->span > 2 * MAX_DIMENSIONS) return;
  int rank = blocks->span / 2;
  Text bases = {.arena = part->arena};
  for (int i = 0; i < rank; i++) {
    int64_t dim = list_item(order, i), count = list_item(blocks, dim);
    int64_t split = list_item(splits, dim);
    if (!is_power_of_two(count) || !is_power_of_two(split) || split > count || count > MAX_BLOCKS) {
      refuse(part, blocks - 2,
             "CTAsPerCGA and CTASplitNum need a power of two for each dimension "
             "in CTAOrder, and no more parts than blocks");
      return;
    }
    for (int64_t step = 1; step < count; step *= 2)
      append_basis(&bases, rank, dim, step < split ? step : 0);
  }
  erase_item(dictionary_entry(fields, "CTASplitNum"));
  erase_item(dictionary_entry(fields, "CTAOrder"));
  erase_item(dictionary_entry(fields, "CTAsPerCGA"));
  if (bases.length) insert_before(part->arena, partner(fields), ", CGALayout = [%s]", bases.at);
  else if (token_is(name, "#ttg.nvmma_shared") && rank != 2)
    insert_before(part->arena, partner(fields), ", rank = %d", rank);
}

// Up to 3.2, one attribute served for both kinds of shared layout. In the tensor cores' kind, a
// vector is always 16 bytes, and a row holds one for each phase.
static void rewrite_shared(Part *part, Token *name, Token *fields) {
  enum { VECTOR_BYTES = 16 };
  Token *leading = dictionary_value(fields, "hasLeadingOffset");
  bool is_for_tensor_cores = leading && token_is(leading, "true");
  erase_item(dictionary_entry(fields, "hasLeadingOffset"));
  respell(part->arena, name, "#ttg.%s_shared", is_for_tensor_cores ? "nvmma" : "swizzled");
  Token *order = dictionary_value(fields, "order");
  int64_t vec = number_field(fields, "vec"), phases = number_field(fields, "maxPhase");
  if (!is_for_tensor_cores || !order || vec <= 0 || phases <= 0 || phases > INT16_MAX) return;

  Span first = dictionary_entry(fields, "vec");
  const char *transposed = list_item(order, 0) == 0 && order->span > 2 ? "true" : "false";
  static const char *const dropped[] = {"perPhase", "maxPhase", "order"};
  for (int i = 0; i < COUNT_OF(dropped); i++) erase_item(dictionary_entry(fields, dropped[i]));
  erase(first);
  respell(part->arena, first.first,
          "swizzlingByteWidth = %" PRId64 ", transposed = %s, elementBitWidth = %" PRId64,
          phases > 1 ? phases * VECTOR_BYTES : 0, transposed, VECTOR_BYTES * 8 / vec);
}

// Volta's layout kept its operands' orders in the minor version, and left out the warps that a
// small tile has no work for. A layout decides who holds an element, and never its value.
static void rewrite_volta_mma(Part *part, Token *fields) {
  if (!part->is_before_3_3 || number_field(fields, "versionMajor") != 1) return;
  Token *minor = dictionary_value(fields, "versionMinor");
  if (minor) respell(part->arena, minor, "0");
  Token *warps = dictionary_value(fields, "warpsPerCTA");
  int64_t columns = warps ? list_item(warps, 1) : 0;
  if (columns > 0 && list_item(warps, 0) < part->num_warps / columns)
    respell(part->arena, warps + 1, "%" PRId64, part->num_warps / columns);
}

// Triton's parser lets IR that was written by hand leave these fields out.
static void complete_mma(Part *part, Token *fields) {
  bool is_volta = number_field(fields, "versionMajor") == 1;
  default_entry(part, fields, "versionMinor", "0");
  default_entry(part, fields, "instrShape", is_volta ? "[16, 16]" : "[16, 8]");
}

static Token *resolve_alias(Part *part, Token *attribute) {
  const char *name = token_text(part->arena, attribute);
  for (Token *token = part->tokens.first; token < attribute; token = skip(token))
    if (token_is(token, name) && token_is(token + 1, "=")) return token + 2;
  return attribute;
}

// An operand for Volta never states its run along K, and up to 3.2 neither did one for Hopper.
static void rewrite_dot_operand(Part *part, Token *name, Token *fields) {
  enum { REGISTER_BITS = 32, VOLTA_K = 4 };
  Token *parent = dictionary_value(fields, "parent");
  if (!parent || dictionary_value(fields, "kWidth")) return;
  int64_t version = number_field(fields_of(resolve_alias(part, parent)), "versionMajor");
  int bits = token_is(name - 1, ",") ? element_bits_of(part, (Span){name - 2, name - 1}) : 0;
  if (version == 1 || (version > 1 && bits && part->is_before_3_3))
    insert_before(part->arena, partner(fields), ", kWidth = %d",
                  version == 1 ? VOLTA_K : MAX(1, REGISTER_BITS / bits));
}

static void rewrite_layout(Part *part, Token *name) {
  Token *fields = fields_of(name);
  if (!fields) return;
  if (token_is(name, "#ttg.shared")) rewrite_shared(part, name, fields);
  else if (token_is(name, "#ttg.nvmma_shared")) default_entry(part, fields, "transposed", "false");
  if (token_is(name, "#ttg.nvidia_mma")) {
    rewrite_volta_mma(part, fields);
    complete_mma(part, fields);
  }
  if (token_is(name, "#ttg.dot_op")) rewrite_dot_operand(part, name, fields);
  Token *blocks = dictionary_value(fields, "CGALayout");
  if (blocks && blocks->span == 1) erase_item(dictionary_entry(fields, "CGALayout"));
  rewrite_cluster_fields(part, name, fields);
}

// Cache hints

// Triton's number for a keyword: its place in the list, from 1.
static int keyword_number(const Token *keyword, const char *const *keywords) {
  for (int i = 0; keyword && keywords[i]; i++)
    if (token_is(keyword, keywords[i])) return i + 1;
  return keyword ? 0 : 1;
}

// 3.9 holds both hints in one attribute.
static void rewrite_cache_policy(Part *part, Token *key) {
  static const char *const modifiers[] = {"none", "ca", "cg", "wb", "cs", "wt", "cv", NULL};
  static const char *const evictions[] = {"evict_normal", "evict_first", "evict_last", NULL};
  Token *fields = key + 3;
  if (!token_is(key + 1, "=") || !token_ends(key + 2, ".cache_policy") || !fields->span) return;
  // NVIDIA's own policies have further fields. All are hints, so those may go.
  bool is_common = token_is(key + 2, "#tt.cache_policy");
  int cache = keyword_number(dictionary_value(fields, "cache_modifier"), modifiers);
  int evict =
      keyword_number(is_common ? dictionary_value(fields, "eviction_policy") : NULL, evictions);
  erase((Span){key, skip(fields)});
  respell(part->arena, key, "cache = %d : i32, evict = %d : i32", cache, evict);
}

void rewrite_types(Part *part) {
  for (Token *token = part->tokens.first; token < part->tokens.end; token++) {
    Token *bracket = token + 1;
    if (is_bare_memdesc(part, token)) {
      insert_before(part->arena, token, "!ttg.memdesc");
      rewrite_memdesc(part, token);
    } else if (opens(bracket, "<")) {
      if (token_starts(token, "#ttg.")) rewrite_layout(part, token);
      else if (token_is(token, "!ttg.memdesc") && part->is_before_3_3)
        rewrite_memdesc(part, bracket);
      else if (token_is(token, "!tt.tensordesc")) rewrite_tensordesc(part, bracket);
      else if (token_is(token, "!tt.ptr")) rewrite_pointer(part, bracket);
    } else if (token_is(token, "tt.make_tensor_descriptor")) {
      rewrite_make_descriptor(part, token);
    } else if (token_is(token, "cachePolicy")) {
      rewrite_cache_policy(part, token);
    }
  }
}
