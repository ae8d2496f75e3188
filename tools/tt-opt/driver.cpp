#include "tools/tt-opt/driver.h"

#include "passes/registry.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Utils.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

namespace cl = llvm::cl;

namespace {

struct Flags {
  Flags() {
    for (int i = 0; i < SHARED_OPTION_COUNT; i++) {
      const PassOption &option = shared_options[i];
      bool is_bool = option.kind == OPTION_BOOL;
      shared[i] = std::make_unique<cl::opt<std::string>>(
          llvm::StringRef(option.name), cl::desc(option.help), cl::cat(category),
          cl::value_desc(is_bool                     ? "bool"
                         : option.kind == OPTION_INT ? "int"
                                                     : "sm_NN"),
          is_bool ? cl::ValueOptional : cl::ValueRequired);
    }
  }
  cl::OptionCategory category{"Defaults for the passes' options"};
  cl::opt<std::string> input{cl::Positional, cl::desc("FILE"), cl::init("-")};
  cl::opt<std::string> output{"o", cl::desc("Output file"), cl::value_desc("file"), cl::init("-")};
  std::unique_ptr<cl::opt<std::string>> shared[SHARED_OPTION_COUNT];
};

// LLVM's command line is global; making ours on first use keeps it out of the other tools.
Flags &flags() {
  static Flags instance;
  return instance;
}

} // namespace

void driver_declare_flags(MlirDialectRegistry registry, bool (*is_shown)(const char *),
                          void (*print_version)()) {
  flags();
  mlir::registerCLIOptions("tt-opt", *unwrap(registry));
  for (auto &[name, option] : cl::getRegisteredOptions())
    if (option->hasArgStr() && !is_shown(name.str().c_str())) option->setHiddenFlag(cl::Hidden);
  cl::SetVersionPrinter([=](llvm::raw_ostream &) { print_version(); });
}

bool driver_parse_flags(int argc, char **argv, const char *overview) {
  return cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs());
}

const char *driver_input_path() { return flags().input.c_str(); }
const char *driver_output_path() { return flags().output.c_str(); }

const char *driver_shared_flag(int shared_option) {
  const cl::opt<std::string> &flag = *flags().shared[shared_option];
  return flag.getNumOccurrences() ? flag.c_str() : nullptr;
}

bool driver_reads_input() {
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  return !config.shouldListPasses() && !config.shouldShowDialects();
}

bool driver_runs_reproducer() {
  return mlir::MlirOptMainConfig::createFromCLOptions().shouldRunReproducer();
}

bool driver_verifies_diagnostics() {
  return mlir::MlirOptMainConfig::createFromCLOptions().shouldVerifyDiagnostics();
}

void driver_disable_threads(MlirPassManager manager) {
  unwrap(manager)->getContext()->disableMultithreading();
}

DriverResult driver_run(MlirDialectRegistry registry, const char *name, const char *text,
                        size_t size, PipelineHook hook, MlirStringCallback write,
                        void *write_data) {
  const auto given = mlir::MlirOptMainConfig::createFromCLOptions();
  DriverResult failure = DRIVER_FAILED;
  auto config = given;
  config.setPassPipelineSetupFn([&](mlir::PassManager &manager) {
    mlir::LogicalResult result = given.setupPassPipeline(manager);
    if (mlir::succeeded(result)) result = mlir::success(hook.adjust(wrap(&manager), hook.data));
    if (mlir::failed(result)) failure = DRIVER_BAD_PIPELINE;
    return result;
  });
  mlir::detail::CallbackOstream stream(write, write_data);
  auto buffer = llvm::MemoryBuffer::getMemBuffer({text, size}, name);
  return mlir::succeeded(mlir::MlirOptMain(stream, std::move(buffer), *unwrap(registry), config))
             ? DRIVER_SUCCEEDED
             : failure;
}
