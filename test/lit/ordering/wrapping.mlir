// Offsets of 32 bits wrap: here the stride is 65536 * 65536, so every trip is in the same place.
// DEFINE: %{run} = tt-run %s --grid 1 --arg 1=65536 --arg 2=65536
// RUN: %{run} --device ref --out %t.ref
// RUN: %{run} --device sim --out %t.sim
// RUN: cmp %t.ref/arg0.npy %t.sim/arg0.npy

tt.func public @wrapping(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %a: i32, %b: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %trips = arith.constant 5 : i32
  %last = arith.constant dense<255> : tensor<256xi32>
  %stride = arith.muli %a, %b : i32
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %reversed = arith.subi %last, %range : tensor<256xi32>
  scf.for %i = %zero to %trips step %one : i32 {
    %offset = arith.muli %i, %stride : i32
    %row = tt.addptr %p, %offset : !tt.ptr<i32>, i32
    %rows = tt.splat %row : !tt.ptr<i32> -> tensor<256x!tt.ptr<i32>>
    %from = tt.addptr %rows, %range : tensor<256x!tt.ptr<i32>>, tensor<256xi32>
    %to = tt.addptr %rows, %reversed : tensor<256x!tt.ptr<i32>>, tensor<256xi32>
    %x = tt.load %from : tensor<256x!tt.ptr<i32>>
    %y = arith.addi %x, %range : tensor<256xi32>
    tt.store %to, %y : tensor<256x!tt.ptr<i32>>
  } {tt.num_stages = 3 : i32}
  tt.return
}
