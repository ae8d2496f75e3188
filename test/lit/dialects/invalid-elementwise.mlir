// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics
// Elementwise ops that are refused.

tt.func @f(%p: tensor<4x!tt.ptr<f32>>, %i: i32) {
  // expected-error @+1 {{needs one shape and layout for all operands and results}}
  %q = tt.addptr %p, %i : tensor<4x!tt.ptr<f32>>, i32
  tt.return
}

// -----

tt.func @f(%x: i32) {
  // expected-error @+1 {{needs i64 for an address}}
  %p = tt.int_to_ptr %x : i32 -> !tt.ptr<f32>
  tt.return
}

// -----

tt.func @f(%x: i64) {
  // expected-error @+1 {{cannot cast between pointers and numbers; use tt.ptr_to_int or tt.int_to_ptr}}
  %p = tt.bitcast %x : i64 -> !tt.ptr<f32>
  tt.return
}

// -----

tt.func @f(%x: i64) {
  // expected-error @+1 {{cannot cast 64 bits to 32}}
  %y = tt.bitcast %x : i64 -> f32
  tt.return
}

// -----

tt.func @f(%x: f32) {
  // expected-error @+1 {{needs a rounding mode, as it narrows}}
  %y = tt.fp_to_fp %x : f32 -> f16
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs a result}}
  "tt.elementwise_inline_asm"() <{asm_string = "", constraints = "", packed_element = 1 : i32, pure = false}> : () -> ()
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{must take from 1 to 256 elements at a time}}
  %x = tt.elementwise_inline_asm "" {constraints = "=r", packed_element = 0 : i32, pure = true} -> i32
  tt.return
}

// -----

tt.func @f(%x: tensor<4xi32>) {
  // expected-error @+1 {{needs an operand, and a power of two for pack}}
  %y = "tt.map_elementwise"(%x) <{pack = 3 : i32}> ({
  ^bb0(%a: i32):
    tt.map_elementwise.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xi32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4xi32>) {
  // expected-error @+1 {{needs a region that takes (i32, i32)}}
  %y = "tt.map_elementwise"(%x) <{pack = 2 : i32}> ({
  ^bb0(%a: i32):
    tt.map_elementwise.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xi32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4xi32>) {
  %y = "tt.map_elementwise"(%x) <{pack = 1 : i32}> ({
  ^bb0(%a: i32):
    // expected-error @+1 {{must end with a 'tt.map_elementwise.return' of (f32)}}
    tt.map_elementwise.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xf32>
  tt.return
}

// -----

tt.func @f(%x: i32) {
  // expected-error @+1 {{needs an entry of isSigned for each operand}}
  tt.print "x" {hex = false, isSigned = array<i32>} : %x : i32
  tt.return
}
