// Each conversion takes the cheapest way that its layouts allow.
// RUN: tt-opt %s --convert-to-llvm | FileCheck %s

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 8]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
#a8 = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>

// CHECK: ttg.shared = 16384
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:80"} {
  // CHECK-LABEL: @accumulator_to_operand_is_free
  // CHECK-NEXT: llvm.mlir.poison
  // CHECK-NOT: {{shfl|barrier|llvm.store}}
  tt.func @accumulator_to_operand_is_free(%x: tensor<64x16xf16, #mma>) -> tensor<64x16xf16, #a> {
    %y = ttg.convert_layout %x : tensor<64x16xf16, #mma> -> tensor<64x16xf16, #a>
    tt.return %y : tensor<64x16xf16, #a>
  }

  // CHECK-LABEL: @inside_a_warp_by_shuffles
  // CHECK-NOT: barrier
  // CHECK-COUNT-4: llvm.nvvm.shfl.sync.idx.i32
  // CHECK-NOT: {{shfl|barrier}}
  tt.func @inside_a_warp_by_shuffles(%x: tensor<64x16xf16, #mma>) -> tensor<64x16xf16, #a8> {
    %y = ttg.convert_layout %x : tensor<64x16xf16, #mma> -> tensor<64x16xf16, #a8>
    tt.return %y : tensor<64x16xf16, #a8>
  }

  // CHECK-LABEL: @operand_by_ldmatrix
  // CHECK-COUNT-4: llvm.store {{.*}} vector<4xi32>, !llvm.ptr<3>
  // CHECK-NEXT: nvvm.barrier0
  // CHECK: llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16
  tt.func @operand_by_ldmatrix(%x: tensor<64x64xf16, #rows>) -> tensor<64x64xf16, #b> {
    %y = ttg.convert_layout %x : tensor<64x64xf16, #rows> -> tensor<64x64xf16, #b>
    tt.return %y : tensor<64x64xf16, #b>
  }

  // CHECK-LABEL: @large_tensor_in_rounds
  // CHECK-COUNT-3: nvvm.barrier0
  // CHECK-NOT: nvvm.barrier0
  tt.func @large_tensor_in_rounds(%x: tensor<128x128xf16, #mma>) -> tensor<128x128xf16, #rows> {
    %y = ttg.convert_layout %x : tensor<128x128xf16, #mma> -> tensor<128x128xf16, #rows>
    tt.return %y : tensor<128x128xf16, #rows>
  }

  // CHECK-LABEL: @row_sum_by_shuffles
  // CHECK-COUNT-3: llvm.nvvm.shfl.sync.bfly.i32
  // CHECK-NOT: {{shfl|barrier}}
  tt.func @row_sum_by_shuffles(%x: tensor<16x64xf32, #rows>) -> tensor<16xf32, #ttg.slice<{dim = 1, parent = #rows}>> {
    %y = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tt.reduce.return %sum : f32
    }) : (tensor<16x64xf32, #rows>) -> tensor<16xf32, #ttg.slice<{dim = 1, parent = #rows}>>
    tt.return %y : tensor<16xf32, #ttg.slice<{dim = 1, parent = #rows}>>
  }
}
