#include "ir/bridge/actions.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/Action.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace {

struct RewriteAction : mlir::tracing::ActionImpl<RewriteAction> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RewriteAction)
  using ActionImpl::ActionImpl;
  static constexpr llvm::StringLiteral tag = "tt-rewrite";
};

} // namespace

bool rewrite_is_allowed(MlirOperation op) {
  bool allowed = false;
  unwrap(op)->getContext()->executeAction<RewriteAction>([&] { allowed = true; }, {unwrap(op)});
  return allowed;
}

void set_rewrite_filter(MlirContext context, RewriteFilter *filter, void *data) {
  unwrap(context)->registerActionHandler(
      [=](llvm::function_ref<void()> perform, const mlir::tracing::Action &action) {
        bool is_pattern = action.getTag() == mlir::ApplyPatternAction::tag;
        if (!is_pattern && action.getTag() != RewriteAction::tag) return perform();
        auto *op = llvm::cast<mlir::Operation *>(action.getContextIRUnits().front());
        if (is_pattern && op->getNumResults() > MAX_RESULTS_FOR_PATTERNS) return;
        if (!filter) return perform();
        std::string description;
        llvm::raw_string_ostream stream(description);
        action.print(stream);
        if (filter(data, wrap(llvm::StringRef(description).split("pattern: ").second), wrap(op)))
          perform();
      });
}
