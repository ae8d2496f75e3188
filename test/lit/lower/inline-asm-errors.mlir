// RUN: tt-opt %s --convert-to-gpu --convert-to-llvm --split-input-file --verify-diagnostics

tt.func @too_few(%x: i32) {
  // expected-error @below {{needs constraints for 1 output and 2 input registers, but has '=r,r'}}
  %y = tt.elementwise_inline_asm "add.s32 $0, $1, $2;"
      {constraints = "=r,r", packed_element = 1 : i32, pure = false} %x, %x : i32, i32 -> i32
  tt.return
}

// -----

tt.func @unknown_letter(%x: i32) {
  // expected-error @below {{has constraints '=v,v'; expected outputs such as '=r' and then inputs}}
  %y = tt.elementwise_inline_asm "mov.b32 $0, $1;"
      {constraints = "=v,v", packed_element = 1 : i32, pure = false} %x : i32 -> i32
  tt.return
}

// -----

tt.func @output_last(%x: i32) {
  // expected-error @below {{has constraints 'r,=r'; expected outputs such as '=r' and then inputs}}
  %y = tt.elementwise_inline_asm "mov.b32 $1, $0;"
      {constraints = "r,=r", packed_element = 1 : i32, pure = false} %x : i32 -> i32
  tt.return
}
