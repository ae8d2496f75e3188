// One new op renumbers every value after it, so lines are matched with their values' names masked
// and their aliases spelt out. Matched lines then pair the names that they define, and a line whose
// operands do not pair up counts as changed.
#include "debug/diff.h"

#include "utils/bits.h"
#include "utils/map.h"
#include "utils/text.h"

#include <ctype.h>
#include <string.h>

enum { CONTEXT_ROWS = 3, MAX_TABLE_CELLS = 1 << 25 };

// Locations

static const char *skip_string(const char *at) {
  for (at++; *at && *at != '"' && *at != '\n'; at++)
    if (*at == '\\' && at[1]) at++;
  return at + (*at == '"');
}

static const char *skip_parentheses(const char *at) {
  for (int depth = 0; *at && *at != '\n';) {
    depth += (*at == '(') - (*at == ')');
    at = *at == '"' ? skip_string(at) : at + 1;
    if (depth == 0) break;
  }
  return at;
}

const char *without_locations(Arena *arena, const char *module) {
  Text text = {.arena = arena};
  for (const char *at = module; *at;) {
    const char *end = *at == '"' ? skip_string(at) : at + 1 + strcspn(at + 1, " \"#");
    if ((at == module || at[-1] == '\n') && starts_with(at, "#loc")) {
      end = at + strcspn(at, "\n");
      end += *end == '\n';
    } else if (starts_with(at, " loc(")) {
      end = skip_parentheses(at + strlen(" loc"));
    } else {
      text_append(&text, at, (size_t)(end - at));
    }
    at = end;
  }
  return text_string(&text);
}

// Aliases in a broken log may form a cycle, so `budget` bounds those that are looked up.
static void spell_location(Text *text, const char *module, const char *at, int *budget) {
  for (const char *end = skip_parentheses(at); at < end;) {
    bool is_alias = starts_with(at, "#loc");
    size_t length = is_alias ? strcspn(at, " ,)]\n") : 1;
    const char *start =
        is_alias ? arena_format(text->arena, "\n%.*s = loc", (int)length, at) : NULL;
    const char *definition = start && --*budget > 0 ? strstr(module, start) : NULL;
    if (definition) spell_location(text, module, definition + strlen(start), budget);
    else text_append(text, at, length);
    at += length;
  }
}

Strings locations_of(Arena *arena, const char *module, const char *word) {
  enum { MAX_ALIASES = 256 };
  Strings locations = {0};
  module = arena_format(arena, "\n%s", module);
  for (const char *at = module; (at = strstr(at, word)); at += strcspn(at, "\n")) {
    const char *location = strstr(arena_string(arena, at, strcspn(at, "\n")), " loc(");
    Text text = {.arena = arena};
    if (location) spell_location(&text, module, location + strlen(" loc"), &(int){MAX_ALIASES});
    if (location) PUSH(arena, locations, text_string(&text));
  }
  return locations;
}

// Lines

typedef struct {
  uint64_t hash; // Never zero.
  bool is_defined;
} Name;

typedef struct {
  const char *text;
  uint64_t key;
  VEC(Name) names; // Of values and blocks.
} Line;
typedef VEC(Line) Lines;

static const void *as_key(uint64_t hash) {
  return (const void *)(uintptr_t)hash; // NOLINT(performance-no-int-to-ptr)
}

static const char *read_name(const char *at, uint64_t *hash) {
  *hash = (unsigned char)*at++;
  while (isalnum((unsigned char)*at) || (*at && strchr("_$.-", *at)))
    *hash = hash_combine(*hash, (unsigned char)*at++) | 1;
  return at;
}

// `aliases` leads from the name of each one so far to the key of its line.
static void read_line(Arena *arena, Map *aliases, Line *line) {
  const char *results_end = strstr(line->text, " = ");
  const char *start = line->text + strspn(line->text, " ");
  uint64_t defined_alias = 0;
  for (const char *at = start; *at;) {
    uint64_t hash = (unsigned char)*at;
    const char *end = strchr("%^#", *at) ? read_name(at, &hash) : at + 1;
    const uint64_t *alias = *at == '#' ? map_get(aliases, as_key(hash)) : NULL;
    if (*at == '%' || *at == '^') {
      bool is_result = *start == '%' && results_end && at < results_end;
      PUSH(arena, line->names, (Name){hash, is_result || *end == ':' || starts_with(end, " = ")});
    } else if (at == line->text && *at == '#') {
      defined_alias = hash;
    } else {
      line->key = hash_combine(line->key, alias ? *alias : hash);
    }
    at = end;
  }
  if (defined_alias)
    map_put(aliases, as_key(defined_alias), arena_copy(arena, &line->key, 1, sizeof line->key));
}

static Lines read_lines(Arena *arena, const char *text) {
  Lines lines = {0};
  Map aliases = {.arena = arena};
  while (*text) {
    size_t length = strcspn(text, "\n");
    Line line = {arena_string(arena, text, length)};
    read_line(arena, &aliases, &line);
    PUSH(arena, lines, line);
    text += length + (text[length] == '\n');
  }
  return lines;
}

// Matching

// For each line of `a`, its partner in a longest common subsequence, or -1.
static int *match_lines(Arena *arena, Lines a, Lines b) {
  int *partners = NEW(arena, int, a.count + 1);
  for (int i = 0; i < a.count; i++) partners[i] = -1;
  int first = 0;
  for (; first < MIN(a.count, b.count) && a.at[first].key == b.at[first].key; first++)
    partners[first] = first;
  for (; first < MIN(a.count, b.count) && LAST(a).key == LAST(b).key;)
    partners[--a.count] = --b.count;
  size_t rows = (size_t)(a.count - first);
  size_t width = (size_t)(b.count - first) + 1;
  if (rows * width > MAX_TABLE_CELLS) return partners;
  Arena scratch = {0};
  uint16_t *lengths = NEW(&scratch, uint16_t, (rows + 1) * width); // Of the lines from i and j on.
  for (size_t i = rows; i-- > 0;)
    for (size_t j = width - 1; j-- > 0;)
      lengths[i * width + j] = a.at[first + i].key == b.at[first + j].key
                                   ? lengths[(i + 1) * width + j + 1] + 1
                                   : MAX(lengths[(i + 1) * width + j], lengths[i * width + j + 1]);
  for (size_t i = 0, j = 0; i < rows && j < width - 1;) {
    if (a.at[first + i].key == b.at[first + j].key) partners[first + i++] = first + (int)j++;
    else if (lengths[(i + 1) * width + j] >= lengths[i * width + j + 1]) i++;
    else j++;
  }
  arena_free(&scratch);
  return partners;
}

// Each side's names, to the Name of the latest definition that matched. Both lead to the same one.
typedef struct {
  Map before, after;
} Pairs;

static void forget_definitions(Map *names, const Line *line) {
  FOR_EACH (name, line->names)
    if (name->is_defined) map_put(names, as_key(name->hash), NULL);
}

static bool names_pair_up(Pairs *pairs, const Line *before, const Line *after) {
  bool agree = before->names.count == after->names.count;
  for (int i = 0; i < MIN(before->names.count, after->names.count); i++) {
    const Name *old = &before->names.at[i];
    const void *now = as_key(after->names.at[i].hash);
    if (old->is_defined) {
      map_put(&pairs->before, as_key(old->hash), old);
      map_put(&pairs->after, now, old);
    }
    agree &= map_get(&pairs->before, as_key(old->hash)) == map_get(&pairs->after, now);
  }
  return agree;
}

// Lines that match nothing are set side by side, in the order that they come.
static Hunk all_rows(Arena *arena, Lines a, Lines b) {
  const int *partners = match_lines(arena, a, b);
  Pairs pairs = {{.arena = arena}, {.arena = arena}};
  Hunk rows = {0};
  int next = 0; // The next line of `a` that has a partner.
  for (int i = 0, j = 0; i < a.count || j < b.count;) {
    for (next = MAX(next, i); next < a.count && partners[next] < 0;) next++;
    int partner = next < a.count ? partners[next] : b.count;
    bool is_match = i == next && j == partner;
    const Line *before = is_match || i < next ? &a.at[i++] : NULL;
    const Line *after = is_match || j < partner ? &b.at[j++] : NULL;
    if (!is_match && before) forget_definitions(&pairs.before, before);
    if (!is_match && after) forget_definitions(&pairs.after, after);
    bool is_changed = !is_match || !names_pair_up(&pairs, before, after);
    if (is_match && !strcmp(before->text, after->text)) is_changed = false;
    PUSH(arena, rows,
         (DiffRow){before ? before->text : NULL, after ? after->text : NULL, i, j, is_changed});
  }
  return rows;
}

Diff diff_modules(Arena *arena, const char *before, const char *after) {
  Hunk rows = all_rows(arena, read_lines(arena, before), read_lines(arena, after));
  Diff diff = {0};
  int end = -1; // Of the last hunk.
  for (int i = 0; i < rows.count; i++) {
    if (!rows.at[i].is_changed) continue;
    int start = MAX(i - CONTEXT_ROWS, 0);
    if (start > end) PUSH(arena, diff, (Hunk){rows.at + start});
    end = MIN(i + CONTEXT_ROWS + 1, rows.count);
    LAST(diff).count = (int)(rows.at + end - LAST(diff).at);
  }
  return diff;
}

// Text

// A run of changed rows shows its old lines, and then its new ones.
static void append_rows(Text *text, const DiffRow *rows, int count) {
  for (int i = 0, end = 1; i < count; i = end++) {
    while (rows[i].is_changed && end < count && rows[end].is_changed) end++;
    for (int j = i; j < end; j++)
      if (rows[j].is_changed && rows[j].before) text_format(text, "-%s\n", rows[j].before);
    for (int j = i; j < end; j++)
      if (rows[j].after) text_format(text, "%c%s\n", rows[j].is_changed ? '+' : ' ', rows[j].after);
  }
}

const char *diff_text(Arena *arena, Diff diff, int max_rows) {
  Text text = {.arena = arena};
  int left_out = 0;
  FOR_EACH (hunk, diff) {
    int count = MIN(hunk->count, max_rows);
    if (count > 0)
      text_format(&text, "@@ -%d +%d @@\n", MAX(hunk->at->before_line, 1),
                  MAX(hunk->at->after_line, 1));
    append_rows(&text, hunk->at, count);
    max_rows -= count;
    left_out += hunk->count - count;
  }
  if (left_out) text_format(&text, "... and %d more lines\n", left_out);
  return text_string(&text);
}
