// RUN: tt-opt %s --split-input-file --convert-to-llvm --verify-diagnostics -o %t

// expected-error @below {{the module has no layouts yet; run --convert-to-gpu first}}
module {
  tt.func @f() { tt.return }
}

// -----

module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f() {
    // expected-error @below {{has a value of type !tt.ptr<tensor<8xf32>>, which cannot be compiled for sm_80}}
    %x = ub.poison : !tt.ptr<tensor<8xf32>>
    tt.return
  }
}

// -----

module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%ok: i1) {
    // expected-error @below {{'cf.assert' op cannot be compiled for sm_80}}
    cf.assert %ok, "no"
    tt.return
  }
}

// -----

module attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{has a region that can never finish}}
  tt.func @f() {
    cf.br ^again
  ^again:
    cf.br ^again
  }
}

// -----

#all = #ttg.blocked<{sizePerThread = [65536], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32} {
  // expected-error @below {{gives each thread 65536 elements of a tensor, and the limit is 32768}}
  tt.func @f(%x: tensor<65536xf32, #all>) { tt.return }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>
!a = tensor<16x16xbf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!b = tensor<16x16xbf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "cuda:75"} {
  tt.func @f(%a: !a, %b: !b, %c: tensor<16x16xf32, #mma>) {
    // expected-error @below {{sm_75 has no such instruction for bf16 times bf16}}
    %d = tt.dot %a, %b, %c : !a * !b -> tensor<16x16xf32, #mma>
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>
!a = tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!b = tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @f(%a: !a, %b: !b, %c: tensor<16x16xf32, #mma>) {
    // expected-error @below {{needs factors with the same kWidth}}
    %d = tt.dot %a, %b, %c : !a * !b -> tensor<16x16xf32, #mma>
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 1], instrShape = [8, 8]}>
!a = tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!b = tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
module attributes {"ttg.num-warps" = 2 : i32} {
  tt.func @f(%a: !a, %b: !b, %c: tensor<16x16xf32, #mma>) {
    // expected-error @below {{has instrShape [8, 8], but mma.sync.aligned.m16n8k16}}
    %d = tt.dot %a, %b, %c : !a * !b -> tensor<16x16xf32, #mma>
    tt.return
  }
}

// -----

#one = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
!a = tensor<256x256xf32, #ttg.dot_op<{opIdx = 0, parent = #one}>>
!b = tensor<256x256xf32, #ttg.dot_op<{opIdx = 1, parent = #one}>>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @f(%a: !a, %b: !b, %c: tensor<256x256xf32, #one>) {
    // expected-error @below {{unrolls to 524288 multiply instructions on sm_80}}
    %d = tt.dot %a, %b, %c : !a * !b -> tensor<256x256xf32, #one>
    tt.return
  }
}

// -----

#halves = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @f() {
    // expected-error @below {{is divided among more blocks than its cluster has}}
    %buffer = ttg.local_alloc : () -> !ttg.memdesc<64xf32, #halves, #ttg.shared_memory, mutable>
    tt.return
  }
}

// -----

module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:80"} {
  tt.func @f() {
    // expected-error @below {{needs sm_90a or later; compile the TTIR for sm_80 instead}}
    ttng.fence_async_shared {bCluster = true}
    tt.return
  }
}

// -----

#lanes = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func private @tensor_for_each_element(%x: tensor<32xi32, #lanes>) {
    %y = "tt.map_elementwise"(%x) <{pack = 1 : i32}> ({
    ^bb0(%each: i32):
      // expected-error @below {{makes a tensor for a combiner or a tt.map_elementwise}}
      %copies = tt.splat %each : i32 -> tensor<32xi32, #lanes>
      tt.map_elementwise.return %each : i32
    }) : (tensor<32xi32, #lanes>) -> tensor<32xi32, #lanes>
    tt.return
  }
}

// -----

#lanes = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func private @mark(%p: !tt.ptr<i32>, %x: i32) attributes {noinline = true} {
    // expected-error @below {{has an effect in a function that a combiner or a tt.map_elementwise calls}}
    tt.store %p, %x : !tt.ptr<i32>
    tt.return
  }
  tt.func private @store_for_each_element(%p: !tt.ptr<i32>, %x: tensor<32xi32, #lanes>) {
    %y = "tt.map_elementwise"(%x) <{pack = 1 : i32}> ({
    ^bb0(%each: i32):
      tt.call @mark(%p, %each) : (!tt.ptr<i32>, i32) -> ()
      tt.map_elementwise.return %each : i32
    }) : (tensor<32xi32, #lanes>) -> tensor<32xi32, #lanes>
    tt.return
  }
}
