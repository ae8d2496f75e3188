// A pass may move the use of a map into a region. The tensor is still known to be empty there.
// RUN: tt-compile %s --target sm_90a --emit ttgir | sed '/reinterpret_tensor/{h;d}; /scf.if/G' > %t.ttgir
// RUN: tt-bisect %t.ttgir --grid 1 --arg columns=0 --arg runs=1 | grep "no bad pass"
!tile = tensor<16x32xi32>
!pointers = tensor<16x32x!tt.ptr<i32>>
tt.func public @first(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<i32>,
                      %columns: i32 loc("columns"), %runs: i32 loc("runs")) {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %unit = arith.constant 1 : i64
  %pitch = arith.constant 32 : i64
  %map = tt.make_tensor_descriptor %x, [%c16, %columns], [%pitch, %unit] : <i32>, <!tile>
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %offsets = tt.reshape %range : tensor<512xi32> -> !tile
  %base = tt.splat %out : !tt.ptr<i32> -> !pointers
  %at = tt.addptr %base, %offsets : !pointers, !tile
  %wanted = arith.cmpi sgt, %runs, %c0 : i32
  scf.if %wanted {
    %v = tt.descriptor_load %map[%c0, %c0] : !tt.tensordesc<!tile> -> !tile
    tt.store %at, %v : !pointers
  }
  tt.return
}
