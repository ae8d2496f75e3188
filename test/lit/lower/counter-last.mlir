// ptxas unrolls this loop only if the counter steps after the predicated store.
// RUN: tt-compile %s | FileCheck %s
// CHECK:      st.global
// CHECK:      add.s32 [[I:%r[0-9]+]], [[I]], 1;
// CHECK-NEXT: setp.lt.s32 {{.*}}, [[I]],

tt.func public @copy(%from: !tt.ptr<f32>, %to: !tt.ptr<f32>, %first: i32, %end: i32) {
  %one = arith.constant 1 : i32
  scf.for %i = %first to %end step %one : i32 {
    %source = tt.addptr %from, %i : !tt.ptr<f32>, i32
    %place = tt.addptr %to, %i : !tt.ptr<f32>, i32
    %x = tt.load %source : !tt.ptr<f32>
    tt.store %place, %x : !tt.ptr<f32>
  }
  tt.return
}
