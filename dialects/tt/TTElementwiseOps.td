// Ops that treat each element alone. They take scalars or tensors of one shape and layout.

include "dialects/tt/TTDialect.td"

class TT_CastOp<string mnemonic, Type from, Type to> : TT_Op<mnemonic, [Elementwise, Pure]> {
  let arguments = (ins from:$src);
  let results = (outs to:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def TT_IntToPtrOp : TT_CastOp<"int_to_ptr", TT_IntLike, TT_PtrLike> {
  let summary = "Make a pointer of a 64-bit address";
  let description = "The address counts bytes.";
  let example = [{
    // given %address: i64
    %p = tt.int_to_ptr %address : i64 -> !tt.ptr<f32>
  }];
}

def TT_PtrToIntOp : TT_CastOp<"ptr_to_int", TT_PtrLike, TT_IntLike> {
  let summary = "Give a pointer's 64-bit address";
  let description = "The address counts bytes.";
  let example = [{
    // given %p: !tt.ptr<f32>
    %address = tt.ptr_to_int %p : !tt.ptr<f32> -> i64
  }];
}

def TT_BitcastOp : TT_CastOp<"bitcast", TT_Data, TT_Data> {
  let summary = "Read the same bits as another type";
  let description = "Casts between numbers of one width, or between pointers.";
  let example = [{
    // given %x: tensor<64xf32>
    %bits = tt.bitcast %x : tensor<64xf32> -> tensor<64xi32>
  }];
}

def TT_FpToFpOp : TT_CastOp<"fp_to_fp", TT_FloatLike, TT_FloatLike> {
  let summary = "Convert between float formats";
  let description = [{
    Covers what `arith.extf` and `arith.truncf` do not: 8-bit floats and rounding toward zero. A cast
    to a narrower type must name its rounding: `rtne` (to nearest, ties to even) or `rtz`.
  }];
  let example = [{
    // given %x: tensor<64xf32>
    %y = tt.fp_to_fp %x, rounding = rtne : tensor<64xf32> -> tensor<64xf8E5M2>
  }];
  let arguments = (ins TT_FloatLike:$src, OptionalAttr<TT_FpRounding>:$rounding);
  let assemblyFormat = [{
    $src attr-dict (`,` `rounding` `=` $rounding^)? `:` type($src) `->` type($result)
  }];
}

class TT_ArithmeticOp<string mnemonic, Type type, list<Trait> traits = []>
    : TT_Op<mnemonic, !listconcat(traits, [Elementwise, SameOperandsAndResultType, Pure])> {
  let results = (outs type:$result);
}

def TT_ClampFOp : TT_ArithmeticOp<"clampf", TT_FloatLike> {
  let summary = "Limit floats to a range";
  let description = [{
    Computes `min(max(x, min), max)`. A NaN in `x` gives NaN with `propagateNan = all`, and `min`
    with `none`.
  }];
  let example = [{
    // given %x: f32, %low: f32, %high: f32
    %y = tt.clampf %x, %low, %high, propagateNan = none : f32
  }];
  let arguments = (ins TT_FloatLike:$x, TT_FloatLike:$min, TT_FloatLike:$max,
                       TT_PropagateNan:$propagateNan);
  let assemblyFormat = [{
    $x `,` $min `,` $max `,` `propagateNan` `=` $propagateNan attr-dict `:` type($result)
  }];
}

def TT_PreciseSqrtOp : TT_ArithmeticOp<"precise_sqrt", TT_FloatLike> {
  let summary = "Correctly rounded square root";
  let description = "Rounds to nearest, where `math.sqrt` may be approximate.";
  let example = [{
    // given %x: tensor<64xf32>
    %root = tt.precise_sqrt %x : tensor<64xf32>
  }];
  let arguments = (ins TT_FloatLike:$x);
  let assemblyFormat = "$x attr-dict `:` type($x)";
}

def TT_PreciseDivFOp : TT_ArithmeticOp<"precise_divf", TT_FloatLike> {
  let summary = "Correctly rounded division";
  let description = "Rounds to nearest, where `arith.divf` may be approximate.";
  let example = [{
    // given %x: tensor<64xf32>, %y: tensor<64xf32>
    %quotient = tt.precise_divf %x, %y : tensor<64xf32>
  }];
  let arguments = (ins TT_FloatLike:$x, TT_FloatLike:$y);
  let assemblyFormat = "$x `,` $y attr-dict `:` type($x)";
}

def TT_MulhiUIOp : TT_ArithmeticOp<"mulhiui", TT_IntLike, [Commutative]> {
  let summary = "High half of an unsigned product";
  let description = "Multiplies two N-bit unsigned integers and keeps the upper N of the 2N bits.";
  let example = [{
    // given %x: i32, %y: i32
    %high = tt.mulhiui %x, %y : i32
  }];
  let arguments = (ins TT_IntLike:$x, TT_IntLike:$y);
  let assemblyFormat = "$x `,` $y attr-dict `:` type($x)";
}

def TT_AddPtrOp : TT_Op<"addptr", [Elementwise, Pure, AllTypesMatch<["ptr", "result"]>]> {
  let summary = "Move pointers by a number of elements";
  let description = "The offset is signed, and is widened to 64 bits before it is scaled.";
  let example = [{
    // given %p: tensor<64x!tt.ptr<f32>>, %offsets: tensor<64xi32>
    %q = tt.addptr %p, %offsets : tensor<64x!tt.ptr<f32>>, tensor<64xi32>
  }];
  let arguments = (ins TT_PtrLike:$ptr, TT_IntLike:$offset);
  let results = (outs TT_PtrLike:$result);
  let assemblyFormat = "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)";
}

// Code that the compiler cannot see into: it may touch any memory unless it is marked pure.
class TT_OpaqueOp<string mnemonic> : TT_Op<mnemonic, [
    Elementwise, Effects<[Opaque<"is_impure">]>,
    DeclareOpInterfaceMethods<ConditionallySpeculatable>]> {
  let extraClassDefinition = [{
    Speculation::Speculatability $cppClass::getSpeculatability() {
      return getPure() ? Speculation::Speculatable : Speculation::NotSpeculatable;
    }
  }];
}

def TT_ExternElementwiseOp : TT_OpaqueOp<"extern_elementwise"> {
  let summary = "Call a library function on each element";
  let description = "Calls `symbol`, usually a function of libdevice, once for each element.";
  let example = [{
    // given %x: tensor<64xf32>
    %y = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_erff"}
        : (tensor<64xf32>) -> tensor<64xf32>
  }];
  let arguments = (ins Variadic<TT_Data>:$srcs, StrAttr:$libname, StrAttr:$libpath,
                       StrAttr:$symbol, BoolAttr:$pure);
  let results = (outs TT_Data:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, $result)";
}

def TT_ElementwiseInlineAsmOp : TT_OpaqueOp<"elementwise_inline_asm"> {
  let summary = "Run inline PTX on each group of elements";
  let description = [{
    Each run takes `packed_element` elements of every operand and gives as many of every result.
    Elements narrower than 32 bits are packed into 32-bit registers. A run takes consecutive
    elements in row-major order.
  }];
  let example = [{
    // given %x: tensor<256xf16>
    %y = tt.elementwise_inline_asm "mul.f16x2 $0, $1, $1;"
        {constraints = "=r,r", packed_element = 2 : i32, pure = true}
        %x : tensor<256xf16> -> tensor<256xf16>
  }];
  let arguments = (ins StrAttr:$asm_string, StrAttr:$constraints, BoolAttr:$pure,
                       I32Attr:$packed_element, Variadic<TT_Data>:$args);
  let results = (outs Variadic<TT_Data>:$result);
  let assemblyFormat = "$asm_string attr-dict ($args^ `:` type($args))? `->` type($result)";
}

def TT_MapElementwiseOp
    : TT_Op<"map_elementwise", [RecursiveMemoryEffects, RecursivelySpeculatable]> {
  let summary = "Run a scalar region on each group of elements";
  let description = [{
    The region takes `pack` elements of the first operand, then `pack` of the second and so on, and
    returns `pack` elements of each result in the same way. It may branch.
  }];
  let example = [{
    // given %x: tensor<64xi32>
    %y = "tt.map_elementwise"(%x) <{pack = 1 : i32}> ({
    ^bb0(%element: i32):
      %square = arith.muli %element, %element : i32
      tt.map_elementwise.return %square : i32
    }) : (tensor<64xi32>) -> tensor<64xi32>
  }];
  let arguments = (ins Variadic<TT_Tensor>:$srcs, I32Attr:$pack);
  let results = (outs Variadic<TT_Tensor>:$result);
  let regions = (region MinSizedRegion<1>:$scalarOp);
}

def TT_MapElementwiseReturnOp
    : TT_Op<"map_elementwise.return", [HasParent<"MapElementwiseOp">, Pure, Terminator]> {
  let summary = "End the region of `tt.map_elementwise`";
  let description = "Gives `pack` elements of each result.";
  let example = TT_MapElementwiseOp.example;
  let arguments = (ins Variadic<AnyType>:$result);
  let assemblyFormat = "attr-dict ($result^ `:` type($result))?";
}
