// An instruction that the target lacks is a diagnostic, though LLVM would abort.
// Its memory is then lost.
// RUN: env ASAN_OPTIONS=detect_leaks=0 %{status} tt-compile %s --target sm_61 | FileCheck %s
// CHECK: error: LLVM cannot compile this kernel: Cannot select
// CHECK: status 1
llvm.func @waits() attributes {nvvm.kernel} {
  nvvm.cp.async.wait.group 0
  llvm.return
}
