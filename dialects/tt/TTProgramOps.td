// Functions, the grid, and what a program reports.

include "dialects/tt/TTDialect.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/CallInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"

def TT_FuncOp : TT_Op<"func", [FunctionOpInterface, IsolatedFromAbove, HasParent<"ModuleOp">]> {
  let summary = "Define a kernel or a function";
  let description = [{
    A public function is a kernel. `tt.divisibility` on a parameter promises that its value, or a
    pointer's address, is a multiple of that number. `noinline = true` keeps calls to the function.
  }];
  let example = [{
    tt.func public @clear(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
      %zero = arith.constant 0 : i32
      tt.store %p, %zero : !tt.ptr<i32>
      tt.return
    }
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility, OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region AnyRegion:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    Region *getCallableRegion() { return isExternal() ? nullptr : &getBody(); }
    ArrayRef<Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ArrayRef<Type> getResultTypes() { return getFunctionType().getResults(); }
  }];
}

def TT_CallOp : TT_Op<"call", [CallOpInterface, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Call a function";
  let description = "Operands and results have the types in the function's signature.";
  let example = [{
    tt.func private @twice(%x: i32) -> i32 {
      %sum = arith.addi %x, %x : i32
      tt.return %sum : i32
    }
    tt.func public @kernel(%x: i32) {
      %y = tt.call @twice(%x) : (i32) -> i32
      tt.return
    }
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$operands,
                       OptionalAttr<DictArrayAttr>:$arg_attrs, OptionalAttr<DictArrayAttr>:$res_attrs);
  let results = (outs Variadic<AnyType>);
  let assemblyFormat = "$callee `(` $operands `)` attr-dict `:` functional-type($operands, results)";
  let extraClassDeclaration = [{
    CallInterfaceCallable getCallableForCallee() { return getCalleeAttr(); }
    void setCalleeFromCallable(CallInterfaceCallable callee) {
      setCalleeAttr(cast<FlatSymbolRefAttr>(cast<SymbolRefAttr>(callee)));
    }
    operand_range getArgOperands() { return getOperands(); }
    MutableOperandRange getArgOperandsMutable() { return getOperandsMutable(); }
  }];
}

def TT_ReturnOp : TT_Op<"return", [HasParent<"FuncOp">, Pure, ReturnLike, Terminator]> {
  let summary = "Leave a function";
  let description = "Gives the function's results. A function may return from several blocks.";
  let example = [{
    tt.func private @identity(%x: f32) -> f32 {
      tt.return %x : f32
    }
  }];
  let arguments = (ins Variadic<AnyType>:$srcs);
  let assemblyFormat = "attr-dict ($srcs^ `:` type($srcs))?";
}

class TT_GridOp<string mnemonic> : TT_Op<mnemonic, [Pure]> {
  let arguments = (ins TT_ProgramAxis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict `:` type($result)";
}

def TT_GetProgramIdOp : TT_GridOp<"get_program_id"> {
  let summary = "This program's place in the grid";
  let description = "Counts from 0 along the axis `x`, `y` or `z`.";
  let example = [{
    // given nothing
    %id = tt.get_program_id x : i32
  }];
}

def TT_GetNumProgramsOp : TT_GridOp<"get_num_programs"> {
  let summary = "The grid's extent";
  let description = "The number of programs along the axis `x`, `y` or `z`.";
  let example = [{
    // given nothing
    %count = tt.get_num_programs y : i32
  }];
}

def TT_PrintOp : TT_Op<"print", [Effects<[StaysInPlace]>]> {
  let summary = "Print values";
  let description = [{
    Prints a line for each element, with the program's id, the element's index and `prefix`.
    `isSigned` says for each operand whether its integers have a sign.
  }];
  let example = [{
    // given %x: tensor<4xi32>
    tt.print " x: " {hex = false, isSigned = array<i32: 1>} : %x : tensor<4xi32>
  }];
  let arguments = (ins StrAttr:$prefix, BoolAttr:$hex, Variadic<TT_Data>:$args,
                       DenseI32ArrayAttr:$isSigned);
  let assemblyFormat = "$prefix attr-dict (`:` $args^ `:` type($args))?";
}

def TT_AssertOp : TT_Op<"assert", [Effects<[Checks]>]> {
  let summary = "Stop the kernel unless a condition holds";
  let description = "If any element is false, reports `message` with the op's source line.";
  let example = [{
    // given %inside: tensor<64xi1>
    tt.assert %inside, "index out of bounds" : tensor<64xi1>
  }];
  let arguments = (ins TT_BoolLike:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}
