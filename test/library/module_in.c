// module_in PLUGIN: compiles a module of the caller's own context through the shared library,
// twice, with a pass from a plugin. Then it gives a null one.
#include <mlir-c/IR.h>
#include <stdio.h>
#include <tt-opt/compile.h>

static const char KERNEL[] = "tt.func @copy(%from: !tt.ptr<f32>, %to: !tt.ptr<f32>) {\n"
                             "  %x = tt.load %from : !tt.ptr<f32>\n"
                             "  tt.store %to, %x : !tt.ptr<f32>\n"
                             "  tt.return\n"
                             "}";

static void show(const TtDiagnostic *diagnostic, void *unused) {
  (void)unused;
  fputs(diagnostic->text, stdout);
}

int main(int argc, char **argv) {
  MlirContext context = mlirContextCreateWithThreading(false);
  tt_load_dialects(&context);
  MlirModule module = mlirModuleCreateParse(context, mlirStringRefCreateFromCString(KERNEL));
  MlirOperation op = mlirModuleGetOperation(module);
  const char *flags[] = {"--load-pass-plugin", argv[argc - 1], "--before-llvm=trace-loads", NULL};
  for (int i = 0; i < 2; i++) {
    TtResult *result = tt_compile(
        &(TtRequest){.module = &op, .flags = flags, .wanted = TT_PTX, .on_diagnostic = show});
    if (tt_succeeded(result) && !tt_artifact(result, TT_TTGIR, NULL))
      puts(tt_artifact(result, TT_PTX, NULL));
    tt_free_result(result);
  }
  tt_free_result(tt_compile(&(TtRequest){.module = &(MlirOperation){0}, .on_diagnostic = show}));
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
}
