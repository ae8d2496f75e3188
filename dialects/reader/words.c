// What can be decided a token at a time: signs of the version, names that changed, and damage done
// by copying and pasting.
#include "dialects/reader/rules.h"
#include "utils/map.h"
#include "utils/text.h"

#include <ctype.h>
#include <string.h>

// A name without its quotes and its sigil.
static Token bare(const Token *token) {
  Token name = *token;
  int sigil = token_starts(token, "\"") || token_starts(token, "#") || token_starts(token, "!");
  name.spelling += sigil;
  name.length -= sigil + (token->length > 1 && token_ends(token, "\""));
  return name;
}

static bool starts_with_any(const Token *name, const char *const *prefixes) {
  while (*prefixes && !token_starts(name, *prefixes)) prefixes++;
  return *prefixes;
}

// Versions

// Up to 2.3, these ops wrote their operand's type in parentheses, and memory ops that of the data.
static bool shows_2_x(Token *token) {
  bool is_access = token_is(token, "tt.load") || token_is(token, "tt.store");
  if (!is_access && !token_is(token, "tt.splat")) return false;
  OpText op = op_text_at(token);
  if (!has_types(op)) return false;
  Span type = first_type(op);
  if (!is_access) return opens(type.first, "(");
  for (Token *part = type.first; part < type.end; part++)
    if (token_starts(part, "!")) return false;
  return dictionary_value(op.attributes, "cache");
}

static bool shows_after_3_1(Token *token) {
  static const char *const later[] = {
      "ttg.",           "ttng.",         "ub.",           "tt.gather",
      "tt.descriptor_", "tt.tensordesc", "tt.dot_scaled", NULL};
  Token name = bare(token);
  bool is_named_location =
      token_is(token, "loc") && token_starts(token + 2, "\"") && opens(token + 3, "(");
  return starts_with_any(&name, later) || is_named_location || token_ends(token, "f8E4M3FN");
}

void note_version(Part *part) {
  for (Token *token = part->tokens.first; token < part->tokens.end; token++) {
    if (token->length < (int)strlen("loc")) continue;
    Token name = bare(token);
    part->is_before_3_0 = part->is_before_3_0 || shows_2_x(token);
    part->is_before_3_3 = part->is_before_3_3 || token_starts(&name, "triton_gpu.");
    part->is_after_3_1 = part->is_after_3_1 || shows_after_3_1(token);
    part->has_short_names = part->has_short_names || token_starts(&name, "ttg.");
    part->has_target = part->has_target || token_ends(&name, "ttg.target");
    if (token_ends(&name, ".num-warps") && token_is(token + 1, "="))
      part->num_warps = token_number(token + 2);
    if (token_ends(&name, ".num-ctas") && token_is(token + 1, "="))
      part->num_ctas = token_number(token + 2);
    part->is_lowered = part->is_lowered || token_is(&name, "llvm.func");
    part->is_after_3_8 = part->is_after_3_8 || token_is(&name, "ttng.two-ctas");
  }
  if (part->is_before_3_0) part->is_after_3_1 = false;
}

// Names

// Prefixes, applied in turn.
static const struct {
  const char *old, *new;
} RENAMED[] = {
    {"func.", "tt."},
    {"triton_gpu.", "ttg."},
    {"triton_nvidia_gpu.", "ttng."},
    {"tt.memdesc", "ttg.memdesc"},
    {"tt.experimental_descriptor_", "tt.descriptor_"},
    {"tt.experimental_tensormap_", "ttng.tensormap_"},
    {"tt.reinterpret_tensor_descriptor", "ttng.reinterpret_tensor_descriptor"},
    {"tt.approx_divf", "arith.divf"},
    {"ttg.cmp", "arith.cmp"},
    {"ttg.select", "arith.select"},
    {"ttng.dot_wait", "ttng.warp_group_dot_wait"},
    {"arith.maxf", "arith.maxnumf"},
    {"arith.minf", "arith.minnumf"},
};

static void rename_word(Part *part, Token *token) {
  // Other strings are the user's own, such as a file's name or a message.
  if (token_starts(token, "\"") && !token_is(token + 1, "(") && !token_is(token + 1, "=")) return;
  if (is_symbol_name(token)) return;
  // An attribute that kept its old name when the rest changed means nothing to Triton.
  if (part->has_short_names && token_is(token + 1, "=")) return;
  Token name = bare(token);
  for (int i = 0; i < COUNT_OF(RENAMED); i++) {
    if (!token_starts(&name, RENAMED[i].old)) continue;
    int sigil = (int)(name.spelling - token->spelling), kept = sigil + (int)strlen(RENAMED[i].old);
    respell(part->arena, token, "%.*s%s%.*s", sigil, token->spelling, RENAMED[i].new,
            token->length - kept, token->spelling + kept);
    name = bare(token);
  }
}

// Up to 3.1, Triton borrowed MLIR's names of other 8-bit formats.
static void rename_float(Part *part, Token *token) {
  if (!isalnum((unsigned char)*token->spelling)) return;
  if (token_ends(token, "f8E4M3B11FNUZ") || token_ends(token, "f8E4M3FN")) {
    if (part->is_before_3_0)
      refuse(part, token,
             "in Triton 2 this type is fp8e4b15, a format of its own with a bias of "
             "15, which is not supported; use fp8e4nv or fp8e5");
  } else if (token_ends(token, "f8E4M3FNUZ") && !part->is_after_3_1) {
    respell(part->arena, token, "%.*s", token->length - (int)strlen("UZ"), token->spelling);
  }
}

static void rename_capability(Part *part, Token *key) {
  if (!token_is(key + 1, "=") || part->has_target) return;
  respell(part->arena, key, "ttg.target");
  respell(part->arena, key + 2, "\"cuda:%s\"", token_text(part->arena, key + 2));
  if (token_is(key + 3, ":")) erase((Span){key + 3, key + 5});
}

// Inside func.func, which Triton 2.0 used, these two ops drop the name of their dialect.
static void rename_function_op(Part *part, Token *token) {
  bool is_return = token_is(token, "return") && !token_is(token + 1, "=");
  if (is_return || (token_is(token, "call") && token_starts(token + 1, "@")))
    respell(part->arena, token, is_return ? "tt.return" : "tt.call");
}

// Damage

static bool names_location(const Token *token) {
  int prefix = (int)strlen("#loc");
  return token_starts(token, "#loc") &&
         (token->length == prefix || isdigit((unsigned char)token->spelling[prefix]));
}

// People copy a module without the #loc lines around it.
void forget_missing_locations(Part *part) {
  Map defined = {.arena = part->arena};
  for (Token *token = part->tokens.first; token < part->tokens.end; token++)
    if (names_location(token) && token_is(token + 1, "=")) set_add(&defined, token_key(token));
  for (Token *token = part->tokens.first; token < part->tokens.end; token++)
    if (names_location(token) && !set_has(&defined, token_key(token)))
      respell(part->arena, token, "unknown");
}

// Markdown shows "C:\\Users" with single backslashes, which MLIR would take for escapes.
static bool lost_its_escapes(const char *path) {
  if (isalpha((unsigned char)path[1]) && !strncmp(path + 2, ":\\", 2) && path[4] != '\\')
    return true;
  for (const char *c = strchr(path, '\\'); c && c[1]; c = strchr(c + 2, '\\'))
    if (!strchr("\\\"nt", c[1]) &&
        !(isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2])))
      return true;
  return false;
}

static void mend_path(Part *part, Token *string) {
  const char *path = token_text(part->arena, string);
  if (!lost_its_escapes(path)) return;
  Text mended = {.arena = part->arena};
  for (const char *c = path; *c; c++) text_format(&mended, *c == '\\' ? "\\%c" : "%c", *c);
  respell(part->arena, string, "%s", text_string(&mended));
}

static bool is_invisible(const Token *token) {
  static const char *const invisible[] = {"\u00A0", "\u200B", "\u202F", "\uFEFF",
                                          "\x1A",   "\f",     NULL};
  return starts_with_any(token, invisible);
}

void mend_words(Part *part) {
  for (Token *token = part->tokens.first; token < part->tokens.end; token++) {
    if (token->length > (int)strlen("f16")) {
      if (token_starts(token, "\"") && token_is(token + 1, ":")) mend_path(part, token);
    } else if (is_invisible(token)) {
      respell(part->arena, token, " ");
    }
  }
}

void rewrite_words(Part *part) {
  for (Token *token = part->tokens.first; token < part->tokens.end; token++) {
    if (token->length <= (int)strlen("f16")) continue;
    rename_word(part, token);
    rename_function_op(part, token);
    rename_float(part, token);
    if (token_is(token, "\"ttg.compute-capability\"")) rename_capability(part, token);
  }
}

// Refusals

void refuse(Part *part, const Token *token, const char *format, ...) {
  if (part->refused) return;
  Text message = {.arena = part->arena};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&message, format, arguments);
  va_end(arguments);
  part->refused = token;
  part->refusal = text_string(&message);
}

#define NAMES(...)                                                                                 \
  (const char *const[]) { __VA_ARGS__, NULL }
#define ONLY_NVIDIA ", and tt-opt compiles for NVIDIA GPUs only; start from the kernel's TTIR"

static const struct {
  const char *const *prefixes;
  const char *reason;
} REFUSED[] = {
    {NAMES("hip:", "ttg.amd_", "ttg.mfma", "amdg.", "amdgpu.", "rocdl."),
     "is for AMD GPUs" ONLY_NVIDIA},
    {NAMES("xpu", "ttig.", "triton_intel_gpu.", "triton_gen."), "is for Intel GPUs" ONLY_NVIDIA},
    {NAMES("triton_cpu."), "is for CPUs" ONLY_NVIDIA},
    {NAMES("nvgpu."), "is a step inside Triton's lowering; start from the kernel's TTGIR"},
    {NAMES("gluon."), "belongs to Gluon's front end; start from the kernel's TTGIR"},
    {NAMES("tti.", "proton.", "proton_gpu."),
     "is instrumentation, which is not supported; compile the kernel without it"},
    {NAMES("ttg.mma", "ttg.alloc_tensor", "ttg.insert_slice", "ttg.extract_slice"),
     "is TTGIR of Triton 2, which is not supported; start from the kernel's TTIR"},
    {NAMES("ttg.generic_linear", "ttg.inline_asm", "ttg.local_atomic_", "ttg.local_gather",
           "ttg.local_scatter", "ttg.warp_id", "ttng.async_shared_store", "ttng.clc_",
           "ttng.cluster_barrier", "ttng.fence_mbarrier_", "ttng.packed_arith",
           "ttng.tensordesc_im2col"),
     "came after Triton 3.6, and is not supported; start from the kernel's TTIR"},
    {NAMES("tt.atomic_poll"), "is not supported; write a loop around tl.atomic_load"},
};

// An op, a type, an attribute or the target: not a string of the user's, nor an attribute's key.
static bool is_construct(const Token *token) {
  if (is_symbol_name(token)) return false;
  if (token_starts(token, "\""))
    return token_is(token + 1, "(")
               ? !token_is(token - 1, "(")
               : token_ends(token - 2, "ttg.target") || token_is(token - 2, "\"ttg.target\"");
  return memchr(token->spelling, '.', token->length) && !token_is(token + 1, "=");
}

void find_refusal(Part *part) {
  for (Token *token = part->tokens.first; token < part->tokens.end; token++) {
    if (!is_construct(token)) continue;
    Token name = bare(token);
    if (token_is(&name, "ttng.tensor_memory_encoding") && opens(token + 1, "<"))
      for (Token *key = token + 2; key < partner(token + 1); key++)
        if (token_is(key, "CGALayout"))
          refuse(part, key,
                 "this form of tensor memory in a cluster came after Triton 3.6, and is not "
                 "supported; start from the kernel's TTIR");
    for (int i = 0; i < COUNT_OF(REFUSED); i++)
      if (starts_with_any(&name, REFUSED[i].prefixes))
        refuse(part, token, "'%s' %s", token_text(part->arena, &name), REFUSED[i].reason);
  }
}
