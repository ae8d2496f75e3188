// RUN: tt-opt --remove-layout-conversions %s | FileCheck %s --implicit-check-not=convert_layout
// A second run finds the same conversions.
// RUN: tt-opt --remove-layout-conversions --remove-layout-conversions %s \
// RUN:   | FileCheck %s --implicit-check-not=convert_layout

// A function's arguments and results keep their layouts, so they stand in for anchors.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [16, 2], warpsPerCTA = [1, 4], order = [0, 1]}>
#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 8]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
!rows = tensor<64x64xf32, #rows>
!columns = tensor<64x64xf32, #columns>
!mma = tensor<64x64xf32, #mma>
!a = tensor<64x64xf16, #a>
!b = tensor<64x64xf16, #b>
!line = tensor<64xi32, #line>
!long = tensor<128xi32, #line>
!copies = tensor<128xi32, #ttg.slice<{dim = 0, parent = #rows}>>
!down = tensor<64xi32, #ttg.slice<{dim = 1, parent = #rows}>>
!across = tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>>

// CHECK-DAG: #[[ROWS:.*]] = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [2, 16],
// CHECK-DAG: #[[COLUMNS:.*]] = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [16, 2],
module attributes {"ttg.num-warps" = 4 : i32} {

// CHECK-LABEL: @there_and_back
// CHECK: math.exp %arg0 : tensor<64x64xf32, #[[ROWS]]>
tt.func @there_and_back(%x: !rows) -> !rows {
  %0 = ttg.convert_layout %x : !rows -> !columns
  %1 = math.exp %0 : !columns
  %2 = ttg.convert_layout %1 : !columns -> !rows
  tt.return %2 : !rows
}

// CHECK-LABEL: @at_the_narrowest
// CHECK: %[[NARROW:.*]] = arith.truncf
// CHECK: ttg.convert_layout %[[NARROW]]
// CHECK: arith.extf
tt.func @at_the_narrowest(%x: !rows) -> !columns {
  %0 = ttg.convert_layout %x : !rows -> !columns
  %1 = arith.truncf %0 : !columns to tensor<64x64xf16, #columns>
  %2 = arith.extf %1 : tensor<64x64xf16, #columns> to !columns
  tt.return %2 : !columns
}

// CHECK-LABEL: @before_a_broadcast
// CHECK: ttg.convert_layout %arg0 : tensor<64x1xf32
tt.func @before_a_broadcast(%x: tensor<64x1xf32, #rows>) -> !columns {
  %0 = tt.broadcast %x : tensor<64x1xf32, #rows> -> !rows
  %1 = ttg.convert_layout %0 : !rows -> !columns
  tt.return %1 : !columns
}

// CHECK-LABEL: @shared_by_users
// CHECK: %[[ONCE:.*]] = ttg.convert_layout %arg0
// CHECK: math.exp %[[ONCE]]
// CHECK: math.sin %[[ONCE]]
tt.func @shared_by_users(%x: !rows) -> (!columns, !columns) {
  %0 = math.exp %x : !rows
  %1 = math.sin %x : !rows
  %2 = ttg.convert_layout %0 : !rows -> !columns
  %3 = ttg.convert_layout %1 : !rows -> !columns
  tt.return %2, %3 : !columns, !columns
}

// CHECK-LABEL: @small_load_is_repeated
// CHECK-COUNT-2: tt.load
tt.func @small_load_is_repeated(%base: !tt.ptr<i32>) -> (!down, !across) {
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : !line
  %bases = tt.splat %base : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #line>
  %pointers = tt.addptr %bases, %range : tensor<64x!tt.ptr<i32>, #line>, !line
  %x = tt.load %pointers : tensor<64x!tt.ptr<i32>, #line>
  %0 = ttg.convert_layout %x : !line -> !down
  %1 = ttg.convert_layout %x : !line -> !across
  tt.return %0, %1 : !down, !across
}

// CHECK-LABEL: @volatile_load_is_not
// CHECK: tt.load
// CHECK-NEXT: ttg.convert_layout
// CHECK-NEXT: tt.return
tt.func @volatile_load_is_not(%base: !tt.ptr<i32>) -> (!down, !across) {
  %pointers = tt.splat %base : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #line>
  %x = tt.load %pointers {isVolatile = true} : tensor<64x!tt.ptr<i32>, #line>
  %0 = ttg.convert_layout %x : !line -> !down
  %1 = ttg.convert_layout %x : !line -> !across
  tt.return %0, %1 : !down, !across
}

// The store stays wide, and its data is converted after narrowing.
// CHECK-LABEL: @wide_store
// CHECK: %[[NARROW:.*]] = arith.truncf %arg1 {{.*}} #mma>
// CHECK: ttg.convert_layout %[[NARROW]]
// CHECK: tt.store {{.*}} #[[ROWS]]>
tt.func @wide_store(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %x: !mma) {
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32, #line>
  %index = tt.reshape %range : tensor<4096xi32, #line> -> tensor<64x64xi32, #rows>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<64x64x!tt.ptr<f16>, #rows>
  %pointers = tt.addptr %bases, %index : tensor<64x64x!tt.ptr<f16>, #rows>, tensor<64x64xi32, #rows>
  %0 = ttg.convert_layout %x : !mma -> !rows
  %1 = arith.truncf %0 : !rows to tensor<64x64xf16, #rows>
  tt.store %pointers, %1 : tensor<64x64x!tt.ptr<f16>, #rows>
  tt.return
}

// If warps loaded copies, one of them could see what another has already stored.
// CHECK-LABEL: @updated_in_place
// CHECK: ttg.convert_layout
// CHECK-LABEL: @only_read
tt.func @updated_in_place(%base: !tt.ptr<i32>) -> !copies {
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : !long
  %bases = tt.splat %base : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>, #line>
  %pointers = tt.addptr %bases, %range : tensor<128x!tt.ptr<i32>, #line>, !long
  %x = tt.load %pointers : tensor<128x!tt.ptr<i32>, #line>
  tt.store %pointers, %range : tensor<128x!tt.ptr<i32>, #line>
  %0 = ttg.convert_layout %x : !long -> !copies
  tt.return %0 : !copies
}
tt.func @only_read(%base: !tt.ptr<i32>) -> !copies {
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : !long
  %bases = tt.splat %base : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>, #line>
  %pointers = tt.addptr %bases, %range : tensor<128x!tt.ptr<i32>, #line>, !long
  %x = tt.load %pointers : tensor<128x!tt.ptr<i32>, #line>
  %0 = ttg.convert_layout %x : !long -> !copies
  tt.return %0 : !copies
}

// The accumulator and its row maximum stay in the mma layout; the conversion runs in the branch.
// CHECK-LABEL: @accumulator
// CHECK: scf.for {{.*}} -> (tensor<64x64xf32, #mma>)
// CHECK: }) : (tensor<64x64xf32, #mma>)
// CHECK: scf.if
// CHECK-NEXT: ttg.convert_layout
tt.func private @emit(%x: !rows)
tt.func @accumulator(%a: !a, %b: !b, %n: i32, %flag: i1) {
  %zero = arith.constant dense<0.0> : !rows
  %last = scf.for %i = %n to %n step %n iter_args(%sum = %zero) -> !rows : i32 {
    %0 = ttg.convert_layout %sum : !rows -> !mma
    %1 = tt.dot %a, %b, %0 : !a * !b -> !mma
    %2 = ttg.convert_layout %1 : !mma -> !rows
    %3 = "tt.reduce"(%2) <{axis = 1 : i32}> ({
    ^bb0(%x: f32, %y: f32):
      %z = arith.maxnumf %x, %y : f32
      tt.reduce.return %z : f32
    }) : (!rows) -> tensor<64xf32, #ttg.slice<{dim = 1, parent = #rows}>>
    %4 = tt.expand_dims %3 {axis = 1 : i32} : tensor<64xf32, #ttg.slice<{dim = 1, parent = #rows}>> -> tensor<64x1xf32, #rows>
    %5 = tt.broadcast %4 : tensor<64x1xf32, #rows> -> !rows
    %6 = arith.subf %2, %5 : !rows
    scf.if %flag {
      tt.call @emit(%6) : (!rows) -> ()
    }
    scf.yield %6 : !rows
  }
  tt.return
}

// CHECK-LABEL: @while_and_branches
// CHECK: scf.while {{.*}} (tensor<64x64xf32, #[[ROWS]]>) -> tensor<64x64xf32, #[[ROWS]]>
// CHECK: ^bb1(%{{.*}}: tensor<64x64xf32, #[[ROWS]]>)
tt.func @while_and_branches(%x: !rows, %flag: i1) -> !rows {
  %0 = ttg.convert_layout %x : !rows -> !columns
  %1 = scf.while (%y = %0) : (!columns) -> !columns {
    scf.condition(%flag) %y : !columns
  } do {
  ^bb0(%y: !columns):
    %z = arith.addf %y, %0 : !columns
    scf.yield %z : !columns
  }
  cf.cond_br %flag, ^join(%0 : !columns), ^join(%1 : !columns)
^join(%2: !columns):
  %3 = ttg.convert_layout %2 : !columns -> !rows
  tt.return %3 : !rows
}

// Offsets that two layouts want are carried as a scalar.
// CHECK-LABEL: @carried_offsets
// CHECK: scf.for {{.*}} -> (i32)
tt.func private @use(%down: !down, %across: !across)
tt.func @carried_offsets(%n: i32) {
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : !line
  %step = arith.constant dense<64> : !line
  %last = scf.for %i = %n to %n step %n iter_args(%offsets = %range) -> !line : i32 {
    %0 = ttg.convert_layout %offsets : !line -> !down
    %1 = ttg.convert_layout %offsets : !line -> !across
    tt.call @use(%0, %1) : (!down, !across) -> ()
    %next = arith.addi %offsets, %step : !line
    scf.yield %next : !line
  }
  tt.return
}

// So are pointers that serve two accesses. Their steps are summed in 64 bits.
// CHECK-LABEL: @carried_pointers
// CHECK: scf.for {{.*}} -> (i64)
// CHECK: arith.extsi %arg1 : i32 to i64
tt.func @carried_pointers(%base: !tt.ptr<i32>, %n: i32) {
  %bases = tt.splat %base : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #line>
  %step = tt.splat %n : i32 -> !line
  %last = scf.for %i = %n to %n step %n iter_args(%at = %bases) -> tensor<64x!tt.ptr<i32>, #line> : i32 {
    %x = tt.load %at : tensor<64x!tt.ptr<i32>, #line>
    %0 = ttg.convert_layout %x : !line -> !down
    %y = tt.load %at : tensor<64x!tt.ptr<i32>, #line>
    %1 = ttg.convert_layout %y : !line -> !across
    tt.call @use(%0, %1) : (!down, !across) -> ()
    %next = tt.addptr %at, %step : tensor<64x!tt.ptr<i32>, #line>, !line
    scf.yield %next : tensor<64x!tt.ptr<i32>, #line>
  }
  tt.return
}

// Warps hold copies of an operand, so neither a load nor a slow op is done in its layout.
// CHECK-LABEL: @dot_operand
// CHECK: math.exp {{.*}} #[[ROWS]]>
// CHECK-NEXT: ttg.convert_layout
tt.func @dot_operand(%pointers: tensor<64x64x!tt.ptr<f16>, #rows>) -> !b {
  %0 = tt.load %pointers : tensor<64x64x!tt.ptr<f16>, #rows>
  %1 = math.exp %0 : tensor<64x64xf16, #rows>
  %2 = ttg.convert_layout %1 : tensor<64x64xf16, #rows> -> !b
  tt.return %2 : !b
}

// CHECK-LABEL: @shape_ops
// CHECK: tt.trans {{.*}} -> tensor<64x64xf32, #[[COLUMNS]]>
tt.func @shape_ops(%x: !rows) -> !columns {
  %0 = ttg.convert_layout %x : !rows -> !columns
  %1 = tt.reshape %0 : !columns -> tensor<2048x2xf32, #rows>
  %2, %3 = tt.split %1 : tensor<2048x2xf32, #rows> -> tensor<2048xf32, #line>
  %4 = tt.join %3, %2 : tensor<2048xf32, #line> -> tensor<2048x2xf32, #rows>
  %5 = tt.reshape %4 : tensor<2048x2xf32, #rows> -> !columns
  %6 = tt.trans %5 {order = array<i32: 1, 0>} : !columns -> !rows
  %7 = ttg.convert_layout %6 : !rows -> !columns
  tt.return %7 : !columns
}
}
