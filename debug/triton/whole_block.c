// A ttg.warp_specialize is done as a launch within the block:
//
//   the kernel's own warps                         the others, in @serve
//   store the captures and the op's number
//   barrier                                        barrier; call the warp's @partition
//   barrier                                        load the captures; barrier
//   the default region                             the partition's region
//   barrier                                        barrier; wait for the next op, or for 0 to end
//
// The text is as MLIR prints it, so a line's indentation tells which region it is in.
#include "debug/triton/whole_block.h"

#include "dialects/reader/tokens.h"
#include "exec/launch/launch.h"
#include "utils/map.h"
#include "utils/text.h"
#include "utils/words.h"

#include <stdlib.h>

enum { DEFAULT_BARRIER, BLOCK_BARRIER, FIRST_PARTITION_BARRIER };

// Lines

// Each with its end, and then an empty one.
static Strings lines_of(Arena *arena, const char *text) {
  Strings lines = {0};
  for (size_t length = 1; length > 0; text += length) {
    length = strcspn(text, "\n");
    length += text[length] == '\n';
    PUSH(arena, lines, arena_string(arena, text, length));
  }
  return lines;
}

static Span tokens_of(Arena *arena, const char *line) {
  return tokenize(arena, (FileData){(char *)line, strlen(line)});
}

static bool is_op(const char *line, const char *name) {
  return starts_with(line + strspn(line, " "), name);
}
static bool opens_kernel(const char *line) {
  return is_op(line, "llvm.func") && strstr(line, "nvvm.kernel");
}
static bool closes_function(const char *line) { return starts_with(line, "  }"); }
static bool closes_region(const char *line) { return !*line || starts_with(line, "    }"); }

static Token *find_token(Span tokens, const char *word) {
  while (tokens.first < tokens.end && !token_is(tokens.first, word)) tokens.first++;
  return tokens.first;
}

// The number, or the first of a list, that follows the key; 0 if there is none.
static int number_after(const char *text, const char *key, int index) {
  const char *at = strstr(text, key);
  char *end = at ? (char *)at + strlen(key) : "";
  int64_t number = 0;
  for (int i = 0; i <= index; i++) number = strtoll(end + (*end == ','), &end, 10);
  return (int)number;
}

static void write_ptx(Text *out, const char *code) {
  text_format(out, "llvm.inline_asm has_side_effects \"%s\", \"\" : () -> ()\n", code);
}

static void write_shared_pointer(Text *out, const char *name, int offset) {
  text_format(out,
              "%s.all = llvm.mlir.addressof @global_smem : !llvm.ptr<3>\n"
              "%s = llvm.getelementptr %s.all[%d] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i8\n",
              name, name, name, offset);
}

// Tensor memory

// The instruction may use $0.
static void write_for_first_warp(Text *out, const char *instruction, const char *value,
                                 const char *type) {
  text_format(
      out,
      "    llvm.inline_asm has_side_effects \"{ .reg .b32 t; .reg .pred first; mov.u32 t, %%tid.x; "
      "setp.lt.u32 first, t, 32; @first %s }\", \"r\" %s : (%s) -> ()\n",
      instruction, value, type);
}

// Casts and captures still name buffers in tensor memory, which our back end refuses. By this stage
// each is only an address.
static const char *with_buffers_as_pointers(Arena *arena, const char *text) {
  Text out = {.arena = arena};
  Span tokens = tokens_of(arena, text);
  for (Token *token = tokens.first; token < tokens.end; token++) {
    if (!token_is(token, "!ttg.memdesc")) continue;
    Span type = type_at(token);
    if (find_token(type, "#ttng.tensor_memory") == type.end) continue;
    text_format(&out, "%.*s!llvm.ptr<3>", (int)(token->place - text), text);
    token = type.end - 1;
    text = token->place + token->size;
  }
  text_format(&out, "%s", text);
  return text_string(&out);
}

const char *with_tensor_memory_allocated(Arena *arena, const char *text) {
  if (strstr(text, "#ttng.tensor_memory")) text = with_buffers_as_pointers(arena, text);
  if (!strstr(text, " = nvg.tensor_memory_base")) return text;
  int blocks = strstr(text, "two-ctas\" = true") ? 2 : 1;
  int columns = number_after(text, "ttg.tensor_memory_size = ", 0);
  const char *allocate = arena_format(
      arena, "tcgen05.alloc.cta_group::%d.sync.aligned.shared::cta.b32 [$0], %d;", blocks, columns);
  const char *release = arena_format(
      arena, "tcgen05.dealloc.cta_group::%d.sync.aligned.b32 $0, %d;", blocks, columns);
  Text out = {.arena = arena};
  Strings lines = lines_of(arena, text);
  bool in_kernel = false;
  FOR_EACH (line, lines) {
    const char *use = strstr(*line, "nvg.tensor_memory_base");
    if (in_kernel && is_op(*line, "llvm.return")) {
      text_format(&out, "    nvvm.barrier0\n");
      write_for_first_warp(&out, release, "%tensor.base", "i32");
    }
    if (use)
      text_format(&out, "%.*sllvm.inttoptr %%tensor.base : i32 to !llvm.ptr<6>\n",
                  (int)(use - *line), *line);
    else text_format(&out, "%s", *line);
    in_kernel = opens_kernel(*line) || (in_kernel && !closes_function(*line));
    if (!opens_kernel(*line)) continue;
    write_shared_pointer(&out, "%tensor.slot", 0);
    write_for_first_warp(&out, allocate, "%tensor.slot", "!llvm.ptr<3>");
    text_format(&out, "    nvvm.barrier0\n%%tensor.base = llvm.load %%tensor.slot : !llvm.ptr<3> "
                      "-> i32\n    nvvm.barrier0\n");
  }
  return text_string(&out);
}

// Warp specialization

typedef struct {
  int first_warp, warps, barrier;
} Group;

typedef struct {
  Arena *arena;
  const char **first, **line; // The module's first line, and the next to be read.
  Text kernel, functions, dispatch;
  Group own;
  int number_offset; // In shared memory, of the op's number.
  int op_count, partition_count;
} Outliner;

// What one ttg.warp_specialize hands to its partitions.
typedef struct {
  Strings values, types; // As the LLVM dialect has them.
  const char *structure;
  int offset;
} Captures;

static void write_block_barrier(Text *out) {
  write_ptx(out, arena_format(out->arena, "barrier.sync %d;", BLOCK_BARRIER));
}

// Barriers and the numbers of warps are the group's.
static void copy_line(Text *out, const char *line, Group group) {
  const char *warp_id = strstr(line, "nvg.warp_id");
  const char *barrier = strstr(line, " nvvm.barrier0");
  if (warp_id)
    text_format(out,
                "%.*sllvm.inline_asm \"mov.u32 $0, %%tid.x; shr.u32 $0, $0, 5; sub.u32 $0, $0, "
                "%d;\", \"=r\" : () -> i32\n",
                (int)(warp_id - line), line, group.first_warp);
  else if (barrier)
    write_ptx(out, arena_format(out->arena, "bar.sync %d, %d;", group.barrier,
                                group.warps * THREADS_PER_WARP));
  else text_format(out, "%s", line);
}

// A value of one of Triton's types is a cast of the one that can be stored.
static void add_capture(Outliner *o, Captures *captures, const char *value, const char *type) {
  const char *cast = arena_format(o->arena, "%s = builtin.unrealized_conversion_cast ", value);
  for (const char **line = o->line; starts_with(type, "!tt") && line-- > o->first;) {
    if (!starts_with(*line, "    %") || !is_op(*line, cast)) continue;
    Token *colon = find_token(tokens_of(o->arena, *line), ":");
    value = token_text(o->arena, colon - 1);
    type = span_text(o->arena, type_at(skip(colon)));
  }
  PUSH(o->arena, captures->values, value);
  PUSH(o->arena, captures->types, type);
}

// The types follow the last region.
static Captures read_captures(Outliner *o) {
  Captures captures = {.offset = number_after(*o->line, "allocation.offset = ", 0)};
  const char **last = o->line;
  while (**last && !starts_with(*last, "    } :")) last++;
  Spans values = bracket_items(o->arena, find_token(tokens_of(o->arena, *o->line), "("));
  Spans types = bracket_items(o->arena, find_token(tokens_of(o->arena, *last), "("));
  Text fields = {.arena = o->arena};
  for (int i = 0; i < values.count && i < types.count; i++) {
    add_capture(o, &captures, span_text(o->arena, values.at[i]), span_text(o->arena, types.at[i]));
    text_format(&fields, "%s%s", i ? ", " : "", captures.types.at[i]);
  }
  captures.structure = arena_format(o->arena, "!llvm.struct<packed (%s)>", text_string(&fields));
  return captures;
}

// Gives the name of a pointer to capture `index`.
static const char *write_slot(const Outliner *o, Text *out, const Captures *captures, int index) {
  const char *name = arena_format(o->arena, "%%capture.%d.%d", o->op_count, index);
  write_shared_pointer(out, name, captures->offset);
  text_format(out, "%s.at = llvm.getelementptr %s[0, %d] : (!llvm.ptr<3>) -> !llvm.ptr<3>, %s\n",
              name, name, index, captures->structure);
  return arena_format(o->arena, "%s.at", name);
}

static void write_number(Outliner *o, int number) {
  const char *name = arena_format(o->arena, "%%number.%d", (int)(o->line - o->first));
  write_shared_pointer(&o->kernel, name, o->number_offset);
  text_format(&o->kernel,
              "%s.is = llvm.mlir.constant(%d : i8) : i8\nllvm.store %s.is, %s : i8, !llvm.ptr<3>\n",
              name, number, name, name);
  write_block_barrier(&o->kernel);
}

static Map names_defined(Arena *arena, const char **line) {
  Map names = {.arena = arena};
  for (; !closes_region(*line); line++) {
    Span tokens = tokens_of(arena, *line);
    bool is_label = token_starts(tokens.first, "^");
    for (Token *token = tokens.first; token < tokens.end && (is_label || token == tokens.first);
         token++)
      if (is_value(token)) set_add(&names, token_key(token));
  }
  return names;
}

// A region's blocks and values join the kernel's, so their names get the op's number.
static const char *renamed(const Outliner *o, const char *line, const Map *names) {
  Text out = {.arena = o->arena};
  Span tokens = tokens_of(o->arena, line);
  for (Token *token = tokens.first; token < tokens.end; token++) {
    if (!token_starts(token, "^") && !(is_value(token) && set_has(names, token_key(token))))
      continue;
    text_format(&out, "%.*sop%d.", (int)(token->place + 1 - line), line, o->op_count);
    line = token->place + 1;
  }
  text_format(&out, "%s", line);
  return text_string(&out);
}

// The op's results, if `results` names any, are what the region yields.
static void inline_default(Outliner *o, const char *results) {
  Map names = names_defined(o->arena, o->line);
  const char *yield = "";
  for (; !closes_region(*o->line); o->line++) {
    const char *line = renamed(o, *o->line, &names);
    if (is_op(line, "ttg.warp_yield")) {
      yield = line;
      text_format(&o->kernel, "llvm.br ^joined.%d\n", o->op_count);
    } else {
      copy_line(&o->kernel, line, o->own);
    }
  }
  text_format(&o->kernel, "^joined.%d:\n", o->op_count);
  write_block_barrier(&o->kernel);
  if (!*results) return;
  Span tokens = tokens_of(o->arena, yield);
  Span values = {skip(tokens.first), find_token(tokens, "loc")};
  text_format(&o->kernel, "    %sbuiltin.unrealized_conversion_cast %s to %s\n", results,
              span_text(o->arena, values),
              span_text(o->arena, (Span){skip(find_token(values, ":")), values.end}));
}

static void write_dispatch(Outliner *o, int id, Group group) {
  text_format(
      &o->dispatch,
      "%%mine.%d = llvm.inline_asm \"{ .reg .b32 t; mov.u32 t, %%tid.x; sub.u32 t, t, %d; "
      "setp.lt.u32 $0, t, %d; setp.eq.and.u32 $0, $1, %d, $0; }\", \"=b,r\" %%op : (i32) -> i1\n"
      "llvm.cond_br %%mine.%d, ^run.%d, ^next.%d\n"
      "^run.%d: llvm.call @partition.%d() : () -> () llvm.br ^done\n^next.%d:\n",
      id, group.first_warp * THREADS_PER_WARP, group.warps * THREADS_PER_WARP, o->op_count, id, id,
      id, id, id, id);
}

static void outline_partition(Outliner *o, const Captures *captures, Group group) {
  Text *out = &o->functions;
  write_dispatch(o, ++o->partition_count, group);
  text_format(out, "llvm.func internal @partition.%d() {\n", o->partition_count);
  Spans parameters = bracket_items(o->arena, find_token(tokens_of(o->arena, *o->line++), "("));
  for (int i = 0; i < parameters.count && i < captures->types.count; i++) {
    const char *slot = write_slot(o, out, captures, i), *type = captures->types.at[i];
    Token *name = parameters.at[i].first;
    text_format(out,
                "%s.is = llvm.load %s {alignment = 1 : i64} : !llvm.ptr<3> -> %s\n"
                "%s = builtin.unrealized_conversion_cast %s.is : %s to %s\n",
                slot, slot, type, token_text(o->arena, name), slot, type,
                span_text(o->arena, type_at(skip(skip(name)))));
  }
  write_block_barrier(out);
  for (; !closes_region(*o->line); o->line++)
    copy_line(out, is_op(*o->line, "ttg.warp_return") ? "llvm.return\n" : *o->line, group);
  text_format(out, "}\n");
}

// Ends on the op's last line.
static void outline_op(Outliner *o) {
  const char *head = *o->line, *results = head + strspn(head, " ");
  o->op_count++;
  Captures captures = read_captures(o);
  for (int i = 0; i < captures.values.count; i++) {
    const char *slot = write_slot(o, &o->kernel, &captures, i);
    text_format(&o->kernel, "llvm.store %s, %s {alignment = 1 : i64} : %s, !llvm.ptr<3>\n",
                captures.values.at[i], slot, captures.types.at[i]);
  }
  write_number(o, o->op_count);
  write_block_barrier(&o->kernel);
  o->line += is_op(o->line[1], "default") ? 2 : 1;
  inline_default(
      o, arena_string(o->arena, results, (size_t)(strstr(head, "ttg.warp_specialize(") - results)));
  for (int i = 0; **o->line && is_op(o->line[1], "partition"); i++) {
    o->line++;
    outline_partition(o, &captures,
                      (Group){number_after(head, "warpGroupStartIds = array<i32:", i),
                              number_after(*o->line, " num_warps(", 0),
                              FIRST_PARTITION_BARRIER + i});
  }
}

static void write_server(Outliner *o) {
  Text *out = &o->functions;
  text_format(out, "llvm.func internal @serve.partitions() {\nllvm.br ^wait\n^wait:\n");
  write_block_barrier(out);
  write_shared_pointer(out, "%number", o->number_offset);
  text_format(
      out,
      "%%byte = llvm.load %%number : !llvm.ptr<3> -> i8\n%%op = llvm.zext %%byte : i8 to i32\n%s"
      "%%zero = llvm.mlir.constant(0 : i32) : i32\n%%ends = llvm.icmp \"eq\" %%op, %%zero : i32\n"
      "llvm.cond_br %%ends, ^end, ^idle\n^end: llvm.return\n^idle:\n",
      text_string(&o->dispatch));
  write_block_barrier(out);
  text_format(out, "llvm.br ^done\n^done:\n");
  write_block_barrier(out);
  text_format(out, "llvm.br ^wait\n}\n");
}

// Ends on the kernel's last line.
static void outline_kernel(Outliner *o) {
  o->number_offset = number_after(*o->line, "allocation.offset = ", 0);
  text_format(&o->kernel,
              "%s%%is.extra = llvm.inline_asm \"{ .reg .b32 t; mov.u32 t, %%tid.x; setp.ge.u32 $0, "
              "t, %d; }\", \"=b\" : () -> i1\n"
              "llvm.cond_br %%is.extra, ^extra, ^own\n"
              "^extra: llvm.call @serve.partitions() : () -> () llvm.return\n^own:\n",
              *o->line, o->own.warps * THREADS_PER_WARP);
  for (o->line++; **o->line && !closes_function(*o->line); o->line += **o->line != 0) {
    if (is_op(*o->line, "llvm.return")) write_number(o, 0);
    if (strstr(*o->line, " ttg.warp_specialize(")) outline_op(o);
    else copy_line(&o->kernel, *o->line, o->own);
  }
  write_server(o);
  text_format(&o->kernel, "%s%s", *o->line, text_string(&o->functions));
}

const char *with_partitions_outlined(Arena *arena, const char *text) {
  if (!strstr(text, " ttg.warp_specialize(")) return text;
  Strings lines = lines_of(arena, text);
  Text empty = {.arena = arena};
  Outliner o = {arena,
                lines.at,
                lines.at,
                empty,
                empty,
                empty,
                {0, number_after(text, "\"ttg.num-warps\" = ", 0), DEFAULT_BARRIER}};
  for (; o.line < &LAST(lines); o.line++) {
    if (opens_kernel(*o.line)) outline_kernel(&o);
    else text_format(&o.kernel, "%s", *o.line);
  }
  return text_string(&o.kernel);
}
