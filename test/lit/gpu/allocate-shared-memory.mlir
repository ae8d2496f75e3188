// RUN: tt-opt --allocate-shared-memory %s | FileCheck %s
// RUN: tt-opt --allocate-shared-memory --allocate-shared-memory %s | FileCheck %s

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [0, 1]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!tile = tensor<32x32xf32, #rows>
!turned = tensor<32x32xf32, #columns>
!pointers = tensor<32x32x!tt.ptr<f32>, #rows>
!buffer = !ttg.memdesc<32x32xf32, #shared, #ttg.shared_memory, mutable>
!stages = !ttg.memdesc<2x32x32xf32, #shared, #ttg.shared_memory, mutable>

// The total is that of the function that needs most.
// CHECK: module attributes {{.*}}ttg.shared = 12288 : i32
module attributes {"ttg.num-warps" = 4 : i32} {

// CHECK-LABEL: @one_after_another
// CHECK: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.convert_layout {{.*}}offset = 0 :
tt.func @one_after_another(%x: !tile) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  %y = ttg.local_load %a : !buffer -> !tile
  %b = ttg.local_alloc %y : (!tile) -> !buffer
  %z = ttg.local_load %b : !buffer -> !tile
  %t = ttg.convert_layout %z : !tile -> !turned
  tt.return
}

// CHECK-LABEL: @live_through_a_view
// CHECK: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.convert_layout {{.*}}offset = 8192 :
tt.func @live_through_a_view(%x: !tile, %i: i32) {
  %a = ttg.local_alloc : () -> !stages
  %view = ttg.memdesc_index %a[%i] : !stages -> !buffer
  %t = ttg.convert_layout %x : !tile -> !turned
  ttg.local_store %x, %view : !tile -> !buffer
  tt.return
}

// CHECK-LABEL: @live_through_a_select_and_a_branch
// CHECK: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.local_alloc {{.*}}offset = 4096 :
// CHECK: ttg.local_alloc {{.*}}offset = 8192 :
tt.func @live_through_a_select_and_a_branch(%x: !tile, %flag: i1) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  %b = ttg.local_alloc %x : (!tile) -> !buffer
  %either = arith.select %flag, %a, %b : !buffer
  cf.br ^next(%either : !buffer)
^next(%chosen: !buffer):
  %c = ttg.local_alloc %x : (!tile) -> !buffer
  %y = ttg.local_load %chosen : !buffer -> !tile
  tt.return
}

// The next iteration reads %a again.
// CHECK-LABEL: @live_around_a_loop
// CHECK: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.convert_layout {{.*}}offset = 4096 :
// CHECK: ttg.convert_layout {{.*}}offset = 0 :
tt.func @live_around_a_loop(%x: !tile, %n: i32) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  scf.for %i = %n to %n step %n : i32 {
    %y = ttg.local_load %a : !buffer -> !tile
    %t = ttg.convert_layout %y : !tile -> !turned
  }
  %u = ttg.convert_layout %x : !tile -> !turned
  tt.return
}

// CHECK-LABEL: @branches_share
// CHECK-COUNT-2: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.convert_layout {{.*}}offset = 4096 :
tt.func @branches_share(%x: !tile, %flag: i1) {
  %chosen = scf.if %flag -> !buffer {
    %a = ttg.local_alloc %x : (!tile) -> !buffer
    scf.yield %a : !buffer
  } else {
    %b = ttg.local_alloc %x : (!tile) -> !buffer
    scf.yield %b : !buffer
  }
  %t = ttg.convert_layout %x : !tile -> !turned
  %y = ttg.local_load %chosen : !buffer -> !tile
  tt.return
}

// CHECK-LABEL: @copy_in_flight
// CHECK: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.convert_layout {{.*}}offset = 4096 :
// CHECK: ttg.convert_layout {{.*}}offset = 0 :
tt.func @copy_in_flight(%x: !tile, %p: !pointers) {
  %a = ttg.local_alloc : () -> !buffer
  %copy = ttg.async_copy_global_to_local %p, %a : !pointers -> !buffer
  %group = ttg.async_commit_group
  %too_early = ttg.async_wait {num = 1 : i32}
  %t = ttg.convert_layout %x : !tile -> !turned
  %empty_group = ttg.async_commit_group
  %done = ttg.async_wait {num = 1 : i32}
  %u = ttg.convert_layout %x : !tile -> !turned
  tt.return
}

// CHECK-LABEL: @callee
// CHECK: ttg.convert_layout {{.*}}offset = 4096 :
tt.func private @callee(%x: !tile) {
  %t = ttg.convert_layout %x : !tile -> !turned
  tt.return
}

// CHECK-LABEL: @caller
// CHECK-COUNT-2: ttg.local_alloc {{.*}}offset = 0 :
tt.func @caller(%x: !tile) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  tt.call @callee(%x) : (!tile) -> ()
  %y = ttg.local_load %a : !buffer -> !tile
  %b = ttg.local_alloc %x : (!tile) -> !buffer
  tt.call @callee(%x) : (!tile) -> ()
  %z = ttg.local_load %b : !buffer -> !tile
  tt.return
}

// CHECK-LABEL: @aligned
// CHECK: ttg.local_alloc {{.*}}offset = 0 :
// CHECK: ttg.local_alloc {{.*}}offset = 8192 :
tt.func @aligned(%x: !tile) {
  %a = ttg.local_alloc %x : (!tile) -> !buffer
  %b = ttg.local_alloc %x {alignment = 8192 : i32} : (!tile) -> !buffer
  ttg.local_dealloc %a : !buffer
  tt.return
}

// Apart, so that the second needs no barrier before it.
// CHECK-LABEL: @small_scratch
// CHECK: ttg.convert_layout {{.*}}offset = 0 :
// CHECK: ttg.convert_layout {{.*}}offset = 1024 :
tt.func @small_scratch(%x: tensor<16x16xf32, #rows>) {
  %t = ttg.convert_layout %x : tensor<16x16xf32, #rows> -> tensor<16x16xf32, #columns>
  %u = ttg.convert_layout %t : tensor<16x16xf32, #columns> -> tensor<16x16xf32, #rows>
  tt.return
}

}
