// RUN: tt-compile %s --target sm_80 | FileCheck %s
// RUN: tt-compile %s --target sm_75 | FileCheck %s --check-prefix=TURING --implicit-check-not=cp.async
// TURING: ld.global.v4.b32
// TURING: st.shared.v4.b32

#eight = #ttg.blocked<{sizePerThread = [8], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!pointers = tensor<256x!tt.ptr<f16>, #eight>
!indices = tensor<256xi32, #eight>
!buffer = !ttg.memdesc<256xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 1 : i32} {
tt.func @copies(%p: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %unaligned: !tt.ptr<f16>,
                %n: i32 {tt.divisibility = 16 : i32}) {
  %i = tt.make_range {start = 0 : i32, end = 256 : i32} : !indices
  %end = tt.splat %n : i32 -> !indices
  %mask = arith.cmpi slt, %i, %end : !indices
  %base = tt.splat %p : !tt.ptr<f16> -> !pointers
  %at = tt.addptr %base, %i : !pointers, !indices
  %buffer = ttg.local_alloc : () -> !buffer

  // With a cache hint, ptxas 12.8 can make an illegal instruction.
  // CHECK: cp.async.cg.shared.global [%r{{[0-9]+}}], [%rd{{[0-9]+}}], 16, %r{{[0-9]+}};
  // CHECK: cp.async.commit_group;
  // CHECK: cp.async.wait_group 0;
  %zero = arith.constant dense<0.0> : tensor<256xf16, #eight>
  %copy = ttg.async_copy_global_to_local %at, %buffer mask %mask other %zero
      evictionPolicy = evict_first : !pointers -> !buffer
  %group = ttg.async_commit_group tokens %copy
  %done = ttg.async_wait %group {num = 0 : i32}

  // cp.async can fill only with zero bits, and cannot move fewer than four bytes.
  // CHECK-NOT: cp.async
  // CHECK: ld.global.v4.b32
  // CHECK-COUNT-8: ld.global.b16
  // CHECK-NOT: cp.async
  %minus_zero = arith.constant dense<-0.0> : tensor<256xf16, #eight>
  %filled = ttg.async_copy_global_to_local %at, %buffer mask %mask other %minus_zero
      : !pointers -> !buffer
  %odd_base = tt.splat %unaligned : !tt.ptr<f16> -> !pointers
  %odd = tt.addptr %odd_base, %i : !pointers, !indices
  %narrow = ttg.async_copy_global_to_local %odd, %buffer : !pointers -> !buffer
  tt.return
}
}
