#include "debug/layout/aliases.h"

#include "dialects/reader/reader.h"
#include "utils/words.h"

#include <string.h>

static const char NAME_LETTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$-";

typedef struct {
  const char *name, *value; // "#mma", and the rest of its line.
} Alias;

typedef struct {
  Text *text;
  const char *path;
  VEC(Alias) aliases;
  Strings written;
} Finder;

// Of the name at a '#'; 0 for one that is a dialect's, such as #ttg.blocked.
static size_t name_length(const char *hash) {
  size_t length = 1 + strspn(hash + 1, NAME_LETTERS);
  return length > 1 && hash[length] != '.' && hash[length] != '<' ? length : 0;
}

static void read_aliases(Finder *finder, const char *file) {
  Arena *arena = finder->text->arena;
  for (const char *at = file; (at = strchr(at, '#')); at++) {
    size_t length = name_length(at);
    if (!length || !starts_with(at + length, " = #")) continue;
    const char *value = at + length + strlen(" = ");
    PUSH(
        arena, finder->aliases,
        (Alias){arena_string(arena, at, length), arena_string(arena, value, strcspn(value, "\n"))});
  }
}

static bool fail_unknown(const Finder *finder, const char *name, Error *error) {
  if (!finder->path)
    return fail(error, "%s is an alias; give the IR that defines it with --aliases", name);
  Text known = {.arena = finder->text->arena};
  Strings listed = {0};
  FOR_EACH (alias, finder->aliases) {
    if (strings_contain(listed, alias->name)) continue;
    text_format(&known, "%s %s", listed.count ? "," : "it has", alias->name);
    PUSH(known.arena, listed, alias->name);
  }
  return fail(error, "%s does not define %s; %s", finder->path, name,
              listed.count ? known.at : "it names no layout, so it may be TTIR and not TTGIR");
}

// A definition sees only the `count` before it.
static bool append_used(Finder *finder, const char *uses, int count, Error *error) {
  for (const char *at = uses; (at = strchr(at, '#')); at++) {
    const char *name = arena_string(finder->text->arena, at, name_length(at));
    if (!*name || strings_contain(finder->written, name)) continue;
    int index = count - 1;
    while (index >= 0 && strcmp(finder->aliases.at[index].name, name) != 0) index--;
    if (index < 0) return fail_unknown(finder, name, error);
    PUSH(finder->text->arena, finder->written, name);
    if (!append_used(finder, finder->aliases.at[index].value, index, error)) return false;
    text_format(finder->text, "%s = %s\n", name, finder->aliases.at[index].value);
  }
  return true;
}

bool append_needed_aliases(Text *text, const char *path, const char *uses, Error *error) {
  Finder finder = {text, path};
  FileData file;
  if (path && !read_file(text->arena, path, &file, error)) return false;
  if (path) read_aliases(&finder, decode_text(text->arena, file.at, file.size).at);
  return append_used(&finder, uses, finder.aliases.count, error);
}
