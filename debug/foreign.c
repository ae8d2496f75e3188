// The kernel for an op is one warp that loops over a buffer of 64-bit words, which holds a row for
// each operand and then one for each result. A thread gets a pack of adjacent elements, as
// assembly that works on several at once expects.
#include "debug/foreign.h"

#include "analysis/user_code.h"
#include "dialects/ops.h"
#include "exec/sim/sim.h"
#include "ir/attrs.h"
#include "utils/bits.h"

// It has every instruction that the simulator knows.
static const char DEFAULT_TARGET[] = "sm_90";

typedef struct {
  const char *source;
  SimModule *module;
  int operand_count, result_count;
  int64_t chunk; // elements in one trip of the loop
} OpKernel;

typedef struct {
  Arena *arena;
  CompileOptions options;
  VEC(OpKernel *) kernels;
} Kernels;

typedef struct {
  Text text;
  int64_t chunk;
} Writer;

static const char *tensor_of(const Writer *w, const char *element) {
  return arena_format(w->text.arena, "tensor<%dx%s, #layout>", (int)w->chunk, element);
}

static const char *tensor_like(const Writer *w, Type type) {
  return tensor_of(w, type_string(w->text.arena, element_type(type)));
}

// %rowN holds the addresses of this trip's words in row N. This defines the next.
static void write_row(Writer *w, int row) {
  const char *pointers = tensor_of(w, "!tt.ptr<i64>");
  text_format(&w->text, "%%row%d = tt.addptr %%row%d, %%pitch : %s, %s\n", row + 1, row, pointers,
              tensor_of(w, "i32"));
}

// Defines `to` from `from`: a word to an element of `type`, or back.
static void write_cast(Writer *w, const char *to, const char *from, Type type, bool to_word) {
  Arena *arena = w->text.arena;
  const char *word = tensor_of(w, "i64");
  const char *own = tensor_like(w, type);
  const char *bits = tensor_of(w, arena_format(arena, "i%d", element_bits(type)));
  if (element_bits(type) == POINTER_BITS) {
    const char *pointer_cast = to_word ? "tt.ptr_to_int" : "tt.int_to_ptr";
    text_format(&w->text, "%s = %s %s : %s -> %s\n", to,
                type_holds_pointers(type) ? pointer_cast : "tt.bitcast", from, to_word ? own : word,
                to_word ? word : own);
  } else if (to_word) {
    text_format(&w->text, "%s_bits = tt.bitcast %s : %s -> %s\n", to, from, own, bits);
    text_format(&w->text, "%s = arith.extui %s_bits : %s to %s\n", to, to, bits, word);
  } else {
    text_format(&w->text, "%s_bits = arith.trunci %s : %s to %s\n", to, from, word, bits);
    text_format(&w->text, "%s = tt.bitcast %s_bits : %s -> %s\n", to, to, bits, own);
  }
}

// An op without operands can give only scalars.
static const char *type_of_out(const Writer *w, Op op, int index) {
  Type type = result_type(op, index);
  return operand_count(op) ? tensor_like(w, type) : type_string(w->text.arena, type);
}

// The op itself, in generic form, from %inN to %out#N.
static void write_op(Writer *w, Op op) {
  Text *text = &w->text;
  if (result_count(op) > 0) text_format(text, "%%out:%d = ", result_count(op));
  text_format(text, "\"%s\"(", op_name(op));
  for (int i = 0; i < operand_count(op); i++) text_format(text, "%s%%in%d", i ? ", " : "", i);
  text_format(text, ") {");
  static const char *const NAMES[] = {"pure",       "libname",     "libpath",       "symbol",
                                      "asm_string", "constraints", "packed_element"};
  for (int i = 0; i < COUNT_OF(NAMES); i++)
    if (exists(op_attr(op, NAMES[i])))
      text_format(text, "%s%s = %s", i ? ", " : "", NAMES[i],
                  attr_to_string(text->arena, op_attr(op, NAMES[i])));
  text_format(text, "} : (");
  for (int i = 0; i < operand_count(op); i++)
    text_format(text, "%s%s", i ? ", " : "", tensor_like(w, operand_type(op, i)));
  text_format(text, ") -> (");
  for (int i = 0; i < result_count(op); i++)
    text_format(text, "%s%s", i ? ", " : "", type_of_out(w, op, i));
  text_format(text, ")\n");
}

static void write_body(Writer *w, Op op) {
  Arena *arena = w->text.arena;
  const char *pointers = tensor_of(w, "!tt.ptr<i64>");
  int row = 0;
  for (int i = 0; i < operand_count(op); i++, write_row(w, row++)) {
    const char *word = arena_format(arena, "%%word%d", row);
    text_format(&w->text, "%s = tt.load %%row%d : %s\n", word, row, pointers);
    write_cast(w, arena_format(arena, "%%in%d", i), word, operand_type(op, i), false);
  }
  write_op(w, op);
  for (int i = 0; i < result_count(op); i++, write_row(w, row++)) {
    const char *word = arena_format(arena, "%%word%d", row);
    const char *out = arena_format(arena, "%%out#%d", i);
    if (!operand_count(op)) {
      text_format(&w->text, "%%splat%d = tt.splat %s : %s -> %s\n", i, out, type_of_out(w, op, i),
                  tensor_like(w, result_type(op, i)));
      out = arena_format(arena, "%%splat%d", i);
    }
    write_cast(w, word, out, result_type(op, i), true);
    text_format(&w->text, "tt.store %%row%d, %s : %s\n", row, word, pointers);
  }
}

static const char *kernel_source(Arena *arena, Op op, int64_t chunk) {
  Writer w = {{.arena = arena}, chunk};
  const char *pointers = tensor_of(&w, "!tt.ptr<i64>");
  const char *integers = tensor_of(&w, "i32");
  text_format(&w.text,
              "#layout = #ttg.blocked<{sizePerThread = [%d], threadsPerWarp = [32], "
              "warpsPerCTA = [1], order = [0]}>\n"
              "module attributes {\"ttg.num-ctas\" = 1 : i32, \"ttg.num-warps\" = 1 : i32, "
              "\"ttg.threads-per-warp\" = 32 : i32} {\n"
              "tt.func public @op(%%words: !tt.ptr<i64>, %%count: i32) {\n"
              "%%zero = arith.constant 0 : i32\n"
              "%%chunk = arith.constant %d : i32\n"
              "%%lanes = tt.make_range {start = 0 : i32, end = %d : i32} : %s\n"
              "%%pitch = tt.splat %%count : i32 -> %s\n"
              "scf.for %%start = %%zero to %%count step %%chunk : i32 {\n"
              "%%first = tt.addptr %%words, %%start : !tt.ptr<i64>, i32\n"
              "%%firsts = tt.splat %%first : !tt.ptr<i64> -> %s\n"
              "%%row0 = tt.addptr %%firsts, %%lanes : %s, %s\n",
              pack_size(op), (int)chunk, (int)chunk, integers, integers, pointers, pointers,
              integers);
  write_body(&w, op);
  text_format(&w.text, "}\ntt.return\n}\n}\n");
  return w.text.at;
}

// What these give depends on which thread holds an element, or on the real grid.
static const char *find_launch_dependence(const char *assembly) {
  static const char *const WORDS[] = {"%ntid", "%ctaid", "%nctaid"};
  for (int i = 0; i < COUNT_OF(WORDS); i++)
    if (strstr(assembly, WORDS[i])) return WORDS[i];
  return thread_dependence(assembly);
}

static SimModule *compile_kernel(const Kernels *kernels, Op op, const char *source, Fault *fault) {
  const char *name = arena_format(kernels->arena, "<%s>", op_name(op));
  Compilation *compilation = compilation_open_text(name, source, &kernels->options);
  const char *ptx = compilation ? compilation_ptx(compilation) : NULL;
  SimModule *module = ptx ? sim_load(ptx, name, fault) : NULL;
  fault->source = fault->code = (FaultPlace){0}; // the op's own place is of more use
  if (!ptx)
    fault_set(fault, FAULT_UNSUPPORTED, "cannot run '%s', since it does not compile", op_name(op));
  compilation_close(compilation);
  return module;
}

static const void *prepare(void *context, Op op, Fault *fault) {
  Kernels *kernels = context;
  int64_t chunk = WARP_SIZE;
  if (op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM) {
    // No larger than the tensor, so that no spare lane repeats an effect.
    chunk = MIN(chunk * pack_size(op), element_count(result_type(op, 0)));
    const char *word = find_launch_dependence(tt_elementwise_inline_asm_asm_string(op));
    if (word) {
      fault_set(fault, FAULT_UNSUPPORTED,
                "the interpreter has no threads, and this assembly uses %s; use --device sim",
                word);
      return NULL;
    }
  }
  OpKernel kernel = {kernel_source(kernels->arena, op, chunk), NULL, operand_count(op),
                     result_count(op), chunk};
  FOR_EACH (known, kernels->kernels)
    if (strcmp((*known)->source, kernel.source) == 0) return *known;
  kernel.module = compile_kernel(kernels, op, kernel.source, fault);
  if (!kernel.module) return NULL;
  PUSH(kernels->arena, kernels->kernels, arena_copy(kernels->arena, &kernel, 1, sizeof kernel));
  return LAST(kernels->kernels);
}

// The spare lanes of a library call repeat the elements.
static bool run_on_words(const OpKernel *kernel, Memory *memory, const uint64_t *const *operands,
                         uint64_t *const *results, int64_t count, Fault *fault) {
  int64_t pitch = round_up(count, kernel->chunk);
  int rows = kernel->operand_count + kernel->result_count;
  Buffer *buffer = memory_add(memory, "the op's operands", DATA_I64,
                              (uint64_t)(rows * pitch) * sizeof(uint64_t));
  if (!buffer) return fault_set(fault, FAULT_UNSUPPORTED, "out of memory");
  uint64_t *words = (uint64_t *)buffer->bytes;
  for (int row = 0; row < kernel->operand_count; row++)
    for (int64_t i = 0; i < pitch; i++)
      words[row * pitch + i] = operands[row][i < count ? i : i % count];
  Argument arguments[] = {{PARAMETER_POINTER, buffer->address},
                          {PARAMETER_SCALAR, (uint64_t)pitch}};
  Launch launch = {.grid = {1, 1, 1},
                   .arguments = arguments,
                   .argument_count = COUNT_OF(arguments),
                   .metadata = {.num_warps = 1, .num_ctas = 1},
                   .memory = memory,
                   .step_limit = DEFAULT_STEP_LIMIT,
                   .threads = 1};
  if (!sim_run(kernel->module, &launch, fault)) return false;
  for (int i = 0; i < kernel->result_count; i++)
    memcpy(results[i], words + (kernel->operand_count + i) * pitch, (size_t)count * sizeof *words);
  return true;
}

static bool run(const void *prepared, const uint64_t *const *operands, uint64_t *const *results,
                int64_t count, Worker *worker) {
  Memory *memory = memory_create_over(worker->memory.memory);
  bool ran = run_on_words(prepared, memory, operands, results, count, &worker->fault);
  if (!ran) worker->fault.source = worker->fault.code = (FaultPlace){0};
  memory_destroy(memory);
  return ran;
}

ForeignCode foreign_code_create(Arena *arena, const CompileOptions *options) {
  Kernels *kernels = NEW(arena, Kernels, 1);
  const char *target = options->settings.target;
  kernels->arena = arena;
  kernels->options = (CompileOptions){.settings = {.target = target ? target : DEFAULT_TARGET},
                                      .no_optimization = true,
                                      .backend = options->backend,
                                      .on_diagnostic = options->on_diagnostic,
                                      .handler_data = options->handler_data};
  return (ForeignCode){kernels, prepare, run};
}

void foreign_code_destroy(const ForeignCode *code) {
  const Kernels *kernels = code->context;
  FOR_EACH (kernel, kernels->kernels) sim_free((*kernel)->module);
}
