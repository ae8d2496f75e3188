// What the layout passes make of whole kernels.
// RUN: tt-opt --split-input-file --convert-to-gpu --coalesce --remove-layout-conversions \
// RUN:   --mlir-print-local-scope %s | FileCheck %s --implicit-check-not=convert_layout

// Loads of two widths agree on the layout that keeps both at 16 bytes.
// CHECK-LABEL: @two_widths
// CHECK-COUNT-2: tt.load {{.*}}sizePerThread = [8]
// CHECK: tt.store {{.*}}sizePerThread = [8]
!halves = tensor<1024x!tt.ptr<f16>>
!floats = tensor<1024x!tt.ptr<f32>>
tt.func @two_widths(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %as = tt.splat %a : !tt.ptr<f16> -> !halves
  %bs = tt.splat %b : !tt.ptr<f32> -> !floats
  %halves = tt.addptr %as, %range : !halves, tensor<1024xi32>
  %floats = tt.addptr %bs, %range : !floats, tensor<1024xi32>
  %x = tt.load %halves : !halves
  %y = tt.load %floats : !floats
  %narrow = arith.truncf %y : tensor<1024xf32> to tensor<1024xf16>
  %sum = arith.addf %x, %narrow : tensor<1024xf16>
  tt.store %halves, %sum : !halves
  tt.return
}

// -----

// A wider store gets its lanes side by side again, by shuffling the narrow values.
// CHECK-LABEL: @widening_copy
// CHECK: %[[X:.*]] = tt.load {{.*}}sizePerThread = [8]
// CHECK: ttg.convert_layout %[[X]] {{.*}} lane = {{\[}}[4], [8], [16], [32], [64]], warp = {{\[}}[256], [512]]
!halves = tensor<1024x!tt.ptr<f16>>
!floats = tensor<1024x!tt.ptr<f32>>
tt.func @widening_copy(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %as = tt.splat %a : !tt.ptr<f16> -> !halves
  %bs = tt.splat %b : !tt.ptr<f32> -> !floats
  %halves = tt.addptr %as, %range : !halves, tensor<1024xi32>
  %floats = tt.addptr %bs, %range : !floats, tensor<1024xi32>
  %x = tt.load %halves : !halves
  %wide = arith.extf %x : tensor<1024xf16> to tensor<1024xf32>
  tt.store %floats, %wide : !floats
  tt.return
}

// -----

// Each row stays in one warp, and its sum is stored from there.
// CHECK-LABEL: @row_sums
// CHECK: tt.load {{.*}}sizePerThread = [1, 4], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1]
!tile = tensor<4x512x!tt.ptr<f32>>
tt.func @row_sums(%in: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f32>) {
  %range = tt.make_range {start = 0 : i32, end = 2048 : i32} : tensor<2048xi32>
  %index = tt.reshape %range : tensor<2048xi32> -> tensor<4x512xi32>
  %ins = tt.splat %in : !tt.ptr<f32> -> !tile
  %sources = tt.addptr %ins, %index : !tile, tensor<4x512xi32>
  %x = tt.load %sources : !tile
  %sums = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tt.reduce.return %c : f32
  }) : (tensor<4x512xf32>) -> tensor<4xf32>
  %row = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
  %outs = tt.splat %out : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
  %targets = tt.addptr %outs, %row : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
  tt.store %targets, %sums : tensor<4x!tt.ptr<f32>>
  tt.return
}

// -----

// A transposing copy keeps its conversion, though no access is wide.
// CHECK-LABEL: @transpose
// CHECK: tt.load {{.*}}order = [1, 0]
// CHECK: ttg.convert_layout
// CHECK: tt.store {{.*}}order = [0, 1]
!tile = tensor<64x64x!tt.ptr<f32>>
tt.func @transpose(%in: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %rows = tt.reshape %range : tensor<4096xi32> -> tensor<64x64xi32>
  %columns = tt.trans %rows {order = array<i32: 1, 0>} : tensor<64x64xi32> -> tensor<64x64xi32>
  %ins = tt.splat %in : !tt.ptr<f32> -> !tile
  %outs = tt.splat %out : !tt.ptr<f32> -> !tile
  %sources = tt.addptr %ins, %rows : !tile, tensor<64x64xi32>
  %targets = tt.addptr %outs, %columns : !tile, tensor<64x64xi32>
  %x = tt.load %sources : !tile
  tt.store %targets, %x : !tile
  tt.return
}

// -----

// Each row's scale is slow to compute, so a thread takes one row rather than a column of them.
// CHECK-LABEL: @slow_rows
// CHECK: math.log {{.*}}threadsPerWarp = [16, 2], warpsPerCTA = [4, 1]
// CHECK: tt.reduce
// CHECK: tensor<64x16xf32, #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [16, 2]
!column = tensor<64x1x!tt.ptr<f32>>
!row = tensor<1x16x!tt.ptr<f32>>
tt.func @slow_rows(%x: !tt.ptr<f32>, %table: !tt.ptr<f32>) -> f32 {
  %i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %down = tt.expand_dims %i {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> !column
  %x_at = tt.addptr %xs, %down : !column, tensor<64x1xi32>
  %v = tt.load %x_at : !column
  %scale = math.log %v : tensor<64x1xf32>
  %j = tt.make_range {start = 0 : i32, end = 16 : i32} : tensor<16xi32>
  %across = tt.expand_dims %j {axis = 0 : i32} : tensor<16xi32> -> tensor<1x16xi32>
  %tables = tt.splat %table : !tt.ptr<f32> -> !row
  %table_at = tt.addptr %tables, %across : !row, tensor<1x16xi32>
  %levels = tt.load %table_at : !row
  %a = tt.broadcast %scale : tensor<64x1xf32> -> tensor<64x16xf32>
  %b = tt.broadcast %levels : tensor<1x16xf32> -> tensor<64x16xf32>
  %gaps = arith.subf %a, %b : tensor<64x16xf32>
  %least = "tt.reduce"(%gaps) <{axis = 1 : i32}> ({
  ^bb0(%p: f32, %q: f32):
    %r = arith.minnumf %p, %q : f32
    tt.reduce.return %r : f32
  }) : (tensor<64x16xf32>) -> tensor<64xf32>
  %total = "tt.reduce"(%least) <{axis = 0 : i32}> ({
  ^bb0(%p: f32, %q: f32):
    %r = arith.addf %p, %q : f32
    tt.reduce.return %r : f32
  }) : (tensor<64xf32>) -> f32
  tt.return %total : f32
}

// -----

// A scan down the columns is worth two conversions, between which each thread has a run of a column.
// CHECK-LABEL: @scan_across_rows
// CHECK: ttg.convert_layout
// CHECK: "tt.scan"
// CHECK: }) : (tensor<64x64xf32, #ttg.blocked<{sizePerThread = [32, 1]
// CHECK: ttg.convert_layout
!pointers = tensor<64x64x!tt.ptr<f32>>
tt.func @scan_across_rows(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %at = tt.reshape %range : tensor<4096xi32> -> tensor<64x64xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> !pointers
  %p = tt.addptr %xs, %at : !pointers, tensor<64x64xi32>
  %tile = tt.load %p : !pointers
  %sums = "tt.scan"(%tile) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tt.scan.return %sum : f32
  }) : (tensor<64x64xf32>) -> tensor<64x64xf32>
  tt.store %p, %sums : !pointers
  tt.return
}

// -----

// Indices from memory often ascend, so a scatter's atomics keep their lanes side by side.
// CHECK-LABEL: @scatter_add
// CHECK: %[[INDEX:.*]] = tt.load {{.*}}sizePerThread = [4]
// CHECK: ttg.convert_layout %[[INDEX]]
// CHECK: tt.atomic_rmw {{.*}}sizePerThread = [1]
!indices = tensor<512x!tt.ptr<i32>>
!floats = tensor<512x!tt.ptr<f32>>
tt.func @scatter_add(%in: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f32>) {
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %ones = arith.constant dense<1.0> : tensor<512xf32>
  %ins = tt.splat %in : !tt.ptr<i32> -> !indices
  %sources = tt.addptr %ins, %range : !indices, tensor<512xi32>
  %index = tt.load %sources : !indices
  %outs = tt.splat %out : !tt.ptr<f32> -> !floats
  %targets = tt.addptr %outs, %index : !floats, tensor<512xi32>
  tt.atomic_rmw fadd, relaxed, gpu, %targets, %ones : (!floats, tensor<512xf32>) -> tensor<512xf32>
  tt.return
}

// -----

// In the layout of the load, two warps would each write half of a sector.
// CHECK-LABEL: @transpose_to_odd_rows
// CHECK: %[[X:.*]] = tt.load {{.*}}sizePerThread = [8, 1]
// CHECK: ttg.convert_layout %[[X]]
// CHECK: tt.store {{.*}}threadsPerWarp = [1, 32]
!tile = tensor<32x32x!tt.ptr<f16>>
!offsets = tensor<32x32xi32>
tt.func @transpose_to_odd_rows(%in: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f16>) {
  %range = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
  %row = tt.expand_dims %range {axis = 1 : i32} : tensor<32xi32> -> tensor<32x1xi32>
  %column = tt.expand_dims %range {axis = 0 : i32} : tensor<32xi32> -> tensor<1x32xi32>
  %rows = tt.broadcast %row : tensor<32x1xi32> -> !offsets
  %columns = tt.broadcast %column : tensor<1x32xi32> -> !offsets
  %height = arith.constant dense<288> : !offsets
  %width = arith.constant dense<49> : !offsets
  %across = arith.muli %columns, %height : !offsets
  %down = arith.muli %rows, %width : !offsets
  %from = arith.addi %across, %rows : !offsets
  %to = arith.addi %down, %columns : !offsets
  %ins = tt.splat %in : !tt.ptr<f16> -> !tile
  %outs = tt.splat %out : !tt.ptr<f16> -> !tile
  %sources = tt.addptr %ins, %from : !tile, !offsets
  %targets = tt.addptr %outs, %to : !tile, !offsets
  %x = tt.load %sources : !tile
  tt.store %targets, %x : !tile
  tt.return
}

// -----

// Only accesses to a buffer that is written need to agree.
// CHECK-LABEL: @read_twice
// CHECK: tt.load {{.*}}sizePerThread = [16]
// CHECK: tt.load {{.*}}sizePerThread = [8]
!halves = tensor<2048x!tt.ptr<f16>>
!bytes = tensor<2048x!tt.ptr<i8>>
tt.func @read_twice(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<i8> {tt.divisibility = 16 : i32},
                    %c: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 2048 : i32} : tensor<2048xi32>
  %as = tt.splat %a : !tt.ptr<f16> -> !halves
  %bs = tt.splat %b : !tt.ptr<i8> -> !bytes
  %cs = tt.splat %c : !tt.ptr<f16> -> !halves
  %from = tt.addptr %as, %range : !halves, tensor<2048xi32>
  %narrow = tt.addptr %bs, %range : !bytes, tensor<2048xi32>
  %wide = tt.addptr %cs, %range : !halves, tensor<2048xi32>
  %x = tt.load %from : !halves
  %rounded = arith.fptosi %x : tensor<2048xf16> to tensor<2048xi8>
  tt.store %narrow, %rounded : !bytes
  %y = tt.load %from : !halves
  tt.store %wide, %y : !halves
  tt.return
}
