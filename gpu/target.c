#include "gpu/target.h"

#include "utils/text.h"

#include <string.h>

#define KB *1024

static const Target targets[] = {
    {"sm_60", 60, false, 48 KB, 50},    {"sm_61", 61, false, 48 KB, 50},
    {"sm_62", 62, false, 48 KB, 50},    {"sm_70", 70, false, 96 KB, 64},
    {"sm_72", 72, false, 96 KB, 64},    {"sm_75", 75, false, 64 KB, 65},
    {"sm_80", 80, false, 163 KB, 70},   {"sm_86", 86, false, 99 KB, 71},
    {"sm_87", 87, false, 163 KB, 74},   {"sm_89", 89, false, 99 KB, 78},
    {"sm_90", 90, false, 227 KB, 78},   {"sm_90a", 90, true, 227 KB, 80},
    {"sm_100", 100, false, 227 KB, 86}, {"sm_100a", 100, true, 227 KB, 86},
    {"sm_103", 103, false, 227 KB, 88}, {"sm_103a", 103, true, 227 KB, 88},
    {"sm_120", 120, false, 99 KB, 87},  {"sm_120a", 120, true, 99 KB, 87},
    {"sm_121", 121, false, 99 KB, 88},  {"sm_121a", 121, true, 99 KB, 88},
};

int target_count(void) { return COUNT_OF(targets); }
const Target *target_at(int index) { return &targets[index]; }

static const char *skip_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static const Target *find(const char *name) {
  const char *suffix = skip_prefix(name, "sm_");
  for (int i = 0; i < target_count(); i++)
    if (strcmp(skip_prefix(targets[i].name, "sm_"), suffix) == 0) return &targets[i];
  return NULL;
}

const Target *target_default(void) { return find("sm_80"); }

const Target *target_form(const Target *target, bool arch_specific) {
  for (int i = 0; i < target_count(); i++)
    if (targets[i].capability == target->capability && targets[i].arch_specific == arch_specific)
      return &targets[i];
  return target;
}

const Target *target_parse(const char *name, Error *error) {
  const char *own_name = skip_prefix(name, "cuda:");
  const Target *target = find(own_name);
  if (target) return own_name == name ? target : target_form(target, true);
  Arena arena = {0};
  Text known = {.arena = &arena};
  for (int i = 0; i < target_count(); i++) text_format(&known, " %s", targets[i].name);
  error_set(error, "unknown target '%s'; the targets are%s", name, known.at);
  arena_free(&arena);
  return NULL;
}
