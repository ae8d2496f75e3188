// TTIR that names its number of warps is still TTIR, wherever its tensors and handles come from.
// RUN: split-file %s %t
// RUN: tt-compile %t/tensor.mlir --emit ttgir | FileCheck %s --check-prefix=TENSOR
// RUN: tt-compile %t/descriptor.mlir --emit ttgir | FileCheck %s --check-prefix=DESCRIPTOR

// TENSOR: warpsPerCTA = [2]
// DESCRIPTOR: @kernel(%{{.*}}: !tt.ptr<f32>

//--- tensor.mlir
module attributes {"ttg.num-warps" = 2 : i32} {
  tt.func public @kernel(%p: tensor<64x!tt.ptr<f32>>, %x: tensor<64xf32>) {
    tt.store %p, %x : tensor<64x!tt.ptr<f32>>
    tt.return
  }
}

//--- descriptor.mlir
module attributes {"ttg.num-warps" = 2 : i32} {
  tt.func public @kernel(%desc: !tt.tensordesc<tensor<64xf32>>) {
    tt.return
  }
}
