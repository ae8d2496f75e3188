// Ops that make tensors, change their shape, or combine their elements.

include "dialects/tt/TTDialect.td"

def TT_MakeRangeOp : TT_Op<"make_range", [Pure]> {
  let summary = "Count from `start` up to `end`";
  let description = "Element `i` is `start + i`; `end` is left out.";
  let example = [{
    // given nothing
    %range = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32>
  }];
  let arguments = (ins I32Attr:$start, I32Attr:$end);
  let results = (outs TT_IntTensor:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

class TT_ShapeOp<string mnemonic> : TT_Op<mnemonic, [Pure]> {
  let arguments = (ins TT_Tensor:$src);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def TT_SplatOp : TT_ShapeOp<"splat"> {
  let summary = "Fill a tensor with a scalar";
  let description = "Every element of the result is `src`.";
  let example = [{
    // given %x: f32
    %filled = tt.splat %x : f32 -> tensor<16x32xf32>
  }];
  let arguments = (ins TT_Scalar:$src);
}

def TT_UnsplatOp : TT_Op<"unsplat", [
    Pure, DerivedType<"result is the element of src", "src", "result", "unsplat_type">]> {
  let summary = "Take the only element of a tensor";
  let description = "Every extent of `src` is 1.";
  let example = [{
    // given %single: tensor<1xf32>
    %x = tt.unsplat %single : tensor<1xf32>
  }];
  let arguments = (ins TT_Tensor:$src);
  let results = (outs TT_Scalar:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
}

def TT_ExpandDimsOp : TT_ShapeOp<"expand_dims"> {
  let summary = "Insert a dimension of extent 1";
  let description = "With layouts, that of `src` is the slice of the result's along `axis`.";
  let example = [{
    // given %x: tensor<64xi32>
    %column = tt.expand_dims %x {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  }];
  let arguments = (ins TT_Tensor:$src, I32Attr:$axis);
}

def TT_BroadcastOp : TT_ShapeOp<"broadcast"> {
  let summary = "Repeat along dimensions of extent 1";
  let description = "The rank and the layout stay the same.";
  let example = [{
    // given %column: tensor<64x1xi32>
    %x = tt.broadcast %column : tensor<64x1xi32> -> tensor<64x32xi32>
  }];
}

def TT_ReshapeOp : TT_ShapeOp<"reshape"> {
  let summary = "Give the same elements another shape";
  let description = [{
    Keeps the row-major order, unless `allow_reorder` lets the compiler choose any.
    `efficient_layout` asks it to keep the result's layout.
  }];
  let example = [{
    // given %x: tensor<16x32xf32>
    %flat = tt.reshape %x : tensor<16x32xf32> -> tensor<512xf32>
  }];
  let arguments = (ins TT_Tensor:$src, UnitAttr:$allow_reorder, UnitAttr:$efficient_layout);
  let assemblyFormat = [{
    $src (`allow_reorder` $allow_reorder^)? (`efficient_layout` $efficient_layout^)? attr-dict `:`
    type($src) `->` type($result)
  }];
}

def TT_TransOp : TT_ShapeOp<"trans"> {
  let summary = "Permute dimensions";
  let description = "Dimension `i` of the result is dimension `order[i]` of `src`.";
  let example = [{
    // given %x: tensor<64x32xf16>
    %t = tt.trans %x {order = array<i32: 1, 0>} : tensor<64x32xf16> -> tensor<32x64xf16>
  }];
  let arguments = (ins TT_Tensor:$src, DenseI32ArrayAttr:$order);
}

class TT_PairOp<string mnemonic> : TT_Op<mnemonic, [Pure, AllTypesMatch<["lhs", "rhs"]>]> {
  let arguments = (ins TT_Tensor:$lhs, TT_Tensor:$rhs);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)";
}

def TT_CatOp : TT_PairOp<"cat"> {
  let summary = "Concatenate two tensors in any order";
  let description = "The result holds every element of both, in an order that the compiler chooses.";
  let example = [{
    // given %x: tensor<64xi32>, %y: tensor<64xi32>
    %both = tt.cat %x, %y : tensor<64xi32> -> tensor<128xi32>
  }];
}

def TT_JoinOp : TT_PairOp<"join"> {
  let summary = "Pair two tensors along a new last dimension";
  let description = "`result[..., 0]` is `lhs` and `result[..., 1]` is `rhs`.";
  let example = [{
    // given %x: tensor<64xf16>, %y: tensor<64xf16>
    %pairs = tt.join %x, %y : tensor<64xf16> -> tensor<64x2xf16>
  }];
}

def TT_SplitOp : TT_Op<"split", [Pure, AllTypesMatch<["outLHS", "outRHS"]>]> {
  let summary = "Take pairs apart";
  let description = "Undoes `tt.join`: the last dimension has extent 2.";
  let example = [{
    // given %pairs: tensor<64x2xf16>
    %x, %y = tt.split %pairs : tensor<64x2xf16> -> tensor<64xf16>
  }];
  let arguments = (ins TT_Tensor:$src);
  let results = (outs TT_Tensor:$outLHS, TT_Tensor:$outRHS);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($outLHS)";
}

// Not speculatable: an index may be out of range on a path where the op does not run.
def TT_GatherOp : TT_Op<"gather", [NoMemoryEffect]> {
  let summary = "Pick elements along an axis";
  let description = [{
    The result has the shape of `indices`. Each element comes from the same position in `src`, but
    for its coordinate along `axis`, which is the index. An index out of range gives an undefined
    element.
  }];
  let example = [{
    // given %x: tensor<16x32xf32>, %rows: tensor<64x32xi32>
    %picked = tt.gather %x[%rows] {axis = 0 : i32}
        : (tensor<16x32xf32>, tensor<64x32xi32>) -> tensor<64x32xf32>
  }];
  let arguments = (ins TT_Tensor:$src, TT_IntTensor:$indices, I32Attr:$axis,
                       UnitAttr:$efficient_layout);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = "$src `[` $indices `]` attr-dict `:` functional-type(operands, results)";
}

def TT_HistogramOp : TT_Op<"histogram", [Pure, MaskOf<"src">]> {
  let summary = "Count how often each value occurs";
  let description = [{
    Element `i` of the result counts the elements of `src` that equal `i` and whose mask is true.
    Values that have no bin are not counted.
  }];
  let example = [{
    // given %x: tensor<512xi32>
    %counts = tt.histogram %x : tensor<512xi32> -> tensor<32xi32>
  }];
  let arguments = (ins TT_IntTensor:$src, Optional<TT_BoolLike>:$mask);
  let results = (outs TT_IntTensor:$result);
  let assemblyFormat = "$src (`,` $mask^)? attr-dict `:` type($src) `->` type($result)";
}

//===--- Reductions and scans ---===//

class TT_CombiningOp<string mnemonic>
    : TT_Op<mnemonic, [RecursiveMemoryEffects, RecursivelySpeculatable, SingleBlock]> {
  let regions = (region SizedRegion<1>:$combineOp);
}

class TT_CombinerReturnOp<string mnemonic, string parent>
    : TT_Op<mnemonic, [HasParent<parent>, Pure, Terminator]> {
  let description = "Gives one combined element for each operand.";
  let arguments = (ins Variadic<AnyType>:$result);
  let assemblyFormat = "$result attr-dict `:` type($result)";
}

def TT_ReduceOp : TT_CombiningOp<"reduce"> {
  let summary = "Combine the elements along an axis";
  let description = [{
    The operands have one shape and are reduced together. The region takes one element of each, then
    another of each, and must be associative and commutative. Reducing the only dimension gives
    scalars. With layouts, the results have the slice of the operands' layout along `axis`.
  }];
  let example = [{
    // given %x: tensor<16x32xf32>
    %sums = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tt.reduce.return %sum : f32
    }) : (tensor<16x32xf32>) -> tensor<16xf32>
  }];
  let arguments = (ins Variadic<TT_Tensor>:$srcs, I32Attr:$axis);
  let results = (outs Variadic<TT_Data>:$result);
}

def TT_ReduceReturnOp : TT_CombinerReturnOp<"reduce.return", "ReduceOp"> {
  let summary = "End the region of `tt.reduce`";
  let example = TT_ReduceOp.example;
}

def TT_ScanOp : TT_CombiningOp<"scan"> {
  let summary = "Running combination along an axis";
  let description = [{
    Element `i` combines elements 0 to `i`, or with `reverse` the last down to `i`. The region takes
    what has been combined so far, then the next elements, and must be associative.
  }];
  let example = [{
    // given %x: tensor<64xi32>
    %running = "tt.scan"(%x) <{axis = 0 : i32, reverse = false}> ({
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      tt.scan.return %sum : i32
    }) : (tensor<64xi32>) -> tensor<64xi32>
  }];
  let arguments = (ins Variadic<TT_Tensor>:$srcs, I32Attr:$axis, BoolAttr:$reverse);
  let results = (outs Variadic<TT_Tensor>:$result);
}

def TT_ScanReturnOp : TT_CombinerReturnOp<"scan.return", "ScanOp"> {
  let summary = "End the region of `tt.scan`";
  let example = TT_ScanOp.example;
}

//===--- Matrix products ---===//

def TT_DotOp : TT_Op<"dot", [Pure, AllTypesMatch<["c", "d"]>]> {
  let summary = "Multiply matrices and add";
  let description = [{
    Computes `a * b + c`; a third, leading dimension is a batch. Integers are signed. For f32
    operands, `inputPrecision` allows faster products: `tf32` keeps 10 bits of each mantissa, `tf32x3`,
    `bf16x3` and `bf16x6` add up several narrow products, and `ieee`, the default, keeps every bit.
    With layouts, those of `a` and `b` are `#ttg.dot_op` of the result's.
  }];
  let example = [{
    // given %a: tensor<64x32xf16>, %b: tensor<32x64xf16>, %c: tensor<64x64xf32>
    %d = tt.dot %a, %b, %c : tensor<64x32xf16> * tensor<32x64xf16> -> tensor<64x64xf32>
  }];
  let arguments = (ins TT_Tensor:$a, TT_Tensor:$b, TT_Tensor:$c,
                       DefaultValuedAttr<TT_InputPrecision, "::mlir::tt::InputPrecision::IEEE_">:$inputPrecision,
                       DefaultValuedAttr<I32Attr, "0">:$maxNumImpreciseAcc);
  let results = (outs TT_Tensor:$d);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`,` `inputPrecision` `=` $inputPrecision^)? attr-dict `:`
    type($a) `*` type($b) `->` type($d)
  }];
}

def TT_DotScaledOp
    : TT_Op<"dot_scaled", [Pure, AttrSizedOperandSegments, AllTypesMatch<["c", "d"]>]> {
  let summary = "Multiply block-scaled matrices and add";
  let description = [{
    Computes `(a * a_scale) * (b * b_scale) + c`. A scale covers a run of elements along K, and has
    the shape M x runs or N x runs. An i8 scale `s` means 2^(s - 127), and 255 means NaN unless
    `fastMath` is set; a float scale is its own value. `e2m1` packs two elements in a byte, the low
    half first: along K, or along M or N if `lhs_k_pack` or `rhs_k_pack` is false.
  }];
  let example = [{
    // given %a: tensor<64x128xbf16>, %b: tensor<64x32xi8>, %scale: tensor<32x4xi8>, %c: tensor<64x32xf32>
    %d = tt.dot_scaled %a, %b scale %scale, %c lhs = bf16 rhs = e2m1 {fastMath = false}
        : tensor<64x128xbf16> * tensor<64x32xi8>, tensor<32x4xi8> -> tensor<64x32xf32>
  }];
  let arguments = (ins TT_Tensor:$a, TT_Tensor:$b, TT_Tensor:$c, Optional<TT_Tensor>:$a_scale,
                       Optional<TT_Tensor>:$b_scale, TT_ScaledFormat:$a_elem_type,
                       TT_ScaledFormat:$b_elem_type, BoolAttr:$fastMath,
                       DefaultValuedAttr<BoolAttr, "true">:$lhs_k_pack,
                       DefaultValuedAttr<BoolAttr, "true">:$rhs_k_pack);
  let results = (outs TT_Tensor:$d);
  let assemblyFormat = [{
    $a (`scale` $a_scale^)? `,` $b (`scale` $b_scale^)? `,` $c `lhs` `=` $a_elem_type
    `rhs` `=` $b_elem_type attr-dict `:` type($a) (`,` type($a_scale)^)? `*`
    type($b) (`,` type($b_scale)^)? `->` type($d)
  }];
}
