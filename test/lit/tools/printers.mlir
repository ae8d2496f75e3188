// RUN: tt-opt --print-alignment --print-allocation --print-barriers %s 2>&1 >/dev/null \
// RUN:   | grep remark: | FileCheck %s

#row = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
    // CHECK: :[[@LINE+1]]:{{.*}} arith.constant: contiguity = [1], divisibility = [4], constancy = [512], constant_value = 12
    %c = arith.constant dense<12> : tensor<512xi32, #row>
    %i = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32, #row>
    %base = tt.splat %p : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>, #row>
    // CHECK: tt.addptr: contiguity = [512], divisibility = [16], constancy = [1], constant_value = <none>
    %ps = tt.addptr %base, %i : tensor<512x!tt.ptr<f32>, #row>, tensor<512xi32, #row>
    // CHECK-NEXT: tt.load: vector = 4, dimension = 0
    %x = tt.load %ps : tensor<512x!tt.ptr<f32>, #row>
    // CHECK-NEXT: ttg.local_alloc: offset = 0, size = 2048
    %m = ttg.local_alloc %x : (tensor<512xf32, #row>) -> !ttg.memdesc<512xf32, #shared, #ttg.shared_memory>
    // CHECK-NEXT: total size = 2048
    // CHECK-NEXT: :[[@LINE+1]]:{{.*}} barrier before ttg.local_load
    %y = ttg.local_load %m : !ttg.memdesc<512xf32, #shared, #ttg.shared_memory> -> tensor<512xf32, #one>
    // CHECK-NEXT: barriers = 1
    tt.return
  }
}
