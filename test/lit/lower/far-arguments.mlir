// REQUIRES: libdevice, numpy
// One copy of each function's reduction of huge angles serves all elements.
// RUN: tt-compile %s --num-warps=1 | FileCheck %s
// RUN: %{python} %S/Inputs/angles.py %s %t

// CHECK: .entry
// CHECK-NOT: .local
// CHECK-COUNT-8: call
// CHECK-NOT: .local
// CHECK: ret;
!angles = tensor<128xf32>
!pointers = tensor<128x!tt.ptr<f32>>
tt.func public @kernel(%sines: !tt.ptr<f32>, %cosines: !tt.ptr<f32>) {
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %ss = tt.splat %sines : !tt.ptr<f32> -> !pointers
  %cs = tt.splat %cosines : !tt.ptr<f32> -> !pointers
  %s = tt.addptr %ss, %range : !pointers, tensor<128xi32>
  %c = tt.addptr %cs, %range : !pointers, tensor<128xi32>
  %x = tt.load %s : !pointers
  %sine = math.sin %x : !angles
  %cosine = math.cos %x : !angles
  tt.store %s, %sine : !pointers
  tt.store %c, %cosine : !pointers
  tt.return
}
