// Flat lists of passes, and the flags that leave some of a list out to find a fault by hand.
#pragma once

#include "compiler/pipeline.h"
#include "ir/ir.h"
#include "utils/flags.h"

typedef struct PassEntry {
  const char *flag;    // "canonicalize"
  const char *options; // "top-down=false"; may be null.
  const char *anchor;  // "tt.func" for a pass that runs on each function; null for the module.
  bool is_limited;     // Then it makes only its first `rewrite_limit` rewrites.
  int rewrite_limit;
  Stage stage; // In the standard pipeline, the stage that it leads to.
} PassEntry;

typedef VEC(PassEntry) PassList;

// From a word of a command line, without the dashes: "cse" or "canonicalize=top-down=false".
PassEntry pass_entry_parse(Arena *arena, const char *word);
// Appends the passes of a pipeline in MLIR's syntax: "builtin.module(cse,tt.func(canonicalize))".
bool pass_list_parse(Arena *arena, const char *pipeline, PassList *list, Error *error);
// Whether a registered pass has this flag and takes these options.
bool pass_entry_check(const PassEntry *entry, Error *error);

// As an element of a pipeline. `defaults` are options that the entry's own override.
const char *pass_entry_element(Arena *arena, const PassEntry *entry, const char *defaults);
// As tt-opt's flags, quoted for a shell.
const char *pass_list_flags(Arena *arena, PassList list);

// All zeros leaves everything in. The limits are as the user wrote them.
typedef struct PassFilter {
  Strings disabled;
  const char *pass_limit, *rewrite_limit;
} PassFilter;

enum { PASS_FILTER_FLAGS = 3 };
// --disable-pass, --opt-bisect-limit and --rewrite-limit, which will fill `filter`.
void pass_filter_flags(PassFilter *filter, Flag flags[PASS_FILTER_FLAGS]);
bool pass_filter_check(const PassFilter *filter, PassList list, Error *error);
// For a checked filter.
PassList pass_filter_apply(Arena *arena, const PassFilter *filter, PassList list);
// With a limit, a line for each optimization that gives its number and whether it runs.
const char *pass_filter_log(Arena *arena, const PassFilter *filter, PassList list);

enum { REWRITE_TEXT_BYTES = 256 };

// Plain data, so that it outlives the IR.
typedef struct Rewrite {
  int number; // From 1; 0 before the first.
  char pattern[REWRITE_TEXT_BYTES], op[REWRITE_TEXT_BYTES], file[4 * REWRITE_TEXT_BYTES];
  int line, column;
} Rewrite;

typedef struct RewriteCounter {
  PassEntry pass;
  Rewrite last;                                           // The last that was allowed.
  void (*on_rewrite)(const Rewrite *rewrite, void *data); // Hears of each first; may be null.
  void *data;
} RewriteCounter;

// Until the counter is removed with null, it hears of the context's rewrites and refuses those past
// its pass's limit. The context must not use threads.
void count_rewrites(Context context, RewriteCounter *counter);
