// An exponential that is only added to 1 need not keep subnormal numbers. Any other does.
// RUN: tt-compile %s | FileCheck %s --check-prefix=PTX
// RUN: tt-run %s --device sim --grid 1 --arg 0=-100 --arg 1=-95 | FileCheck %s
// PTX-COUNT-1: setp.lt.f32
// PTX-NOT: setp.lt.f32
// CHECK: sum 0x3f800000
// CHECK: tiny 0x00000f{{..$}}

tt.func public @kernel(%x: f32, %y: f32) {
  %one = arith.constant 1.0 : f32
  %power = math.exp %x : f32
  %sum = arith.addf %one, %power : f32
  %tiny = math.exp %y : f32
  tt.print "sum " {hex = true, isSigned = array<i32: 0>} : %sum : f32
  tt.print "tiny " {hex = true, isSigned = array<i32: 0>} : %tiny : f32
  tt.return
}
