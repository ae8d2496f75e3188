// Forms of TTGIR that the dumps in answers.test do not show.
// RUN: tt-opt --split-input-file --verify-roundtrip --mlir-print-local-scope %s | FileCheck %s

#shared = #triton_gpu.shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0], CTAsPerCGA = [1, 1], CTASplitNum = [1, 1], CTAOrder = [1, 0], hasLeadingOffset = false}>
#blocked = #triton_gpu.blocked<{sizePerThread = [1, 1], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
// CHECK: ttg.target = "cuda:80"
module attributes {"triton_gpu.compute-capability" = 80 : i32, "triton_gpu.num-warps" = 4 : i32} {
  tt.func @stage_and_part(%m: !tt.memdesc<3x64x32xf16, #shared, mutable>, %i: i32) {
    %c0 = arith.constant 0 : i32
    %c16 = arith.constant 16 : i32
    // CHECK: %[[STAGE:.*]] = ttg.memdesc_index %arg0[%arg1]
    // CHECK: ttg.memdesc_subslice %[[STAGE]][0, 16] {{.*}} -> !ttg.memdesc<64x16xf16, {{.*}}, 64x32>
    %v = triton_gpu.memdesc_subview %m[%i, %c0, %c16] : !tt.memdesc<3x64x32xf16, #shared, mutable> -> !tt.memdesc<64x16xf16, #shared>
    %x = triton_gpu.local_load %v : !tt.memdesc<64x16xf16, #shared> -> tensor<64x16xf16, #blocked>
    tt.return
  }
}

// -----

// Volta's layout named only the warps that had work.
// CHECK-LABEL: @idle_warps
// CHECK: versionMinor = 0, warpsPerCTA = [2, 2]
#mma = #triton_gpu.nvidia_mma<{versionMajor = 1, versionMinor = 3, warpsPerCTA = [1, 2], instrShape = [16, 16]}>
module attributes {"triton_gpu.num-warps" = 4 : i32} {
  tt.func @idle_warps(%x: f32) {
    %sum = tt.splat %x : f32 -> tensor<16x32xf32, #mma>
    tt.return
  }
}
