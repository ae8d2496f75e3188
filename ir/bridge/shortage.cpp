#include "ir/bridge/shortage.h"

#include "mlir/CAPI/Diagnostics.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/Diagnostics.h"

using mlir::DiagnosticArgument;

bool shortage_error(MlirLocation loc, Shortage shortage, const char *message) {
  mlir::InFlightDiagnostic error = mlir::emitError(unwrap(loc), message);
  error.getUnderlyingDiagnostic()->getMetadata().append(
      {DiagnosticArgument(llvm::StringRef(shortage.resource)), DiagnosticArgument(shortage.needed),
       DiagnosticArgument(shortage.available)});
  return false;
}

Shortage diagnostic_shortage(MlirDiagnostic diagnostic) {
  auto &fields = unwrap(diagnostic).getMetadata();
  if (fields.empty()) return {};
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a literal, so it is terminated.
  return {fields[0].getAsString().data(), fields[1].getAsInteger(), fields[2].getAsInteger()};
}
