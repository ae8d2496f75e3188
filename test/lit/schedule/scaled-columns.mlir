// Each trip scales its product's columns. The scales are read after the copies have started and
// before the dot, so the trip has one barrier and does not wait for them afterwards.
// RUN: tt-compile %s --target=sm_90a --num-stages=3 --emit ttgir | tt-opt --insert-barriers | FileCheck %s
// RUN: tt-bisect %s --target=sm_90a --num-stages=3 --grid 1 --arg 4=5 | FileCheck %s --check-prefix=RIGHT

// CHECK: scf.for
// CHECK: gpu.barrier
// CHECK-NOT: gpu.barrier
// CHECK: ttg.async_commit_group
// CHECK: ttg.local_load {{.*}} -> tensor<64xf32
// CHECK: ttng.warp_group_dot
// CHECK-NOT: ttg.local_load
// CHECK: scf.yield
// RIGHT: no bad pass

!halves = tensor<64x64xf16>
!sums = tensor<64x64xf32>
!tile = tensor<64x64x!tt.ptr<f16>>
!vector = tensor<64x!tt.ptr<f32>>

tt.func private @tile(%base: !tt.ptr<f16>, %index: i32) -> !tile {
  %size = arith.constant 4096 : i32
  %first = arith.muli %index, %size : i32
  %start = tt.addptr %base, %first : !tt.ptr<f16>, i32
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %offsets = tt.reshape %range : tensor<4096xi32> -> tensor<64x64xi32>
  %starts = tt.splat %start : !tt.ptr<f16> -> !tile
  %pointers = tt.addptr %starts, %offsets : !tile, tensor<64x64xi32>
  tt.return %pointers : !tile
}

tt.func public @kernel(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                       %b: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                       %scales: !tt.ptr<f32> {tt.divisibility = 16 : i32},
                       %c: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %trips: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %width = arith.constant 64 : i32
  %zeros = arith.constant dense<0.0> : !sums
  %columns = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %total = scf.for %k = %zero to %trips step %one iter_args(%sum = %zeros) -> !sums : i32 {
    %from_a = tt.call @tile(%a, %k) : (!tt.ptr<f16>, i32) -> !tile
    %from_b = tt.call @tile(%b, %k) : (!tt.ptr<f16>, i32) -> !tile
    %first = arith.muli %k, %width : i32
    %start = tt.addptr %scales, %first : !tt.ptr<f32>, i32
    %starts = tt.splat %start : !tt.ptr<f32> -> !vector
    %from_scales = tt.addptr %starts, %columns : !vector, tensor<64xi32>
    %x = tt.load %from_a : !tile
    %y = tt.load %from_b : !tile
    %scale = tt.load %from_scales : !vector
    %product = tt.dot %x, %y, %zeros : !halves * !halves -> !sums
    %row = tt.expand_dims %scale {axis = 0 : i32} : tensor<64xf32> -> tensor<1x64xf32>
    %rows = tt.broadcast %row : tensor<1x64xf32> -> !sums
    %next = math.fma %product, %rows, %sum : !sums
    scf.yield %next : !sums
  }
  %to = tt.call @tile(%c, %zero) : (!tt.ptr<f16>, i32) -> !tile
  %result = arith.truncf %total : !sums to !halves
  tt.store %to, %result : !tile
  tt.return
}
