// RUN: tt-opt --pipeline=target=sm_90 %s | FileCheck %s
// RUN: tt-opt --pipeline=target=sm_90 --pipeline %s | FileCheck %s
// RUN: tt-opt --pipeline=target=sm_90 --insert-barriers %s | FileCheck %s --check-prefix=BARRIER
// RUN: tt-opt --pipeline=target=sm_75 %s | FileCheck %s --check-prefix=TURING --implicit-check-not=async
// RUN: tt-opt --pipeline='target=sm_90 num-stages=1' %s | FileCheck %s --check-prefix=ONE
// RUN: tt-opt --pipeline='target=sm_90 remarks=true' %s 2>&1 >%t | FileCheck %s --check-prefix=REMARK

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
#turned = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [0, 1]}>
!pointers = tensor<64x64x!tt.ptr<f16>, #blocked>
!results = tensor<64x64x!tt.ptr<f32>, #blocked>
!sums = tensor<64x64x!tt.ptr<f32>, #mma>
!offsets = tensor<64x64xi32, #blocked>
!mask = tensor<64x64xi1, #blocked>
!tile = tensor<64x64xf16, #blocked>
!buffer = !ttg.memdesc<64x64xf16, #shared, #ttg.shared_memory>
!turned = !ttg.memdesc<64x64xf16, #turned, #ttg.shared_memory>
!a = tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!b = tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
!c = tensor<64x64xf32, #mma>

module attributes {"ttg.num-warps" = 4 : i32} {

// CHECK-LABEL: @matmul
// CHECK: %[[SLOTS:.*]] = ttg.local_alloc : () -> !ttg.memdesc<3x64x64xf16
// CHECK-COUNT-2: ttg.async_commit_group
// CHECK: scf.for %[[I:[a-z0-9]+]] {{.*}} iter_args(%{{[a-z0-9]+}} = %{{[a-z0-9]+}}, %[[READ:[a-z0-9]+]] = %c0{{[_a-z0-9]*}}, %[[FILL:[a-z0-9]+]] = %c2{{[_a-z0-9]*}}, %[[P:[a-z0-9]+]] = %{{[0-9]+}})
// CHECK-NEXT: ttg.async_wait {num = 1 : i32}
// CHECK-NEXT: %[[COMES:.*]] = arith.cmpi slt, %[[I]]
// CHECK-NEXT: %[[TO:.*]] = ttg.memdesc_index %[[SLOTS]][%[[FILL]]]
// CHECK-NEXT: %[[MASK:.*]] = tt.splat %[[COMES]]
// CHECK-NEXT: ttg.async_copy_global_to_local %[[P]], %[[TO]] mask %[[MASK]] {contiguity = 8 : i32}
// CHECK-NEXT: tt.addptr %[[P]]
// CHECK-NEXT: ttg.async_commit_group
// CHECK: %[[FROM:.*]] = ttg.memdesc_index %[[SLOTS]][%[[READ]]]
// CHECK-NEXT: %[[TURNED:.*]] = ttg.memdesc_trans %[[FROM]]
// CHECK-NEXT: ttg.local_load %[[FROM]]
// CHECK-NEXT: ttg.local_load %[[TURNED]]
// CHECK-NEXT: tt.dot
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: ttg.async_wait {num = 0 : i32}
// CHECK-NEXT: ttg.local_dealloc %[[SLOTS]]

// BARRIER-LABEL: @matmul
// BARRIER-NOT: gpu.barrier
// BARRIER: ttg.async_wait
// BARRIER: gpu.barrier
// BARRIER-NEXT: ttg.async_copy_global_to_local
// BARRIER-NOT: gpu.barrier
// BARRIER: tt.return

// TURING-LABEL: @matmul
// TURING: %[[FIRST:.*]] = tt.load
// TURING: scf.for {{.*}} %[[TILE:[a-z0-9]+]] = %[[FIRST]])
// TURING: ttg.local_alloc %[[TILE]]
// TURING-NEXT: tt.splat
// TURING-NEXT: %[[NEXT:.*]] = tt.load
// TURING: tt.dot
// TURING-NEXT: scf.yield {{.*}} %[[NEXT]] :

// ONE-LABEL: @matmul
// ONE-NOT: async
// ONE: tt.return

// REMARK-DAG: remark: pipelined through shared memory in 3 stages, 8 elements a copy
tt.func @matmul(%start: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %zero: !c, %low: i32, %high: i32, %step: i32) -> !c {
  %stride = arith.constant dense<64> : !offsets
  %loop:2 = scf.for %i = %low to %high step %step iter_args(%sum = %zero, %p = %start) -> (!c, !pointers) : i32 {
    %x = tt.load %p : !pointers
    %buffer = ttg.local_alloc %x : (!tile) -> !buffer
    %view = ttg.memdesc_trans %buffer {order = array<i32: 1, 0>} : !buffer -> !turned
    %a = ttg.local_load %buffer : !buffer -> !a
    %b = ttg.local_load %view : !turned -> !b
    %next = tt.dot %a, %b, %sum : !a * !b -> !c
    %q = tt.addptr %p, %stride : !pointers, !offsets
    scf.yield %next, %q : !c, !pointers
  }
  tt.return %loop#0 : !c
}

// The index runs an iteration ahead of the copy, and nothing divides by a masked-off index.
// CHECK-LABEL: @indirect
// CHECK: scf.for
// CHECK: %[[DIVISOR:.*]] = arith.select %{{.*}}, %arg{{[0-9]+}}, %c1
// CHECK-NEXT: arith.divsi %{{.*}}, %[[DIVISOR]]
// CHECK-NEXT: %[[INDEX:.*]] = tt.load
// CHECK: ttg.async_copy_global_to_local
// CHECK: scf.yield {{.*}} %[[INDEX]] :
tt.func @indirect(%start: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %table: !tt.ptr<i32>, %b: !b, %zero: !c, %n: i32) -> !c {
  %size = arith.constant 4096 : i32
  %loop = scf.for %i = %size to %n step %size iter_args(%sum = %zero) -> !c : i32 {
    %entry = tt.addptr %table, %i : !tt.ptr<i32>, i32
    %index = tt.load %entry : !tt.ptr<i32>
    %page = arith.divsi %n, %index : i32
    %offset = arith.muli %page, %size : i32
    %offsets = tt.splat %offset : i32 -> !offsets
    %p = tt.addptr %start, %offsets : !pointers, !offsets
    %x = tt.load %p : !pointers
    %a = ttg.convert_layout %x : !tile -> !a
    %next = tt.dot %a, %b, %sum : !a * !b -> !c
    scf.yield %next : !c
  }
  tt.return %loop : !c
}

// Neither a copy of single halves nor a fill of -0.0 can be asynchronous.
// CHECK-LABEL: @through_registers
// CHECK-NOT: async
// CHECK-COUNT-2: tt.load
// CHECK: scf.for
// CHECK-NOT: async
// CHECK: tt.return
tt.func @through_registers(%aligned: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %scattered: !pointers, %flag: i1, %zero: !c, %n: i32) -> !c {
  %fill = arith.constant dense<-0.0> : !tile
  %mask = tt.splat %flag : i1 -> !mask
  %loop = scf.for %i = %n to %n step %n iter_args(%sum = %zero) -> !c : i32 {
    %x = tt.load %aligned, %mask, %fill : !pointers
    %y = tt.load %scattered : !pointers
    %a = ttg.convert_layout %x : !tile -> !a
    %b = ttg.convert_layout %y : !tile -> !b
    %next = tt.dot %a, %b, %sum : !a * !b -> !c
    scf.yield %next : !c
  }
  tt.return %loop : !c
}

// CHECK-LABEL: @stores
// CHECK-NOT: tt.load
// CHECK: scf.for
// CHECK-NEXT: tt.load
// REMARK-DAG: remark: this loop is not pipelined: its tt.store may write what a later iteration loads
tt.func @stores(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !pointers, %b: !b, %zero: !c, %n: i32) -> !c {
  %loop = scf.for %i = %n to %n step %n iter_args(%sum = %zero) -> !c : i32 {
    %x = tt.load %p : !pointers
    %a = ttg.convert_layout %x : !tile -> !a
    %next = tt.dot %a, %b, %sum : !a * !b -> !c
    tt.store %q, %x : !pointers
    scf.yield %next : !c
  }
  tt.return %loop : !c
}

// Through another parameter and in another type, the store is not one that the load may rely on.
// CHECK-LABEL: @stores_elsewhere
// CHECK: scf.for
// CHECK-NEXT: ttg.async_wait
tt.func @stores_elsewhere(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !sums, %b: !b, %zero: !c, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p : !pointers
    %a = ttg.convert_layout %x : !tile -> !a
    %product = tt.dot %a, %b, %zero : !a * !b -> !c
    tt.store %q, %product : !sums
  }
  tt.return
}

// The two pointers change places, so neither belongs to one parameter.
// CHECK-LABEL: @exchanges_arrays
// CHECK-NEXT: scf.for
// CHECK-NEXT: tt.load
tt.func @exchanges_arrays(%p: !pointers, %q: !pointers, %b: !b, %zero: !c, %n: i32) {
  scf.for %i = %n to %n step %n iter_args(%from = %p, %to = %q) -> (!pointers, !pointers) : i32 {
    %x = tt.load %from : !pointers
    %a = ttg.convert_layout %x : !tile -> !a
    %product = tt.dot %a, %b, %zero : !a * !b -> !c
    %wide = tt.bitcast %to : !pointers -> tensor<64x64x!tt.ptr<f32>, #blocked>
    %moved = ttg.convert_layout %wide : tensor<64x64x!tt.ptr<f32>, #blocked> -> !sums
    tt.store %moved, %product : !sums
    scf.yield %to, %from : !pointers, !pointers
  }
  tt.return
}

// CHECK-LABEL: @asks_for_stages
// CHECK: ttg.local_alloc : () -> !ttg.memdesc<4x64x64xf16
// CHECK: scf.for
// CHECK-NEXT: ttg.async_wait {num = 2 : i32}
// CHECK: %[[X:.*]] = ttg.local_load {{.*}} -> tensor<64x64xf16, #blocked>
// CHECK-NEXT: arith.extf %[[X]]
// ONE-LABEL: @asks_for_stages
// ONE: !ttg.memdesc<4x64x64xf16
tt.func @asks_for_stages(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !results, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p : !pointers
    %wide = arith.extf %x : !tile to tensor<64x64xf32, #blocked>
    tt.store %q, %wide : !results
  } {tt.num_stages = 4 : i32}
  tt.return
}

// CHECK-LABEL: @two_iterations
// CHECK: ttg.local_alloc : () -> !ttg.memdesc<2x64x64xf16
tt.func @two_iterations(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !results) {
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  scf.for %i = %one to %three step %one : i32 {
    %x = tt.load %p : !pointers
    %wide = arith.extf %x : !tile to tensor<64x64xf32, #blocked>
    tt.store %q, %wide : !results
  } {tt.num_stages = 4 : i32}
  tt.return
}

// CHECK-LABEL: @must_not_fire
// CHECK-COUNT-4: scf.for {{.*}} {{[{]$}}{{[[:space:]]+}}%{{[0-9]+}} = tt.load %arg{{[0-9]+}} {{[{:]}}
// REMARK-DAG: remark: this loop is not pipelined: no load may pass its gpu.barrier
// REMARK-DAG: remark: this loop is not pipelined: it has no load whose address can be computed early
// REMARK-DAG: remark: this loop is not pipelined: it has no load whose address can be computed early
tt.func @must_not_fire(%p: !pointers, %q: !pointers, %list: !tt.ptr<i32>, %n: i32) -> !tt.ptr<i32> {
  scf.for %no_dot = %n to %n step %n : i32 {
    %x = tt.load %p : !pointers
    tt.store %q, %x : !pointers
  }
  scf.for %synchronizes = %n to %n step %n : i32 {
    %x = tt.load %p : !pointers
    gpu.barrier
    tt.store %q, %x : !pointers
  } {tt.num_stages = 3 : i32}
  scf.for %volatile = %n to %n step %n : i32 {
    %x = tt.load %p {isVolatile = true} : !pointers
    tt.store %q, %x : !pointers
  } {tt.num_stages = 3 : i32}
  %end = scf.for %chases = %n to %n step %n iter_args(%node = %list) -> !tt.ptr<i32> : i32 {
    %link = tt.load %node : !tt.ptr<i32>
    %next = tt.addptr %node, %link : !tt.ptr<i32>, i32
    scf.yield %next : !tt.ptr<i32>
  } {tt.num_stages = 3 : i32}
  tt.return %end : !tt.ptr<i32>
}

}
