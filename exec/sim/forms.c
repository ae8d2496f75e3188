// Matches a mnemonic against the syntax of every form. Each word takes the first free group that
// offers it; in the end, every group that is not optional must be taken.
#include "exec/sim/forms.h"

enum { MAX_WORDS = 16 };

static const Form *const TABLES[] = {
    ptx_integer_forms,       ptx_bit_forms,           ptx_float_forms,           ptx_compare_forms,
    ptx_convert_forms,       ptx_move_forms,          ptx_memory_forms,          ptx_atomic_forms,
    ptx_async_forms,         ptx_control_forms,       ptx_collective_forms,      ptx_barrier_forms,
    ptx_matrix_forms,        ptx_video_forms,         ptx_warpgroup_forms,       ptx_mbarrier_forms,
    ptx_bulk_forms,          ptx_tensor_map_forms,    ptx_cluster_forms,         ptx_budget_forms,
    ptx_tensor_memory_forms, ptx_tensor_access_forms, ptx_tensor_multiply_forms,
};

typedef struct {
  Name at[MAX_WORDS];
  int count;
} Words;

// False if there are too many.
static bool split(const char *text, const char *separator, Words *words) {
  for (words->count = 0; words->count < MAX_WORDS; text++) {
    size_t length = strcspn(text, separator);
    words->at[words->count++] = (Name){text, (int)length};
    text += length;
    if (!*text) return true;
  }
  return false;
}

static bool is_optional(Name group) { return group.at[group.length - 1] == '?'; }

static bool offers(Name group, Name word) {
  for (const char *choice = group.at; choice < group.at + group.length;) {
    size_t length = strcspn(choice, "|? ");
    if (names_equal(word, (Name){choice, (int)length})) return true;
    choice += length + 1;
  }
  return false;
}

static bool has_opcode(const Form *form, Name opcode) {
  return form->syntax[0] == opcode.at[0] &&
         names_equal(opcode, (Name){form->syntax, (int)strcspn(form->syntax, " ")});
}

static bool matches(const Form *form, const Words *words) {
  Words groups;
  if (!has_opcode(form, words->at[0]) || !split(form->syntax, " ", &groups)) return false;
  bool taken[MAX_WORDS] = {true};
  int last_ordered = 0;
  for (int i = 1; i < words->count; i++) {
    int group = 1;
    while (group < groups.count && (taken[group] || !offers(groups.at[group], words->at[i])))
      group++;
    if (group == groups.count) return false;
    taken[group] = true;
    if (!ptx_word_is_ordered(words->at[i])) continue;
    if (group < last_ordered) return false;
    last_ordered = group;
  }
  for (int group = 1; group < groups.count; group++)
    if (!taken[group] && !is_optional(groups.at[group])) return false;
  return true;
}

Readings ptx_read_mnemonic(Arena *arena, const char *mnemonic) {
  Readings readings = {0};
  Words words;
  if (!split(mnemonic, ".", &words)) return readings;
  for (int table = 0; table < COUNT_OF(TABLES); table++) {
    for (const Form *form = TABLES[table]; form->syntax; form++) {
      if (!matches(form, &words)) continue;
      Reading reading = {mnemonic, form, {.vector = 1, .scale_block = 32, .since = form->since}};
      for (int i = 1; i < words.count; i++) ptx_add_modifier(&reading.modifiers, words.at[i]);
      PUSH(arena, readings, reading);
    }
  }
  return readings;
}
