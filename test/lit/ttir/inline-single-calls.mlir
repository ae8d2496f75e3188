// RUN: tt-opt %s --inline-single-calls | FileCheck %s --implicit-check-not=@outer --implicit-check-not=@inner

// CHECK-LABEL: @kernel(
// CHECK-NEXT: %[[NEGATED:.*]] = arith.negf %arg0
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %[[NEGATED]], %arg0
// CHECK-NEXT: tt.call @twice(%[[SUM]])
// CHECK-NEXT: tt.call @twice(
// CHECK-NEXT: tt.call @kept(
// CHECK-NEXT: tt.call @branches(
tt.func public @kernel(%x: f32) {
  %0 = tt.call @outer(%x) : (f32) -> f32
  tt.call @twice(%0) : (f32) -> ()
  tt.call @twice(%x) : (f32) -> ()
  tt.call @kept() : () -> ()
  tt.call @branches() : () -> ()
  tt.return
}
tt.func private @outer(%x: f32) -> f32 {
  %0 = tt.call @inner(%x) : (f32) -> f32
  %1 = arith.addf %0, %x : f32
  tt.return %1 : f32
^never_reached:
  %2 = tt.call @dead(%1) : (f32) -> f32
  tt.return %2 : f32
}
tt.func private @inner(%x: f32) -> f32 {
  %0 = arith.negf %x : f32
  tt.return %0 : f32
}
tt.func private @dead(%x: f32) -> f32 { tt.return %x : f32 }
tt.func private @twice(%x: f32) { tt.return }
tt.func private @kept() attributes {noinline = true} { tt.return }
tt.func private @branches() {
  cf.br ^exit
^exit:
  tt.return
}
// CHECK: @cycle()
// CHECK-NEXT: tt.call @cycle()
tt.func private @cycle() {
  tt.call @cycle() : () -> ()
  tt.return
}
