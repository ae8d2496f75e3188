#include "utils/flags.h"

#include "utils/platform.h"
#include "utils/spelling.h"
#include "utils/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

void flags_add(CommandLine *line, const Flag *flags, int count) {
  for (int i = 0; i < count; i++) PUSH(line->arena, line->flags, flags[i]);
}

const char *flags_help(const CommandLine *line) {
  Text help = {.arena = line->arena};
  FOR_EACH (flag, line->flags) {
    const char *form =
        arena_format(line->arena, "%s %s", flag->name, flag->value_name ? flag->value_name : "");
    text_format(&help, "  %-24s %s\n", form, flag->help);
  }
  return text_string(&help);
}

static void append_flag(Text *text, const Flag *flag, const char *value) {
  text_format(text, " %s=%s", flag->name, shell_quote(text->arena, value));
}

const char *flags_given(const CommandLine *line) {
  Text text = {.arena = line->arena};
  FOR_EACH (flag, line->flags) {
    long long number = flag->count ? *flag->count : flag->large ? *flag->large : 0;
    if (number) text_format(&text, " %s=%lld", flag->name, number);
    if (flag->on && *flag->on) text_format(&text, " %s", flag->name);
    if (flag->string && *flag->string) append_flag(&text, flag, *flag->string);
    if (flag->strings)
      FOR_EACH (value, *flag->strings) append_flag(&text, flag, *value);
  }
  return text_string(&text);
}

static const Flag *find_flag(const CommandLine *line, const char *name, size_t length) {
  FOR_EACH (flag, line->flags)
    if (strlen(flag->name) == length && !strncmp(flag->name, name, length)) return flag;
  return NULL;
}

static bool store_number(const Flag *flag, const char *text, Error *error) {
  long long least = flag->count ? 1 : 0;
  long long most = flag->count ? INT_MAX : INT64_MAX;
  char *end = NULL;
  errno = 0;
  long long value = strtoll(text, &end, 10);
  if (end == text || *end || errno || value < least || value > most)
    return fail(error, "%s takes a whole number from %lld up, not '%s'", flag->name, least, text);
  if (flag->count) *flag->count = (int)value;
  else *flag->large = value;
  return true;
}

static bool refuse_unknown(const CommandLine *line, const char *name, Error *error) {
  Nearest nearest = {name};
  FOR_EACH (flag, line->flags) nearest_offer(&nearest, flag->name);
  if (!nearest.match) return fail(error, "unknown option '%s'", name);
  return fail(error, "unknown option '%s'; did you mean '%s'?", name, nearest.match);
}

bool flags_read_one(const CommandLine *line, int argc, char **argv, int *index, Error *error) {
  const char *word = argv[*index];
  size_t length = strcspn(word, "=");
  const Flag *flag = find_flag(line, word, length);
  if (!flag && line->other_flags) {
    PUSH(line->arena, *line->other_flags, word + strspn(word, "-"));
    return true;
  }
  if (!flag) return refuse_unknown(line, arena_string(line->arena, word, length), error);
  if (flag->on) {
    *flag->on = true;
    return !word[length] || fail(error, "%s takes no value", flag->name);
  }
  if (!word[length] && ++*index == argc) return fail(error, "%s needs a value", flag->name);
  const char *value = word[length] ? word + length + 1 : argv[*index];
  if (flag->string) *flag->string = value;
  else if (flag->strings) PUSH(line->arena, *flag->strings, value);
  else return store_number(flag, value, error);
  return true;
}

bool flags_extract(const CommandLine *line, int *argc, char **argv, Error *error) {
  int kept = 1;
  for (int i = 1; i < *argc; i++) {
    char *word = argv[i];
    if (word[0] == '-' && word[1] != '-') argv[i] = arena_format(line->arena, "-%s", word);
    if (!find_flag(line, argv[i], strcspn(argv[i], "="))) argv[kept++] = word;
    else if (!flags_read_one(line, *argc, argv, &i, error)) return false;
  }
  *argc = kept;
  return true;
}
