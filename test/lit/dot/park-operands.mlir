// One warp has no registers for an operand beside its accumulator, so the operand waits in shared
// memory. With four warps it stays in registers.
// RUN: tt-compile %s --target=sm_80 --num-warps 1 --emit ttgir | FileCheck %s --check-prefix=PARKED
// RUN: tt-compile %s --target=sm_80 --num-warps 4 --emit ttgir | FileCheck %s --check-prefix=HELD
// RUN: tt-bisect %s --target=sm_80 --num-warps 1 --grid 1 --arg n=2 | FileCheck %s --check-prefix=RIGHT

// PARKED: scf.for
// PARKED: ttg.local_load {{.*}}opIdx = 0
// HELD: scf.for
// HELD-NOT: ttg.local_load {{.*}}opIdx = 0
// HELD: scf.yield
// RIGHT: no bad pass

!halves = tensor<64x64xf16>
!sums = tensor<64x64xf32>
!tile = tensor<64x64x!tt.ptr<f16>>

tt.func private @tile(%base: !tt.ptr<f16>) -> !tile {
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %offsets = tt.reshape %range : tensor<4096xi32> -> tensor<64x64xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> !tile
  %pointers = tt.addptr %bases, %offsets : !tile, tensor<64x64xi32>
  tt.return %pointers : !tile
}

tt.func public @repeat(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                       %n: i32 loc("n")) {
  %zeros = arith.constant dense<0.0> : !sums
  %pa = tt.call @tile(%a) : (!tt.ptr<f16>) -> !tile
  %pout = tt.call @tile(%out) : (!tt.ptr<f16>) -> !tile
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %x = tt.load %pa : !tile
  %square = tt.dot %x, %x, %zeros : !halves * !halves -> !sums
  %left = arith.truncf %square : !sums to !halves
  %total = scf.for %i = %zero to %n step %one iter_args(%sum = %zeros) -> !sums : i32 {
    %more = tt.dot %left, %x, %sum : !halves * !halves -> !sums
    scf.yield %more : !sums
  }
  %result = arith.truncf %total : !sums to !halves
  tt.store %pout, %result : !tile
  tt.return
}
