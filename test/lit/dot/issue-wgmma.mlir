// RUN: tt-opt %s --issue-wgmma | FileCheck %s
// RUN: tt-opt %s --issue-wgmma=target=sm_90 | FileCheck %s --check-prefix=PORTABLE
// RUN: tt-opt %s --issue-wgmma --convert-to-llvm | FileCheck %s --check-prefix=LLVM
// PORTABLE-NOT: warp_group_dot %

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#panels = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#bytes = #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = true, elementBitWidth = 8}>
#plain = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
#smem = #ttg.shared_memory
!a = tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!b = tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
!a8 = tensor<64x64xf8E5M2, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b8 = tensor<64x64xf8E5M2, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!sum = tensor<64x64xf32, #mma>
!tile = !ttg.memdesc<64x64xf16, #panels, #smem, mutable>
!pointers = tensor<64x64x!tt.ptr<f16>, #rows>

module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  // The wait that a schedule has placed serves, and the last one comes as late as it can.
  // CHECK-LABEL: @stays_in_flight
  // CHECK: %[[TOTAL:.*]] = scf.for
  // CHECK: ttg.async_wait
  // CHECK: %[[LATER:.*]] = arith.cmpi ne
  // CHECK-NEXT: ttng.warp_group_dot %arg0, %arg0, %{{.*}}, %[[LATER]] {isAsync = true}
  // CHECK-NEXT: ttng.warp_group_dot_wait {{.*}} {pendings = 1 : i32}
  // CHECK-NEXT: ttg.async_copy_global_to_local
  // CHECK-NEXT: ttg.async_commit_group
  // CHECK: arith.muli
  // CHECK-NEXT: ttng.warp_group_dot_wait %[[TOTAL]] {pendings = 0 : i32}
  tt.func @stays_in_flight(%read: !tile, %filled: !tile, %p: !pointers, %from: i32, %to: i32) -> (!sum, i32) {
    %zero = arith.constant dense<0.0> : !sum
    %one = arith.constant 1 : i32
    %total = scf.for %i = %from to %to step %one iter_args(%sum = %zero) -> !sum : i32 {
      %done = ttg.async_wait {num = 1 : i32}
      %a = ttg.local_load %read : !tile -> !a
      %b = ttg.local_load %read : !tile -> !b
      %running = tt.dot %a, %b, %sum : !a * !b -> !sum
      %next = ttng.warp_group_dot_wait %running {pendings = 1 : i32} : !sum
      %copy = ttg.async_copy_global_to_local %p, %filled : !pointers -> <64x64xf16, #panels, #smem, mutable>
      %group = ttg.async_commit_group tokens %copy
      scf.yield %next : !sum
    }
    %finished = ttng.warp_group_dot_wait %total {pendings = 0 : i32} : !sum
    %under_the_last_dot = arith.muli %from, %to : i32
    tt.return %finished, %under_the_last_dot : !sum, i32
  }

  // CHECK-LABEL: @waits_at_once_without_a_schedule
  // CHECK: ttng.warp_group_dot %arg0, %arg1
  // CHECK-NEXT: {pendings = 0 : i32}
  // CHECK-NEXT: scf.yield
  tt.func @waits_at_once_without_a_schedule(%a: !a, %tile: !tile, %start: !sum, %from: i32, %to: i32) -> !sum {
    %one = arith.constant 1 : i32
    %total = scf.for %i = %from to %to step %one iter_args(%sum = %start) -> !sum : i32 {
      %b = ttg.local_load %tile : !tile -> !b
      %next = tt.dot %a, %b, %sum : !a * !b -> !sum
      scf.yield %next : !sum
    }
    tt.return %total : !sum
  }

  // CHECK-LABEL: @work_goes_under_the_next_dot
  // CHECK: %[[FIRST:.*]] = ttng.warp_group_dot
  // CHECK-NEXT: %[[SECOND:.*]] = ttng.warp_group_dot
  // CHECK-NEXT: ttng.warp_group_dot_wait %[[FIRST]] {pendings = 1 : i32}
  // CHECK-NEXT: math.exp2
  // CHECK-NEXT: ttng.warp_group_dot_wait %[[SECOND]] {pendings = 0 : i32}
  tt.func @work_goes_under_the_next_dot(%a: !a, %tile: !tile, %c: !sum, %d: !sum) -> (!sum, !sum) {
    %b = ttg.local_load %tile : !tile -> !b
    %first = tt.dot %a, %b, %c : !a * !b -> !sum
    %work = math.exp2 %first : !sum
    %again = ttg.local_load %tile : !tile -> !b
    %second = tt.dot %a, %again, %d : !a * !b -> !sum
    tt.return %work, %second : !sum, !sum
  }

  // CHECK-LABEL: @not_after_the_buffer_changed
  // CHECK: tt.dot
  tt.func @not_after_the_buffer_changed(%a: !a, %tile: !tile, %c: !sum, %x: tensor<64x64xf16, #rows>) -> !sum {
    %b = ttg.local_load %tile : !tile -> !b
    ttg.local_store %x, %tile : tensor<64x64xf16, #rows> -> !tile
    %d = tt.dot %a, %b, %c : !a * !b -> !sum
    tt.return %d : !sum
  }

  // CHECK-LABEL: @not_from_another_swizzle
  // CHECK: tt.dot
  tt.func @not_from_another_swizzle(%a: !a, %tile: !ttg.memdesc<64x64xf16, #plain, #smem>, %c: !sum) -> !sum {
    %b = ttg.local_load %tile : !ttg.memdesc<64x64xf16, #plain, #smem> -> !b
    %d = tt.dot %a, %b, %c : !a * !b -> !sum
    tt.return %d : !sum
  }

  // LLVM-LABEL: @imprecise_sums_are_limited
  // LLVM: wgmma.mma_async{{.*}}e5m2.e5m2 {{.*}}, 0, 1, 1;
  // LLVM: wgmma.wait_group.sync.aligned 0
  // LLVM: llvm.fadd
  // LLVM: wgmma.mma_async{{.*}}e5m2.e5m2 {{.*}}, 0, 1, 1;
  // LLVM: llvm.fadd
  tt.func @imprecise_sums_are_limited(%a: !a8, %tile: !ttg.memdesc<64x64xf8E5M2, #bytes, #smem>, %c: !sum) -> !sum {
    %b = ttg.local_load %tile : !ttg.memdesc<64x64xf8E5M2, #bytes, #smem> -> !b8
    %d = tt.dot %a, %b, %c {maxNumImpreciseAcc = 32 : i32} : !a8 * !b8 -> !sum
    tt.return %d : !sum
  }
}
