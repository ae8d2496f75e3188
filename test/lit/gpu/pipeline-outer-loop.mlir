// A loop around another gives up stages if a multiprocessor can then hold another block.
// RUN: tt-opt --pipeline=target=sm_80 %s | FileCheck %s -DOUTER=2 -DINNER=3
// Here a slot fewer in each ring is enough for that.
// RUN: tt-opt --pipeline=target=sm_90a %s | FileCheck %s -DOUTER=4 -DINNER=2

// CHECK: ttg.local_alloc : () -> !ttg.memdesc<[[OUTER]]x128x64xf16
// CHECK: scf.for
// CHECK: ttg.local_alloc : () -> !ttg.memdesc<[[INNER]]x128x64xf16
// CHECK: scf.for

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
!pointers = tensor<128x64x!tt.ptr<f16>, #blocked>
!tile = tensor<128x64xf16, #blocked>

module attributes {"ttg.num-warps" = 4 : i32} {
tt.func @nest(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !pointers, %n: i32) {
  %zero = arith.constant dense<0.0> : !tile
  %total = scf.for %i = %n to %n step %n iter_args(%outer = %zero) -> !tile : i32 {
    %sum = scf.for %j = %n to %n step %n iter_args(%inner = %outer) -> !tile : i32 {
      %x = tt.load %p : !pointers
      %next = arith.addf %inner, %x : !tile
      scf.yield %next : !tile
    } {tt.num_stages = 3 : i32}
    %scale = tt.load %p : !pointers
    %scaled = arith.mulf %sum, %scale : !tile
    scf.yield %scaled : !tile
  } {tt.num_stages = 5 : i32}
  tt.store %q, %total : !pointers
  tt.return
}
}
