// A reduction's result, as a test for lit.
#include "debug/reduce/reduction.h"
#include "debug/report.h"
#include "debug/trial.h"

// lit reads "%" as a substitution.
static const char *for_lit(Arena *arena, const char *text) {
  Text escaped = {.arena = arena};
  for (; *text; text++)
    text_format(&escaped, *text == '%' ? "%%%%" : "%c", *text == '\n' ? ' ' : *text);
  return text_string(&escaped);
}

// `not` covers one program, and lit's own shell knows little of what the test's shell did.
static const char *negated_test(Arena *arena, const char *test, const char *module) {
  const char *command = test_command(arena, for_lit(arena, test), module);
  if (!strpbrk(command, "|&;<>(){}[]$`\\*?~#!=")) return arena_format(arena, "not %s", command);
  return arena_format(arena, "not sh -c %s", shell_quote(arena, command));
}

static const char *run_lines(Arena *arena, const Reduction *r, const char *settings) {
  if (!r->options.test) {
    const char *command =
        reproducer_command(arena, &r->options, "%s", settings, r->passes, r->failure);
    if (!r->options.triton) return command;
    return arena_format(arena, "%s | FileCheck %%s\n// CHECK: no bad pass", command);
  }
  if (r->passes.count == 0) return negated_test(arena, r->options.test, "%s");
  return arena_format(arena, "tt-opt %%s %s %s -o %%t\n// RUN: %s", settings,
                      pass_list_flags(arena, r->passes),
                      negated_test(arena, r->options.test, "%t"));
}

const char *reduction_test(Arena *arena, const Reduction *r, const char *settings) {
  Text text = {.arena = arena};
  text_format(&text, "// RUN: %s\n", run_lines(arena, r, settings));
  if (r->failure)
    text_format(&text, "// Fails while --%s has this fault: %s.\n", r->culprit,
                verdict_text(arena, r->failure));
  text_format(&text, "\n%s", without_locations(arena, module_text(arena, r->module)));
  return text.at;
}
