// RUN: tt-opt %s --rewrite-tensor-descriptor --decompose-scaled-dot --split-input-file --verify-diagnostics

tt.func @counter(%desc: !tt.tensordesc<tensor<8xui32>>, %i: i32, %x: tensor<8xi32>) {
  // expected-error @+1 {{cannot use inc or dec, which atomics on pointers lack; use add}}
  tt.descriptor_reduce inc, %desc[%i], %x : !tt.tensordesc<tensor<8xui32>>, tensor<8xi32>
  tt.return
}

// -----

tt.func @escapes(%desc: !tt.tensordesc<tensor<8xf32>>) {
  // expected-error @+1 {{holds a value that --rewrite-tensor-descriptor cannot follow}}
  %x = builtin.unrealized_conversion_cast %desc : !tt.tensordesc<tensor<8xf32>> to i64
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
tt.func @too_late(%desc: !tt.tensordesc<tensor<8xf32>>, %i: i32) {
  // expected-error @+1 {{has a layout already; --rewrite-tensor-descriptor must run before layouts are chosen}}
  %x = tt.descriptor_load %desc[%i] : !tt.tensordesc<tensor<8xf32>> -> tensor<8xf32, #row>
  tt.return
}
