// For a few passes, Triton's LLVM dialect holds ops of a dialect of its own. Each is one line, and
// becomes one line of ops that we know:
//
//   %d = nvg.wgmma_wait_group %c {pendings = 0 : i32} : !llvm.struct<(f32)>
//
//   %step0 = llvm.extractvalue %c[0] : !llvm.struct<(f32)>  %d = llvm.inline_asm has_side_effects
//       "wgmma.wait_group.sync.aligned 0;", "=f,0" %step0 : (f32) -> !llvm.struct<(f32)>
//
// The instructions are written from the PTX ISA, so Triton's own pass is held to that.
#include "debug/triton/llvm_stage.h"

#include "analysis/scratch.h"
#include "codegen/backend/nvptx.h"
#include "dialects/reader/tokens.h"
#include "dialects/ttg/tma_format.h"
#include "exec/ref/ref.h"
#include "ir/attrs.h"
#include "utils/words.h"

// "%result = nvg.name OPERANDS {ATTRIBUTES} : TYPES loc(...)"
typedef struct {
  Arena *arena;
  Text *out;
  int *value_count; // Of the values that have been added to the text.
  bool is_cluster;
  const char *result;
  Strings words, operands; // Before the colon: the keywords, and the values.
  Token *attributes;       // The brace; may be null.
  Token *types;            // The first token after the colon.
} Step;

static const char *new_value(const Step *step) {
  return arena_format(step->arena, "%%step.%d", (*step->value_count)++);
}

static int64_t number_attribute(const Step *step, const char *name) {
  Token *value = dictionary_value(step->attributes, name);
  return value ? token_number(value) : -1;
}

// Inline assembly

typedef struct {
  Text outputs, inputs, values, types; // Each a list, with a comma before every item.
  int count;                           // Of the registers so far.
} Assembly;

static Assembly new_assembly(Arena *arena) {
  Text empty = {.arena = arena};
  return (Assembly){empty, empty, empty, empty};
}

static const char *constraint_of(const char *type) {
  static const char *const LETTERS[][2] = {{"i1", "b"},   {"i8", "h"},  {"i16", "h"}, {"f16", "h"},
                                           {"bf16", "h"}, {"f32", "f"}, {"i64", "l"}, {"f64", "d"}};
  for (int i = 0; i < COUNT_OF(LETTERS); i++)
    if (!strcmp(type, LETTERS[i][0])) return LETTERS[i][1];
  return strstr(type, "ptr") && !strstr(type, "<3>") ? "l" : "r";
}

static void pass_value(Assembly *a, const char *constraint, const char *value, const char *type) {
  text_format(&a->inputs, ",%s", constraint);
  text_format(&a->values, ",%s", value);
  text_format(&a->types, ",%s", type);
}

// Each of these gives the register's name in the instruction.

static const char *add_output(Assembly *a, const char *type) {
  text_format(&a->outputs, ",=%s", constraint_of(type));
  return arena_format(a->outputs.arena, "$%d", a->count++);
}

static const char *add_input(Assembly *a, const char *value, const char *type) {
  pass_value(a, constraint_of(type), value, type);
  return arena_format(a->inputs.arena, "$%d", a->count++);
}

static const char *list_of(const Text *list) { return list->length ? list->at + 1 : ""; }

static void write_assembly(const Step *step, const Assembly *a, const char *code,
                           const char *type) {
  text_format(step->out, "%s = llvm.inline_asm has_side_effects \"%s\", \"%s%s\" %s : (%s) -> %s",
              step->result, code, list_of(&a->outputs), text_string(&a->inputs),
              list_of(&a->values), list_of(&a->types), type);
}

// Structures

// Empty for a type that is none. Within a structure, the dialect's own types lose their prefix.
static Strings fields_of(Arena *arena, Span type) {
  Strings fields = {0};
  if (type.end - type.first < 3 || !opens(type.first + 2, "(")) return fields;
  Spans items = bracket_items(arena, type.first + 2);
  FOR_EACH (item, items)
    PUSH(arena, fields,
         arena_format(arena, "%s%s", token_is(item->first, "ptr") ? "!llvm." : "",
                      span_text(arena, *item)));
  return fields;
}

static const char *extract(const Step *step, const char *from, int index, const char *type) {
  const char *value = new_value(step);
  text_format(step->out, "%s = llvm.extractvalue %s[%d] : %s ", value, from, index, type);
  return value;
}

// The results, as a list of registers. They start as the fields of `from`, unless that is null.
static const char *add_results(const Step *step, Assembly *a, Span type, const char *from) {
  Strings fields = fields_of(step->arena, type);
  const char *whole = span_text(step->arena, type);
  Text registers = {.arena = step->arena};
  FOR_EACH (field, fields) text_format(&registers, ",%s", add_output(a, *field));
  for (int i = 0; from && i < fields.count; i++, a->count++)
    pass_value(a, arena_format(step->arena, "%d", i), extract(step, from, i, whole), fields.at[i]);
  return list_of(&registers);
}

static const char *add_fields(const Step *step, Assembly *a, Span type, const char *from) {
  Strings fields = fields_of(step->arena, type);
  const char *whole = span_text(step->arena, type);
  Text registers = {.arena = step->arena};
  for (int i = 0; i < fields.count; i++)
    text_format(&registers, ",%s", add_input(a, extract(step, from, i, whole), fields.at[i]));
  return arena_format(step->arena, "{%s}", list_of(&registers));
}

// The ops

static bool write_wait(const Step *step) {
  if (step->operands.count != 1 || !step->types) return false;
  Assembly a = new_assembly(step->arena);
  Span type = type_at(step->types);
  add_results(step, &a, type, step->operands.at[0]);
  const char *code = arena_format(step->arena, "wgmma.wait_group.sync.aligned %d;",
                                  (int)number_attribute(step, "pendings"));
  write_assembly(step, &a, code, span_text(step->arena, type));
  return true;
}

static const char *element_name(const Step *step, const char *attribute) {
  static const char *const NAMES[] = {"s8", "s32", "e4m3", "e5m2", "f16", "bf16", "tf32", "f32"};
  int64_t number = number_attribute(step, attribute);
  return number >= 0 && number < COUNT_OF(NAMES) ? NAMES[number] : "unknown";
}

// The scales of float operands, and whether 16-bit ones in shared memory are transposed.
static const char *wgmma_immediates(const Step *step, bool a_is_in_registers) {
  enum { BY_ROWS };
  const char *element = element_name(step, "eltTypeA");
  if (!strcmp(element, "s8")) return "";
  if (!strstr(element, "f16")) return ", 1, 1";
  const char *of_a = number_attribute(step, "layoutA") == BY_ROWS ? ", 0" : ", 1";
  return arena_format(step->arena, ", 1, 1%s, %d", a_is_in_registers ? "" : of_a,
                      number_attribute(step, "layoutB") == BY_ROWS);
}

// "A, B, USES_C, C". C may be absent, and before Triton 3.2 there is no USES_C.
static bool write_wgmma(const Step *step) {
  enum { A, B, USES_C };
  Arena *arena = step->arena;
  if (!step->types || !opens(step->types, "(")) return false;
  Spans types = bracket_items(arena, step->types);
  if (types.count <= B || types.count != step->operands.count) return false;
  const char **operands = step->operands.at;
  bool has_flag = types.count > USES_C && token_is(types.at[USES_C].first, "i1");
  bool has_c = types.count > USES_C + has_flag;
  Span a_type = types.at[A];
  Span result = type_at(skip(skip(step->types)));
  bool a_is_in_registers = !token_is(a_type.first, "i64");
  Assembly a = new_assembly(arena);
  const char *d = add_results(step, &a, result, has_c ? LAST(step->operands) : NULL);
  const char *left = a_is_in_registers ? add_fields(step, &a, a_type, operands[A])
                                       : add_input(&a, operands[A], "i64");
  const char *right = add_input(&a, operands[B], "i64");
  const char *adds = has_c ? "1" : "0";
  if (has_c && has_flag) adds = add_input(&a, operands[USES_C], "i1");
  const char *code =
      arena_format(arena, "wgmma.mma_async.sync.aligned.m%dn%dk%d.%s.%s.%s {%s}, %s, %s, %s%s;",
                   (int)number_attribute(step, "m"), (int)number_attribute(step, "n"),
                   (int)number_attribute(step, "k"), element_name(step, "eltTypeC"),
                   element_name(step, "eltTypeA"), element_name(step, "eltTypeB"), d, left, right,
                   adds, wgmma_immediates(step, a_is_in_registers));
  write_assembly(step, &a, code, span_text(arena, result));
  return true;
}

// "SEMANTICS, SCOPE, %address, %mask : (POINTER) -> TYPE"
static bool write_load(const Step *step) {
  Arena *arena = step->arena;
  if (step->words.count != 2 || !step->operands.count || !step->types) return false;
  const char *type = span_text(arena, type_at(skip(skip(step->types))));
  Assembly a = new_assembly(arena);
  const char *value = add_output(&a, type);
  const char *address = add_input(&a, step->operands.at[0], "!llvm.ptr<1>");
  const char *guard = step->operands.count > 1
                          ? arena_format(arena, "@%s ", add_input(&a, step->operands.at[1], "i1"))
                          : "";
  const char *code =
      arena_format(arena, "%sld.%s.%s.global.b%s %s, [%s];", guard, step->words.at[0],
                   step->words.at[1], type + strcspn(type, "1368"), value, address);
  write_assembly(step, &a, code, type);
  return true;
}

static bool write_warp_id(const Step *step) {
  const char *thread = new_value(step);
  const char *size = new_value(step);
  text_format(step->out,
              "%s = nvvm.read.ptx.sreg.tid.x : i32 %s = llvm.mlir.constant(%d : i32) : i32 "
              "%s = llvm.udiv %s, %s : i32",
              thread, size, THREADS_PER_WARP, step->result, thread, size);
  return true;
}

static bool write_block_in_cluster(const Step *step) {
  text_format(step->out, "%s = %s : i32", step->result,
              step->is_cluster ? "nvvm.read.ptx.sreg.cluster.ctarank"
                               : "llvm.mlir.constant(0 : i32)");
  return true;
}

// Lines

static const struct {
  const char *name;
  bool (*write)(const Step *step);
} STEPS[] = {{".wgmma", write_wgmma},
             {".wgmma_wait_group", write_wait},
             {".ld_acquire", write_load},
             {".warp_id", write_warp_id},
             {".cluster_id", write_block_in_cluster}};

// Gives the location's first token, or the end.
static Token *read_step(Step *step, Token *token, const Token *end) {
  for (; token < end && !token_is(token, "loc"); token = skip(token)) {
    if (step->types || token_is(token, ",")) continue;
    if (token_is(token, ":")) step->types = token + 1;
    else if (opens(token, "{")) step->attributes = token;
    else if (is_value(token)) PUSH(step->arena, step->operands, token_text(step->arena, token));
    else PUSH(step->arena, step->words, token_text(step->arena, token));
  }
  return token;
}

static bool is_step(const char *line) { return strstr(line, " = nvg") || strstr(line, " = ttg."); }

static bool write_step(Step step, char *line) {
  Span tokens = tokenize(step.arena, (FileData){line, strlen(line)});
  Token *name = tokens.first + 2;
  if (name >= tokens.end) return false;
  step.result = token_text(step.arena, tokens.first);
  const Token *location = read_step(&step, name + 1, tokens.end);
  for (int i = 0; i < COUNT_OF(STEPS); i++) {
    if (!token_ends(name, STEPS[i].name) || !STEPS[i].write(&step)) continue;
    text_format(step.out, " %s", location < tokens.end ? location->place : "\n");
    return true;
  }
  return false;
}

// What other versions of Triton and of its LLVM spell otherwise.
static const char *respelled(Arena *arena, const char *line) {
  static const char *const SPELLINGS[][2] = {
      {"\"llvm.nvvm.ex2.approx.f\"", "\"llvm.nvvm.ex2.approx\""},
      {" nvvm.barrier loc(", " nvvm.barrier0 loc("},
      {" nvgpu.wgmma_fence", " nvvm.wgmma.fence.aligned"},
      {" nvgpu.wgmma_commit_group", " nvvm.wgmma.commit.group.sync.aligned"},
      {" nvgpu.fence_async_shared {bCluster = false}",
       " nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = "
       "#nvvm.shared_space<cta>}"},
  };
  for (int i = 0; i < COUNT_OF(SPELLINGS); i++) {
    const char *old = strstr(line, SPELLINGS[i][0]);
    if (old)
      return arena_format(arena, "%.*s%s%s", (int)(old - line), line, SPELLINGS[i][1],
                          old + strlen(SPELLINGS[i][0]));
  }
  return line;
}

// Triton gives a call that returns nothing a result all the same, which MLIR then cannot read.
static const char *without_void_result(Arena *arena, const char *line) {
  static const char VOID[] = "-> !llvm.void";
  const char *call = strstr(line, " llvm.call_intrinsic ");
  const char *result = call ? strstr(call, VOID) : NULL;
  if (!result) return line;
  return arena_format(arena, "%.*s-> ()%s", (int)(result - call), call, result + strlen(VOID));
}

// Our MLIR would take the location after a named barrier for one of its attributes.
static const char *with_generic_barrier(Arena *arena, const char *line) {
  if (!strstr(line, " nvvm.barrier id = ")) return line;
  Span tokens = tokenize(arena, (FileData){(char *)line, strlen(line)});
  Step step = {arena};
  const Token *location = read_step(&step, tokens.first + 1, tokens.end);
  if (step.operands.count != 2 || location == tokens.end) return line;
  return arena_format(arena,
                      "\"nvvm.barrier\"(%s, %s) <{operandSegmentSizes = array<i32: 1, 1, 0>}> : "
                      "(i32, i32) -> () %s",
                      step.operands.at[0], step.operands.at[1], location->place);
}

static const char *in_our_syntax(Arena *arena, const char *line) {
  return with_generic_barrier(arena, without_void_result(arena, respelled(arena, line)));
}

const char *without_triton_steps(Arena *arena, const char *text) {
  Text out = {.arena = arena};
  Step step = {arena, &out, &(int){0},
               strstr(text, "num-ctas\" = ") && !strstr(text, "num-ctas\" = 1 ")};
  for (size_t length; *text; text += length) {
    length = strcspn(text, "\n");
    length += text[length] == '\n';
    char *line = arena_string(arena, text, length);
    if (!is_step(line) || !write_step(step, line))
      text_format(&out, "%s", in_our_syntax(arena, line));
  }
  return text_string(&out);
}

// The module

bool takes_tensor_maps(const char *text) { return strstr(text, "tt.nv_tma_desc") != NULL; }

static void describe_tensor_map(Type descriptor, Text *maps) {
  TmaFormat format = tma_format(descriptor);
  text_format(maps, ",{swizzle = %d, elem_size = %d, elem_type = %d, block_size = array<i64",
              format.swizzle_mode, format.element_bytes, format.element);
  for (int dim = 0; dim < format.box.rank; dim++)
    text_format(maps, "%s %d", dim ? "," : ":", (int)format.box.size[dim]);
  text_format(maps, ">}");
}

// The types belong to another context, so the description comes over as text.
static void copy_tensor_maps(Arena *arena, Op kernel, Op source) {
  Values parameters = block_arguments(arena, op_body(source, 0));
  Text maps = {.arena = arena};
  FOR_EACH (parameter, parameters)
    if (is_tensor_map(type_of(*parameter))) describe_tensor_map(type_of(*parameter), &maps);
  op_set_attr(kernel, TENSOR_MAPS_ATTRIBUTE,
              attr_parse(op_context(kernel), arena_format(arena, "[%s]", list_of(&maps))));
}

void describe_triton_parameters(Arena *arena, Op module, Op ttgir) {
  Op source = exists(ttgir) ? ref_find_kernel(ttgir) : NO_OP;
  if (exists(source) && exists(first_kernel(module)))
    copy_tensor_maps(arena, first_kernel(module), source);
}
