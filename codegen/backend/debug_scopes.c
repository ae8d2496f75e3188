// Each op keeps its innermost source line, without the chain of calls that were inlined to reach
// it. MLIR has a pass for this, but it crashes on a call site with an unknown location.
#include "codegen/backend/debug_scopes.h"

#include "ir/attrs.h"
#include "utils/map.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/Dialect/LLVM.h>

// DWARF's and LLVM's numbers.
enum { LANGUAGE_C = 2, CALLING_CONVENTION_NORMAL = 1, SUBPROGRAM_DEFINITION = 8 };

static SourceLine source_line_or(Loc loc, SourceLine otherwise) {
  loc_source_line(loc, &otherwise);
  return otherwise;
}

// ptxas ends a path at any quote, even an escaped one, so a quote is written as in a URL.
static Attr debug_file(Context context, SourceLine line) {
  Arena arena = {0};
  Text path = {.arena = &arena};
  for (const char *c = line.file; *c; c++)
    text_append(&path, *c == '"' ? "%22" : c, *c == '"' ? 3 : 1);
  Attr name = attr_string(context, text_string(&path));
  arena_free(&arena);
  return mlirLLVMDIFileAttrGet(context, name, attr_string(context, ""));
}

static Attr new_identity(Context context) { return mlirDisctinctAttrCreate(attr_unit(context)); }

static Loc in_scope(Context context, SourceLine line, Attr scope) {
  Loc position = mlirLocationFileLineColGet(context, string_ref(line.file), line.line, line.column);
  return mlirLocationFusedGet(context, 1, &position, scope);
}

static void add_function_scope(Arena *arena, Op function, SourceLine start, Attr unit) {
  Context context = op_context(function);
  Attr file = debug_file(context, start);
  Attr name = op_attr(function, "sym_name");
  Attr signature = mlirLLVMDISubroutineTypeAttrGet(context, CALLING_CONVENTION_NORMAL, 0, NULL);
  Attr subprogram = mlirLLVMDISubprogramAttrGet(
      context, NO_ATTR, false, new_identity(context), unit, file, name, name, file, start.line,
      start.line, SUBPROGRAM_DEFINITION, signature, 0, NULL, 0, NULL);
  mlirOperationSetLocation(function, in_scope(context, start, subprogram));

  Map scoped = {.arena = arena};
  Ops ops = ops_under(arena, function);
  FOR_EACH (op, ops) {
    Loc loc = {map_get(&scoped, op_loc(*op).ptr)};
    if (!exists(loc)) {
      SourceLine line = source_line_or(op_loc(*op), start);
      loc = in_scope(
          context, line,
          mlirLLVMDILexicalBlockFileAttrGet(context, subprogram, debug_file(context, line), 0));
      map_put(&scoped, op_loc(*op).ptr, loc.ptr);
    }
    mlirOperationSetLocation(*op, loc);
  }
}

static Attr compile_unit(Context context, SourceLine start, bool full_debug_info) {
  return mlirLLVMDICompileUnitAttrGet(
      context, new_identity(context), LANGUAGE_C, debug_file(context, start),
      attr_string(context, "tt-compile"), /*isOptimized=*/!full_debug_info,
      full_debug_info ? MlirLLVMDIEmissionKindFull : MlirLLVMDIEmissionKindDebugDirectivesOnly,
      MlirLLVMDINameTableKindNone, NO_ATTR);
}

void add_debug_scopes(Arena *arena, Op module, bool full_debug_info) {
  Attr unit = NO_ATTR;
  FOR_OPS (function, op_body(module, 0)) {
    if (!exists(op_attr(function, "function_type")) || !exists(op_body(function, 0))) continue;
    SourceLine start = source_line_or(op_loc(function), (SourceLine){"unknown"});
    if (!exists(unit)) unit = compile_unit(op_context(module), start, full_debug_info);
    add_function_scope(arena, function, start, unit);
  }
}
