// Presents each C pass descriptor to MLIR as a pass, with options and a place on the command line.
#include "dialects/support.h"
#include "passes/registry.h"

extern "C" {
#include "dialects/register.h"
}

#include "mlir/CAPI/IR.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

namespace {

using ToolFlag = const char *(*)(int);

class ForwardedPass : public mlir::OperationPass<mlir::ModuleOp> {
public:
  ForwardedPass(const ::Pass *pass, llvm::StringRef flag, ToolFlag tool_flag, bool checks_support)
      : OperationPass(mlir::TypeID::getFromOpaquePointer(pass)), pass(pass), flag(flag),
        checks_support(checks_support) {
    for (int slot = 0; slot < MAX_OPTIONS; slot++) {
      const PassOption *option = pass_option_at(pass, slot);
      if (!option) continue;
      const char *given = tool_flag && slot < SHARED_OPTION_COUNT ? tool_flag(slot) : nullptr;
      static const char *const kinds[] = {"int", "bool", "string"};
      options[slot] = std::make_unique<Option<std::string>>(
          *this, option->name, llvm::cl::desc(option->help),
          llvm::cl::value_desc(kinds[option->kind]),
          llvm::cl::init(given ? given : option->default_value));
    }
  }

  llvm::StringRef getName() const override { return flag; }
  llvm::StringRef getArgument() const override { return flag; }
  llvm::StringRef getDescription() const override { return pass->summary; }

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    register_dialects(wrap(&registry));
  }

  mlir::LogicalResult
  initializeOptions(llvm::StringRef text,
                    llvm::function_ref<mlir::LogicalResult(const llvm::Twine &)> refuse) override {
    if (mlir::failed(OperationPass::initializeOptions(text, refuse))) return mlir::failure();
    Error error;
    for (int slot = 0; slot < MAX_OPTIONS; slot++)
      if (options[slot] && !pass_option_check(pass_option_at(pass, slot), value(slot), &error))
        return refuse(error.message);
    return mlir::success();
  }

protected:
  std::unique_ptr<mlir::Pass> clonePass() const override {
    return std::make_unique<ForwardedPass>(pass, flag, nullptr, checks_support);
  }

  void runOnOperation() override {
    const char *values[MAX_OPTIONS];
    for (int slot = 0; slot < MAX_OPTIONS; slot++) values[slot] = value(slot);
    MlirOperation module = wrap(getOperation().getOperation());
    if ((checks_support && !check_support(module)) || !pass_execute(pass, module, values))
      signalPassFailure();
  }

private:
  const char *value(int slot) const {
    return options[slot] ? options[slot]->getValue().c_str() : nullptr;
  }

  const ::Pass *pass;
  std::string flag;
  bool checks_support;
  std::unique_ptr<Option<std::string>> options[MAX_OPTIONS];
};

} // namespace

void register_passes(ToolFlag tool_flag, bool checks_support) {
  for (int i = 0; i < pass_count(); i++) {
    const Pass *pass = pass_at(i);
    std::string flag = std::string(mlir::PassInfo::lookup(pass->flag) ? "tt-" : "") + pass->flag;
    mlir::registerPass(
        [=] { return std::make_unique<ForwardedPass>(pass, flag, tool_flag, checks_support); });
  }
}

void register_pass(const Pass *pass) {
  mlir::registerPass(
      [=] { return std::make_unique<ForwardedPass>(pass, pass->flag, nullptr, true); });
}

bool pass_is_registered(const char *flag) {
  return mlir::PassInfo::lookup(flag) || mlir::PassPipelineInfo::lookup(flag);
}

bool flag_is_taken(const char *flag) {
  return pass_is_registered(flag) || llvm::cl::getRegisteredOptions().count(flag);
}
