// A kernel that cannot fit in registers asks ptxas for all of them.
// RUN: tt-compile %s --num-warps 1 --emit llir | FileCheck %s --check-prefix=SPILLS
// RUN: tt-compile %s --num-warps 4 --emit llir | FileCheck %s --check-prefix=FITS
// SPILLS: "nvvm.minctasm"="1"
// FITS-NOT: minctasm
// One that nearly fits in half of them asks for room for a second block.
// RUN: sed 's/8192/32768/g' %s | tt-compile - --num-warps 8 --emit llir | FileCheck %s --check-prefix=SPILLS
// RUN: sed 's/8192/16384/g' %s | tt-compile - --num-warps 8 --emit llir | FileCheck %s --check-prefix=TWO
// TWO: "nvvm.minctasm"="2"

tt.func @two_rows(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>) {
  %i = tt.make_range {start = 0 : i32, end = 8192 : i32} : tensor<8192xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> tensor<8192x!tt.ptr<f32>>
  %ys = tt.splat %y : !tt.ptr<f32> -> tensor<8192x!tt.ptr<f32>>
  %at_x = tt.addptr %xs, %i : tensor<8192x!tt.ptr<f32>>, tensor<8192xi32>
  %at_y = tt.addptr %ys, %i : tensor<8192x!tt.ptr<f32>>, tensor<8192xi32>
  %first = tt.load %at_x : tensor<8192x!tt.ptr<f32>>
  %second = tt.load %at_y : tensor<8192x!tt.ptr<f32>>
  tt.store %at_y, %first : tensor<8192x!tt.ptr<f32>>
  tt.store %at_x, %second : tensor<8192x!tt.ptr<f32>>
  tt.return
}
