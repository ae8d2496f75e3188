#include "debug/snapshot_text.h"

const char *module_text(Arena *arena, Op module) {
  Text text = {.arena = arena};
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, true, /*prettyForm=*/false);
  mlirOpPrintingFlagsAssumeVerified(flags);
  mlirOperationPrintWithFlags(module, flags, append_to_text, &text);
  mlirOpPrintingFlagsDestroy(flags);
  return text.at;
}

// The options that only choose passes have been used, and counts may not contradict a module.
Compilation *snapshot_open(const char *text, const CompileOptions *options) {
  CompileOptions rest = *options;
  rest.filter = (PassFilter){0};
  rest.before_llvm = rest.after_llvm = (Strings){0};
  rest.settings.num_warps = rest.settings.num_ctas = 0;
  rest.verify_each = rest.timing = false;
  Compilation *compilation = compilation_open_text("<module>", text, &rest);
  if (compilation) compilation_suggest(compilation, &options->settings);
  return compilation;
}
