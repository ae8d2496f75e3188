// RUN: tt-opt %s --convert-to-gpu --coalesce --remove-layout-conversions | FileCheck %s
// RUN: tt-opt %s --convert-to-gpu --coalesce --remove-layout-conversions --check-passes -o /dev/null

// A thread has 32 addresses, so the loop moves only their base.
// CHECK-LABEL: @unaligned
// CHECK-SAME: (%[[X:.*]]: !tt.ptr<f16>, %{{.*}}: i32)
// CHECK: scf.for {{.*}} iter_args(%[[TOTAL:.*]] = %{{.*}}) -> (i64)
// CHECK-NEXT: tt.addptr %[[X]], %[[TOTAL]] : !tt.ptr<f16>, i64
tt.func public @unaligned(%x: !tt.ptr<f16>, %step: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %zeros = arith.constant dense<0.0> : tensor<4096xf16>
  %i = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %base = tt.splat %x : !tt.ptr<f16> -> tensor<4096x!tt.ptr<f16>>
  %first = tt.addptr %base, %i : tensor<4096x!tt.ptr<f16>>, tensor<4096xi32>
  %steps = tt.splat %step : i32 -> tensor<4096xi32>
  %last = scf.for %turn = %c0 to %c3 step %c1 iter_args(%at = %first) -> tensor<4096x!tt.ptr<f16>> : i32 {
    tt.store %at, %zeros : tensor<4096x!tt.ptr<f16>>
    %next = tt.addptr %at, %steps : tensor<4096x!tt.ptr<f16>>, tensor<4096xi32>
    scf.yield %next : tensor<4096x!tt.ptr<f16>>
  }
  tt.return
}

// Here it has four.
// CHECK-LABEL: @aligned
// CHECK: scf.for {{.*}} -> (tensor<4096x!tt.ptr<f16>
tt.func public @aligned(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32) {
  %c1 = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : tensor<4096xf16>
  %steps = arith.constant dense<4096> : tensor<4096xi32>
  %i = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %base = tt.splat %x : !tt.ptr<f16> -> tensor<4096x!tt.ptr<f16>>
  %first = tt.addptr %base, %i : tensor<4096x!tt.ptr<f16>>, tensor<4096xi32>
  %last = scf.for %turn = %c1 to %n step %c1 iter_args(%at = %first) -> tensor<4096x!tt.ptr<f16>> : i32 {
    tt.store %at, %zeros : tensor<4096x!tt.ptr<f16>>
    %next = tt.addptr %at, %steps : tensor<4096x!tt.ptr<f16>>, tensor<4096xi32>
    scf.yield %next : tensor<4096x!tt.ptr<f16>>
  }
  tt.return
}
