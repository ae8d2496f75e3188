// RUN: tt-opt --check-support --split-input-file --verify-diagnostics %s

// expected-error @+1 {{'ttg.amd_mfma' is for AMD GPUs, and tt-opt compiles for NVIDIA GPUs only}}
#mma = #triton_gpu.amd_mfma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1]}>

// -----

// expected-error @+1 {{'hip:gfx942' is for AMD GPUs}}
module attributes {ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {}

// -----

// expected-error @+1 {{'ttig.dpas' is for Intel GPUs}}
#mma = #ttig.dpas<{repeatCount = 8}>

// -----

// A message, or a file's or a function's name, is not an op.
tt.func @"xpu_utils.innocent"() {
  tt.print "hip: amdgpu.x" {hex = false, isSigned = array<i32>} loc("amdgpu.py":1:2)
  tt.return
}

// -----

// From 3.2 on, this name means AMD's format.
// expected-error @+1 {{is not supported: the number types are}}
tt.func @amd_fp8(%x: tensor<4xf8E4M3FNUZ>, %y: tensor<4xf8E4M3FN>) {
  tt.return
}

// -----

// expected-error @+1 {{in Triton 2 this type is fp8e4b15}}
tt.func @bias_15(%p: !tt.ptr<f8E4M3FN>) {
  %ps = tt.splat %p : (!tt.ptr<f8E4M3FN>) -> tensor<4x!tt.ptr<f8E4M3FN>>
  tt.return
}

// -----

tt.func @transposed(%a: tensor<16x16xf32>) {
  // expected-error @+1 {{transA lost its meaning}}
  %d = tt.dot %a, %a, %a {allowTF32 = true, transA = true} : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
  tt.return
}

// -----

#shared = #triton_gpu.shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], hasLeadingOffset = false}>
tt.func @moving_part(%m: !tt.memdesc<64xf16, #shared>, %i: i32) {
  // expected-error @+1 {{only the stage of a view may vary}}
  %v = triton_gpu.memdesc_subview %m[%i] : !tt.memdesc<64xf16, #shared> -> !tt.memdesc<16xf16, #shared>
  tt.return
}

// -----

tt.func @later() {
  // expected-error @+1 {{'ttng.cluster_barrier' came after Triton 3.6}}
  ttng.cluster_barrier
  tt.return
}

// -----

#barrier = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
tt.func @f(%barrier: !ttg.memdesc<1xi64, #barrier, #ttg.shared_memory, mutable>) {
  // expected-error @+1 {{'fromCTA' came after Triton 3.6}}
  ttng.arrive_barrier %barrier, 1 {fromCTA = 0 : i32} : !ttg.memdesc<1xi64, #barrier, #ttg.shared_memory, mutable>
  tt.return
}
