// In one order a running product meets a zero first, and in another it overflows first. No pass is
// to blame for the NaN.
// RUN: tt-bisect %s --target sm_89 --grid 1 | grep "no bad pass"

!floats = tensor<512xf32>
!pointers = tensor<512x!tt.ptr<f32>>

tt.func public @survival(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %base = tt.splat %x : !tt.ptr<f32> -> !pointers
  %p = tt.addptr %base, %range : !pointers, tensor<512xi32>
  %factors = tt.load %p : !pointers
  %products = "tt.scan"(%factors) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.mulf %a, %b : f32
    tt.scan.return %c : f32
  }) : (!floats) -> !floats
  tt.store %p, %products : !pointers
  tt.return
}
