// Each pass of a plugin is wrapped in one of our own descriptors, so that nothing else has to tell
// the two apart.
#include "compiler/pass_plugins.h"

#include "compiler/bridge.h"
#include "include/tt-opt/plugin.h"
#include "passes/registry.h"
#include "utils/platform.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)TT_MAX_PASS_OPTIONS <= (int)MAX_PASS_OPTIONS, "a plugin's options must fit");

// Both begin with what their users are given a pointer to.
typedef struct {
  Pass pass;
  const TtPass *plugin;
} WrappedPass;

typedef struct {
  TtPassRun plugin;
  const PassRun *run;
} WrappedRun;

static const char *option(const TtPassRun *run, const char *name) {
  return pass_option_string(((const WrappedRun *)run)->run, name);
}

static bool allows_rewrite(const TtPassRun *run, MlirOperation op) {
  return pass_allows_rewrite(((const WrappedRun *)run)->run, op);
}

static bool run_plugin_pass(PassRun *run) {
  WrappedRun wrapped = {{run->module, option, allows_rewrite}, run};
  return ((const WrappedPass *)run->pass)->plugin->run(&wrapped.plugin);
}

static bool is_name(const char *text) {
  const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  return text && *text && *text != '-' && !text[strspn(text, allowed)];
}

static bool check_pass(const TtPass *pass, Error *error) {
  if (!is_name(pass->flag) || !pass->run)
    return fail(error, "a pass needs a function, and a flag of letters, digits, '-' and '_'");
  if (flag_is_taken(pass->flag)) return fail(error, "--%s exists already", pass->flag);
  for (int i = 0; i < TT_MAX_PASS_OPTIONS && pass->options[i].name; i++) {
    bool is_repeated = false;
    for (int j = 0; j < i; j++)
      is_repeated |= !strcmp(pass->options[i].name, pass->options[j].name);
    if (is_repeated || !is_name(pass->options[i].name))
      return fail(error, "--%s cannot have the option '%s'", pass->flag, pass->options[i].name);
  }
  return true;
}

static const char *or_empty(const char *text) { return text ? text : ""; }

static bool add_pass(const TtPass *pass, Error *error) {
  if (!check_pass(pass, error)) return false;
  WrappedPass *wrapped = malloc(sizeof *wrapped); // MLIR's registry keeps it.
  if (!wrapped) return fail(error, "out of memory");
  *wrapped = (WrappedPass){
      {.flag = pass->flag, .summary = or_empty(pass->summary), .run = run_plugin_pass}, pass};
  for (int i = 0; i < TT_MAX_PASS_OPTIONS && pass->options[i].name; i++) {
    const TtPassOption *given = &pass->options[i];
    wrapped->pass.options[i] = (PassOption){given->name, OPTION_STRING,
                                            or_empty(given->default_value), or_empty(given->help)};
  }
  register_pass(&wrapped->pass);
  return true;
}

static bool load_plugin(const char *path, Error *error) {
  Library *library = library_open(path, error);
  if (!library) return false;
  const TtPlugin *(*entry)(void) =
      (const TtPlugin *(*)(void))library_function(library, "tt_plugin");
  if (!entry)
    return fail(error, "it does not use TT_PLUGIN of tt-opt/plugin.h; plugins in C++ belong in "
                       "mlir-opt, beside tt-plugin.so");
  const TtPlugin *plugin = entry();
  if (plugin->version < 1 || plugin->version > TT_PLUGIN_VERSION)
    return fail(error, "it is for version %d of the interface, and this is version %d",
                plugin->version, TT_PLUGIN_VERSION);
  for (int i = 0; i < plugin->pass_count; i++)
    if (!add_pass(&plugin->passes[i], error)) return false;
  return true;
}

static bool load_once(Arena *arena, const char *given, Error *error) {
  // These last as long as MLIR's registry, and are under its lock.
  static Arena kept;
  static Strings loaded;
  // A bare name would be looked for among the system's libraries.
  const char *path = path_resolve(arena, given);
  if (!path) return fail(error, "there is no such file");
  if (strings_contain(loaded, path)) return true;
  if (!load_plugin(path, error)) return false;
  PUSH(&kept, loaded, arena_format(&kept, "%s", path));
  return true;
}

bool load_pass_plugins(Strings paths, Error *error) {
  Arena arena = {0};
  bool succeeded = true;
  for (int i = 0; i < paths.count && succeeded; i++) {
    lock_pass_registry(REGISTRY_WRITE);
    succeeded = load_once(&arena, paths.at[i], error);
    unlock_pass_registry(REGISTRY_WRITE);
    if (!succeeded) error_set(error, "cannot load the plugin %s: %s", paths.at[i], error->message);
  }
  arena_free(&arena);
  return succeeded;
}
