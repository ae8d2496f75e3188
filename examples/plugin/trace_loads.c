// A pass plugin that instruments loads: before each tt.load, the kernel prints the addresses that
// it is about to read, with the line that reads them.
//
//   cc -shared -fPIC -Iinclude -I/usr/lib/llvm-22/include examples/plugin/trace_loads.c -o trace.so
//   tt-run examples/matmul.ttir --device sim --load-pass-plugin trace.so --before-llvm trace-loads
#include <tt-opt/plugin.h>

#include <mlir-c/BuiltinAttributes.h>
#include <stdio.h>

static MlirStringRef text(const char *string) { return mlirStringRefCreateFromCString(string); }

static MlirNamedAttribute named(MlirContext context, const char *name, MlirAttribute value) {
  return mlirNamedAttributeGet(mlirIdentifierGet(context, text(name)), value);
}

// 0 if the location has none.
static int line_of(MlirLocation location) {
  if (mlirLocationIsAName(location)) return line_of(mlirLocationNameGetChildLoc(location));
  if (mlirLocationIsACallSite(location)) return line_of(mlirLocationCallSiteGetCallee(location));
  if (!mlirLocationIsAFileLineColRange(location)) return 0;
  return mlirLocationFileLineColRangeGetStartLine(location);
}

static void print_addresses(MlirOperation load, const char *label) {
  MlirContext context = mlirOperationGetContext(load);
  MlirLocation location = mlirOperationGetLocation(load);
  char prefix[256];
  snprintf(prefix, sizeof prefix, " %s at line %d: ", label, line_of(location));
  const int32_t is_signed = 0;
  const MlirNamedAttribute attributes[] = {
      named(context, "prefix", mlirStringAttrGet(context, text(prefix))),
      named(context, "hex", mlirBoolAttrGet(context, true)),
      named(context, "isSigned", mlirDenseI32ArrayGet(context, 1, &is_signed)),
  };
  MlirValue addresses = mlirOperationGetOperand(load, 0);
  MlirOperationState print = mlirOperationStateGet(text("tt.print"), location);
  mlirOperationStateAddOperands(&print, 1, &addresses);
  mlirOperationStateAddAttributes(&print, sizeof attributes / sizeof *attributes, attributes);
  mlirBlockInsertOwnedOperationBefore(mlirOperationGetBlock(load), load,
                                      mlirOperationCreate(&print));
}

// A loop's loads may have become asynchronous copies, which also take their addresses first.
static MlirWalkResult visit(MlirOperation op, void *data) {
  const TtPassRun *run = data;
  MlirStringRef name = mlirIdentifierStr(mlirOperationGetName(op));
  bool loads = mlirStringRefEqual(name, text("tt.load")) ||
               mlirStringRefEqual(name, text("ttg.async_copy_global_to_local"));
  if (loads && run->allows_rewrite(run, op)) print_addresses(op, run->option(run, "label"));
  return MlirWalkResultAdvance;
}

static bool trace_loads(const TtPassRun *run) {
  mlirOperationWalk(run->module, visit, (void *)run, MlirWalkPostOrder);
  return true;
}

static const TtPass passes[] = {{
    .flag = "trace-loads",
    .summary = "Print the addresses of every load",
    .run = trace_loads,
    .options = {{"label", "load", "The word that starts each line"}},
}};
TT_PLUGIN(passes)
