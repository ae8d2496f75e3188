// RUN: tt-opt --insert-barriers %s | FileCheck %s --implicit-check-not=gpu.barrier
// RUN: tt-opt --insert-barriers --insert-barriers %s | FileCheck %s --implicit-check-not=gpu.barrier

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [0, 1]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!tile = tensor<32x32xf32, #rows>
!turned = tensor<32x32xf32, #columns>
!pointers = tensor<32x32x!tt.ptr<f32>, #rows>
!buffer = !ttg.memdesc<32x32xf32, #shared, #ttg.shared_memory, mutable>
!stages = !ttg.memdesc<2x32x32xf32, #shared, #ttg.shared_memory, mutable>

module attributes {"ttg.num-warps" = 4 : i32} {

// CHECK-LABEL: @one_for_two_buffers
// CHECK-COUNT-2: ttg.local_alloc
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_load
tt.func @one_for_two_buffers(%x: !tile) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  %b = ttg.local_alloc %x : (!tile) -> !buffer
  %y = ttg.local_load %a : !buffer -> !turned
  %z = ttg.local_load %b : !buffer -> !turned
  tt.return
}

// CHECK-LABEL: @reused_bytes
// CHECK: ttg.convert_layout
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.convert_layout
tt.func @reused_bytes(%x: !tile) {
  %t = ttg.convert_layout %x : !tile -> !turned
  %u = ttg.convert_layout %t : !turned -> !tile
  tt.return
}

// The conversion's own barrier and the kernel's count.
// CHECK-LABEL: @barriers_already_there
// CHECK: ttg.local_load
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_store
tt.func @barriers_already_there(%x: !tile) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  %t = ttg.convert_layout %x : !tile -> !turned
  %y = ttg.local_load %a : !buffer -> !turned
  gpu.barrier
  ttg.local_store %x, %a : !tile -> !buffer
  tt.return
}

// CHECK-LABEL: @across_the_back_edge
// CHECK: scf.for
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_alloc
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_load
tt.func @across_the_back_edge(%x: !tile, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %a = ttg.local_alloc %x : (!tile) -> !buffer
    %y = ttg.local_load %a : !buffer -> !turned
  }
  tt.return
}

// CHECK-LABEL: @first_iteration_only
// CHECK: gpu.barrier
// CHECK-NEXT: scf.for
// CHECK-NEXT: scf.for
tt.func @first_iteration_only(%x: !tile, %n: i32) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  scf.for %i = %n to %n step %n : i32 {
    scf.for %j = %n to %n step %n : i32 {
      %y = ttg.local_load %a : !buffer -> !turned
    }
  }
  tt.return
}

// CHECK-LABEL: @barrier_may_be_skipped
// CHECK: scf.if
// CHECK-NEXT: gpu.barrier
// CHECK: gpu.barrier
// CHECK-NEXT: ttg.local_load
tt.func @barrier_may_be_skipped(%x: !tile, %flag: i1) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  scf.if %flag {
    gpu.barrier
  }
  %y = ttg.local_load %a : !buffer -> !turned
  tt.return
}

// CHECK-LABEL: @while_loop
// CHECK: gpu.barrier
// CHECK-NEXT: ttg.local_load
// CHECK: gpu.barrier
// CHECK-NEXT: ttg.local_store
tt.func @while_loop(%x: !tile, %flag: i1) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  %last = scf.while (%before = %a) : (!buffer) -> !buffer {
    %y = ttg.local_load %before : !buffer -> !turned
    scf.condition(%flag) %before : !buffer
  } do {
  ^body(%after: !buffer):
    ttg.local_store %x, %after : !tile -> !buffer
    scf.yield %after : !buffer
  }
  tt.return
}

// CHECK-LABEL: @branches
// CHECK: ^bb1({{.*}} preds
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_store
// CHECK: ^bb2({{.*}} pred:
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_load
tt.func @branches(%x: !tile, %flag: i1) {
  %a = ttg.local_alloc : () -> !buffer
  cf.br ^again(%a : !buffer)
^again(%written: !buffer):
  ttg.local_store %x, %written : !tile -> !buffer
  cf.cond_br %flag, ^again(%written : !buffer), ^done(%written : !buffer)
^done(%read: !buffer):
  %y = ttg.local_load %read : !buffer -> !turned
  tt.return
}

// CHECK-LABEL: @different_stages
// CHECK: ttg.local_load
// CHECK-NEXT: ttg.local_store
tt.func @different_stages(%x: !tile) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %a = ttg.local_alloc : () -> !stages
  %first = ttg.memdesc_index %a[%zero] : !stages -> !buffer
  %second = ttg.memdesc_index %a[%one] : !stages -> !buffer
  %y = ttg.local_load %first : !buffer -> !turned
  ttg.local_store %x, %second : !tile -> !buffer
  tt.return
}

// CHECK-LABEL: @pipelined
// CHECK: scf.for
// CHECK-NEXT: ttg.async_wait
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.async_copy
// CHECK: ttg.async_wait {num = 0
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.convert_layout
tt.func @pipelined(%x: !tile, %p: !pointers, %n: i32, %m: i32) {
  %a = ttg.local_alloc : () -> !stages
  %first = ttg.memdesc_index %a[%n] : !stages -> !buffer
  %second = ttg.memdesc_index %a[%m] : !stages -> !buffer
  %copy = ttg.async_copy_global_to_local %p, %first : !pointers -> !buffer
  %group = ttg.async_commit_group
  %last:2 = scf.for %i = %n to %n step %n iter_args(%read = %first, %filled = %second) -> (!buffer, !buffer) : i32 {
    %ready = ttg.async_wait {num = 0 : i32}
    %next = ttg.async_copy_global_to_local %p, %filled : !pointers -> !buffer
    %next_group = ttg.async_commit_group
    %y = ttg.local_load %read : !buffer -> !turned
    scf.yield %filled, %read : !buffer, !buffer
  }
  %drained = ttg.async_wait {num = 0 : i32}
  %t = ttg.convert_layout %x : !tile -> !turned
  tt.return
}

// CHECK-LABEL: @reads
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_load
tt.func private @reads(%a: !buffer) {
  %y = ttg.local_load %a : !buffer -> !turned
  tt.return
}

// CHECK-LABEL: @calls
// CHECK: tt.call
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_store
tt.func @calls(%x: !tile) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  tt.call @reads(%a) : (!buffer) -> ()
  ttg.local_store %x, %a : !tile -> !buffer
  tt.return
}

// Each thread meets only the bytes that it wrote itself.
// CHECK-LABEL: @one_store_to_stages
tt.func @one_store_to_stages(%x: !tile, %first: i32, %end: i32, %step: i32) {
  %stages = ttg.local_alloc : () -> !stages
  scf.for %i = %first to %end step %step : i32 {
    %stage = ttg.memdesc_index %stages[%i] : !stages -> !buffer
    ttg.local_store %x, %stage : !tile -> !buffer
  }
  tt.return
}

// CHECK-LABEL: @two_layouts_to_stages
// CHECK: gpu.barrier
// CHECK-NEXT: ttg.local_store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.local_store
tt.func @two_layouts_to_stages(%x: !tile, %y: !turned, %first: i32, %end: i32, %step: i32) {
  %stages = ttg.local_alloc : () -> !stages
  scf.for %i = %first to %end step %step : i32 {
    %stage = ttg.memdesc_index %stages[%i] : !stages -> !buffer
    ttg.local_store %x, %stage : !tile -> !buffer
    ttg.local_store %y, %stage : !turned -> !buffer
  }
  tt.return
}

}
