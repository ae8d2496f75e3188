#include "compiler/triton_flags.h"

#include "passes/registry.h"
#include "utils/spelling.h"
#include "utils/text.h"

#include <string.h>

typedef struct Alias {
  const char *flags; // With spaces between them.
  const char *pass, *note;
} Alias;

static const Alias ALIASES[] = {
#define SAME(flags, ours) {flags, .pass = (ours)},
#define NOTE(flags, text) {flags, .note = (text)},
#include "compiler/triton_passes.def"
};

// Flags whose value is a pipeline, and those whose value is one pass.
static const char PIPELINE_FLAGS[] = "pass-pipeline p";
static const char NAMING_FLAGS[] = "disable-pass mlir-print-ir-after mlir-print-ir-before";

// Triton's options that mean nothing to our passes.
static const char IDLE_OPTIONS[] =
    "disable-remat-splitting dump-intermediate-steps emu-tf32 enable-concurrency-sanitizer "
    "enable-source-remat ftz hoist-layout-conversion hoist-out-of-if is-rocm ptx-version";
// Options of MLIR's canonicalizer, in whichever release, that ours also has.
static const char CANONICALIZER_OPTIONS[] = "max-iterations max-num-rewrites region-simplify "
                                            "test-convergence top-down disable-patterns "
                                            "enable-patterns";

static Strings words_of(Arena *arena, const char *text) {
  Strings words = {0};
  for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
    PUSH(arena, words, arena_string(arena, text, strcspn(text, " ")));
    text += strlen(LAST(words));
  }
  return words;
}

static bool has_word(const char *text, const char *word) {
  size_t length = strlen(word);
  for (const char *at = text; length && (at = strstr(at, word)); at++)
    if ((at == text || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
  return false;
}

static const Alias *find_alias(const char *flag) {
  for (int i = 0; i < COUNT_OF(ALIASES); i++)
    if (has_word(ALIASES[i].flags, flag)) return &ALIASES[i];
  return NULL;
}

const char *nearest_pass(Arena *arena, const char *flag) {
  Nearest nearest = {flag};
  for (int i = 0; i < pass_count(); i++) nearest_offer(&nearest, pass_at(i)->flag);
  Pipeline pipeline = standard_pipeline();
  FOR_EACH (step, pipeline) nearest_offer(&nearest, step->flag);
  for (int i = 0; i < COUNT_OF(ALIASES); i++) {
    Strings flags = words_of(arena, ALIASES[i].flags);
    FOR_EACH (known, flags) nearest_offer(&nearest, *known);
  }
  return nearest.match;
}

// Options

static bool check_vendor(const char *name, const char *value, Error *error) {
  if (!strcmp(name, "target") && !strncmp(value, "hip:", strlen("hip:")))
    return fail(error, "'%s' is an AMD GPU, and tt-opt compiles for NVIDIA GPUs only", value);
  return strcmp(name, "threads-per-warp") != 0 || !strcmp(value, "32") ||
         fail(error, "threads-per-warp is 32 on every NVIDIA GPU, not %s", value);
}

// Triton repeats the shared options on passes that we let take them from the module.
static bool translate_option(const char *flag, const Pass *pass, PassEntry option, Text *out,
                             Error *error) {
  const char *name = option.flag, *value = option.options ? option.options : "true";
  if (!check_vendor(name, value, error)) return false;
  if (has_word(IDLE_OPTIONS, name) || !strcmp(name, "threads-per-warp")) return true;
  bool is_capability = !strcmp(name, "compute-capability");
  for (int slot = 0; slot < SHARED_OPTION_COUNT; slot++) {
    if (strcmp(shared_options[slot].name, is_capability ? "target" : name) != 0) continue;
    if (pass && pass_option_at(pass, slot) && *value)
      text_format(out, "%s=%s%s ", shared_options[slot].name, is_capability ? "cuda:" : "", value);
    return true;
  }
  return fail(error, "--%s has no option '%s'", flag, name);
}

static bool translate_options(Arena *arena, PassEntry *entry, const Pass *pass, Error *error) {
  Text options = {.arena = arena};
  Strings words = words_of(arena, entry->options ? entry->options : "");
  FOR_EACH (word, words)
    if (!translate_option(entry->flag, pass, pass_entry_parse(arena, *word), &options, error))
      return false;
  entry->options = options.at;
  return true;
}

// A reproducer spells out every option of the MLIR that Triton was built with.
static void modernize_canonicalizer(Arena *arena, PassEntry *entry) {
  Text options = {.arena = arena};
  Strings words = words_of(arena, entry->options ? entry->options : "");
  FOR_EACH (word, words) {
    if (!strcmp(*word, "region-simplify=true")) *word = "region-simplify=normal";
    if (!strcmp(*word, "region-simplify=false")) *word = "region-simplify=disabled";
    if (has_word(CANONICALIZER_OPTIONS, pass_entry_parse(arena, *word).flag))
      text_format(&options, "%s ", *word);
  }
  entry->options = options.at;
}

// Passes

static void note_once(Aliases *aliases, const char *flag, const char *note) {
  FOR_EACH (noted, aliases->noted)
    if (!strcmp(*noted, flag)) return;
  PUSH(aliases->arena, aliases->noted, flag);
  PUSH(aliases->arena, aliases->notes,
       arena_format(aliases->arena, "--%s does nothing here: %s", flag, note));
}

// Leaves a null flag if nothing is to run.
static bool translate_entry(Aliases *aliases, const Alias *alias, PassEntry *entry, Error *error) {
  if (alias->note) note_once(aliases, entry->flag, alias->note);
  else if (!translate_options(aliases->arena, entry, pass_find(alias->pass), error)) return false;
  entry->flag = alias->pass;
  entry->anchor = NULL;
  return true;
}

// Gives the pipeline itself if it names none of Triton's passes, unless it is a reproducer's. Null
// on failure.
static const char *translate_pipeline(Aliases *aliases, const char *pipeline, bool is_reproducer,
                                      Error *error) {
  Arena *arena = aliases->arena;
  PassList list = {0};
  if (!pass_list_parse(arena, pipeline, &list, error)) return is_reproducer ? NULL : pipeline;
  Text elements = {.arena = arena};
  bool is_changed = is_reproducer;
  FOR_EACH (entry, list) {
    const Alias *alias = find_alias(entry->flag);
    is_changed |= alias != NULL;
    if (is_reproducer && !strcmp(entry->flag, "canonicalize"))
      modernize_canonicalizer(arena, entry);
    // Triton 3.1 wraps the module's own passes in any(...).
    if (is_reproducer && entry->anchor && !strcmp(entry->anchor, "any")) entry->anchor = NULL;
    if (alias && !translate_entry(aliases, alias, entry, error)) return NULL;
    if (!entry->flag) continue;
    if (is_reproducer && !pass_entry_check(entry, error)) return NULL;
    text_format(&elements, "%s%s", elements.length ? "," : "",
                pass_entry_element(arena, entry, ""));
  }
  return is_changed ? arena_format(arena, "builtin.module(%s)", text_string(&elements)) : pipeline;
}

static const char *pass_name(const char *flag) {
  const Alias *alias = find_alias(flag);
  return alias && alias->pass ? alias->pass : flag;
}

// Gives the word that replaces this one: empty for none, null on failure.
static const char *translate_word(Aliases *aliases, const char *previous, const char *word,
                                  Error *error) {
  Arena *arena = aliases->arena;
  if (*previous == '-' && has_word(PIPELINE_FLAGS, previous + strspn(previous, "-")))
    return translate_pipeline(aliases, word, false, error);
  if (*word != '-') return word;
  PassEntry entry = pass_entry_parse(arena, word + strspn(word, "-"));
  const Alias *alias = find_alias(entry.flag);
  if (has_word(PIPELINE_FLAGS, entry.flag) && entry.options) {
    entry.options = translate_pipeline(aliases, entry.options, false, error);
    if (!entry.options) return NULL;
  } else if (has_word(NAMING_FLAGS, entry.flag) && entry.options) {
    entry.options = pass_name(entry.options);
  } else if (!alias) {
    return word;
  } else if (!translate_entry(aliases, alias, &entry, error)) {
    return NULL;
  }
  if (!entry.flag) return "";
  return arena_format(arena, "--%s%s%s", entry.flag, entry.options ? "=" : "",
                      entry.options ? entry.options : "");
}

bool translate_arguments(Aliases *aliases, int *argc, char ***argv, Error *error) {
  char **words = NEW(aliases->arena, char *, *argc + 1);
  int count = 0;
  for (int i = 0; i < *argc; i++) {
    const char *given = (*argv)[i];
    const char *word = i ? translate_word(aliases, (*argv)[i - 1], given, error) : given;
    if (!word) return false;
    if (*word || !*given) words[count++] = (char *)word;
  }
  *argc = count;
  *argv = words;
  return true;
}

static bool is_like_mlir_flag(const char *flag) {
  return !strncmp(flag, "mlir-", strlen("mlir-")) || strstr(flag, "pass") ||
         strstr(flag, "print-ir");
}

bool check_pass_spelling(Arena *arena, int argc, char **argv, Error *error) {
  for (int i = 1; i < argc; i++) {
    PassList named = {0};
    PassEntry entry = pass_entry_parse(arena, argv[i] + strspn(argv[i], "-"));
    if (*argv[i] != '-') continue;
    if (has_word(PIPELINE_FLAGS, entry.flag) && entry.options)
      pass_list_parse(arena, entry.options, &named, error);
    else if (!flag_is_taken(entry.flag) && !is_like_mlir_flag(entry.flag))
      PUSH(arena, named, entry);
    FOR_EACH (pass, named)
      if (!pass_is_registered(pass->flag) && nearest_pass(arena, pass->flag))
        return pass_entry_check(pass, error);
  }
  return true;
}

bool translate_reproducers(Aliases *aliases, FileData *text, Error *error) {
  static const char KEY[] = "pipeline: \"";
  Text out = {.arena = aliases->arena};
  const char *copied = text->at;
  for (const char *at = copied; (at = strstr(at, "mlir_reproducer:")) && (at = strstr(at, KEY));) {
    at += strlen(KEY);
    size_t length = strcspn(at, "\"");
    const char *pipeline =
        translate_pipeline(aliases, arena_string(aliases->arena, at, length), true, error);
    if (!pipeline) return false;
    text_format(&out, "%.*s%s", (int)(at - copied), copied, pipeline);
    copied = at + length;
  }
  if (copied == text->at)
    return fail(error, "the input holds no reproducer: no module is followed by {-# ... "
                       "mlir_reproducer ... #-}. Triton writes one to the file that "
                       "TRITON_REPRODUCER_PATH names");
  text_append(&out, copied, text->at + text->size - copied);
  *text = (FileData){out.at, out.length};
  return true;
}
