// The dialects and passes, for mlir-opt's --load-dialect-plugin and --load-pass-plugin.
#include "passes/registry.h"

extern "C" {
#include "dialects/register.h"
}

#include "mlir/CAPI/IR.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Config/llvm-config.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tt", LLVM_VERSION_STRING,
          [](mlir::DialectRegistry *registry) { register_dialects(wrap(registry)); }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tt", LLVM_VERSION_STRING,
          [] { register_passes(nullptr, true); }};
}
