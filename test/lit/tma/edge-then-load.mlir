// At a negative index the threads store the block themselves, and a later load by TMA reuses the
// buffer that they read.
// RUN: tt-bisect %s --target sm_90a --grid 1 --arg row=-1 | grep "no bad pass"
!tile = tensor<16x32xi32>
tt.func public @again(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %row: i32 loc("row")) {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %unit = arith.constant 1 : i64
  %pitch = arith.constant 32 : i64
  %map = tt.make_tensor_descriptor %x, [%c32, %c32], [%pitch, %unit] : <i32>, <!tile>
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %numbers = tt.reshape %range : tensor<512xi32> -> !tile
  tt.descriptor_store %map[%row, %c0], %numbers : !tt.tensordesc<!tile>, !tile
  %v = tt.descriptor_load %map[%c0, %c0] : !tt.tensordesc<!tile> -> !tile
  %sum = arith.addi %v, %numbers : !tile
  tt.descriptor_store %map[%c0, %c0], %sum : !tt.tensordesc<!tile>, !tile
  tt.return
}
