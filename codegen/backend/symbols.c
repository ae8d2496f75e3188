// PTX names have only ASCII letters, digits, `_` and `$`. Any other byte becomes `$` and its code,
// so `@"norm.fwd"` is launched as `norm$2Efwd`, which is the name that the metadata gives.
#include "codegen/backend/symbols.h"

#include "codegen/lower/shared_memory.h"
#include "ir/attrs.h"
#include "utils/map.h"
#include "utils/text.h"

#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

// Words of ptxas's own, and the symbols that lowering adds.
static bool is_reserved(const char *name) {
  static const char *const words[] = {"_",
                                      "$",
                                      "WARP_SZ",
                                      "A7",
                                      "function_name",
                                      "inlined_at",
                                      "vprintf",
                                      "__assertfail",
                                      SHARED_MEMORY_SYMBOL};
  for (int i = 0; i < COUNT_OF(words); i++)
    if (!strcmp(name, words[i])) return true;
  return starts_with(name, "__tt_");
}

static bool is_allowed(char c, bool is_first) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         (c >= '0' && c <= '9' && !is_first);
}

static Text escaped(Arena *arena, Attr name, bool escapes_first) {
  MlirStringRef given = mlirStringAttrGetValue(name);
  Text text = {.arena = arena};
  for (size_t i = 0; i < given.length; i++)
    if (is_allowed(given.data[i], !i) && (i || !escapes_first))
      text_append(&text, given.data + i, 1);
    else text_format(&text, "$%02X", (unsigned char)given.data[i]);
  if (!given.length) text_format(&text, "$00");
  return text;
}

// Returns the old name, if the function was renamed. `taken` holds every symbol's name.
static Attr rename_function(Arena *arena, Op function, Map *taken) {
  Attr old = op_attr(function, "sym_name");
  Text name = escaped(arena, old, is_reserved(attr_text(old)));
  Context context = op_context(function);
  if (same(attr_string(context, name.at), old)) return NO_ATTR;
  while (!set_add(taken, attr_string(context, name.at).ptr)) text_format(&name, "$");
  op_set_attr(function, "sym_name", attr_string(context, name.at));
  return old;
}

// LLVM's intrinsics never reach PTX.
static bool check_declared(Arena *arena, Op call, Op function) {
  Attr name = op_attr(function, "sym_name");
  return starts_with(attr_text(name), "llvm.") ||
         !strcmp(escaped(arena, name, false).at, attr_text(name)) ||
         loc_error(op_loc(call), "cannot call the external function '%s': PTX has no such names",
                   attr_text(name));
}

bool make_function_names_valid(Arena *arena, Op module) {
  Map taken = {.arena = arena}, affected = {.arena = arena}; // By the old name.
  FOR_OPS (op, op_body(module, 0))
    if (exists(op_attr(op, "sym_name"))) set_add(&taken, op_attr(op, "sym_name").ptr);
  FOR_OPS (op, op_body(module, 0)) {
    if (!exists(op_attr(op, "function_type"))) continue;
    Attr old =
        exists(op_body(op, 0)) ? rename_function(arena, op, &taken) : op_attr(op, "sym_name");
    if (exists(old))
      map_put(&affected, mlirFlatSymbolRefAttrGet(op_context(op), mlirStringAttrGetValue(old)).ptr,
              op.ptr);
  }
  if (!affected.count) return true;

  static const char *const references[] = {"callee", "global_name"};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    for (int i = 0; i < COUNT_OF(references); i++) {
      Attr symbol = op_attr(*op, references[i]);
      Op function = {exists(symbol) ? map_get(&affected, symbol.ptr) : NULL};
      if (!exists(function)) continue;
      if (!exists(op_body(function, 0)) && !check_declared(arena, *op, function)) return false;
      op_set_attr(*op, references[i],
                  attr_symbol(op_context(module), attr_text(op_attr(function, "sym_name"))));
    }
  return true;
}
