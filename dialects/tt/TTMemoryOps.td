// Ops that reach global memory: through pointers, block pointers and tensor descriptors.

include "dialects/tt/TTDialect.td"

class PointeeOf<string to>
    : DerivedType<to # " has the type that ptr points to", "ptr", to, "loaded_type">;

def TT_LoadOp : TT_Op<"load", [
    Effects<[Reads<GlobalMemory, "ptr", mask="mask">, Polls<"tt_load_is_volatile">]>,
    AttrSizedOperandSegments, PointeeOf<"result">, MaskOf<"ptr">,
    OptionalDerivedType<"other has the type that ptr points to", "ptr", "other", "loaded_type">]> {
  let summary = "Read global memory";
  let description = [{
    Where `mask` is false, memory is not touched and the result is `other`; without `other` it is
    zero. A block pointer takes no mask: in the dimensions that `boundaryCheck` lists, elements
    outside the array are `padding`.
  }];
  let example = [{
    // given %p: tensor<64x!tt.ptr<f32>>, %mask: tensor<64xi1>, %other: tensor<64xf32>
    %x = tt.load %p, %mask, %other evictionPolicy = evict_last : tensor<64x!tt.ptr<f32>>
  }];
  let arguments = (ins TT_Address:$ptr, Optional<TT_BoolLike>:$mask, Optional<TT_Data>:$other,
                       DefaultValuedAttr<DenseI32ArrayAttr, "::llvm::ArrayRef<int32_t>{}">:$boundaryCheck,
                       OptionalAttr<TT_PaddingOption>:$padding, TT_Cache:$cache, TT_Evict:$evict,
                       DefaultValuedAttr<BoolAttr, "false">:$isVolatile);
  let results = (outs TT_Data:$result);
  let assemblyFormat = WithCacheHints<
      "$ptr (`,` $mask^)? (`,` $other^)?", "type($ptr)">.format;
}

def TT_StoreOp : TT_Op<"store", [
    Effects<[Writes<GlobalMemory, "ptr", mask="mask">]>, PointeeOf<"value">, MaskOf<"ptr">]> {
  let summary = "Write global memory";
  let description = [{
    Writes where `mask` is true. A block pointer takes no mask: in the dimensions that
    `boundaryCheck` lists, elements outside the array are skipped.
  }];
  let example = [{
    // given %p: tensor<64x!tt.ptr<f32>>, %x: tensor<64xf32>, %mask: tensor<64xi1>
    tt.store %p, %x, %mask : tensor<64x!tt.ptr<f32>>
  }];
  let arguments = (ins TT_Address:$ptr, TT_Data:$value, Optional<TT_BoolLike>:$mask,
                       DefaultValuedAttr<DenseI32ArrayAttr, "::llvm::ArrayRef<int32_t>{}">:$boundaryCheck,
                       TT_Cache:$cache, TT_Evict:$evict);
  let assemblyFormat = WithCacheHints<
      "$ptr `,` $value (`,` $mask^)?", "type($ptr)">.format;
}

def TT_AtomicRMWOp : TT_Op<"atomic_rmw", [
    Effects<[Releases<"releases">, Updates<GlobalMemory, "ptr", mask="mask">, Acquires<"acquires">]>,
    PointeeOf<"val">, PointeeOf<"result">, MaskOf<"ptr">]> {
  let summary = "Update global memory atomically";
  let description = [{
    Combines each element with `val` and gives the value that was there before. `max` and `min` are
    signed. The elements of one op are updated in no particular order.
  }];
  let example = [{
    // given %p: !tt.ptr<f32>, %x: f32, %mask: i1
    %old = tt.atomic_rmw fadd, acq_rel, gpu, %p, %x, %mask : (!tt.ptr<f32>, f32, i1) -> f32
  }];
  let arguments = (ins TT_AtomicRmw:$atomic_rmw_op, TT_PtrLike:$ptr, TT_Data:$val,
                       Optional<TT_BoolLike>:$mask, TT_MemSemantic:$sem, TT_MemScope:$scope);
  let results = (outs TT_Data:$result);
  let assemblyFormat = [{
    $atomic_rmw_op `,` $sem `,` $scope `,` $ptr `,` $val (`,` $mask^)? attr-dict `:`
    functional-type(operands, $result)
  }];
}

def TT_AtomicCASOp : TT_Op<"atomic_cas", [
    Effects<[Releases<"releases">, Updates<GlobalMemory, "ptr">, Polls<>, Acquires<"acquires">]>,
    PointeeOf<"cmp">, PointeeOf<"val">, PointeeOf<"result">]> {
  let summary = "Compare and swap in global memory";
  let description = [{
    Writes `val` where memory holds the bits of `cmp`, and gives the value that was there before.
  }];
  let example = [{
    // given %lock: !tt.ptr<i32>, %free: i32, %taken: i32
    %old = tt.atomic_cas acquire, gpu, %lock, %free, %taken : (!tt.ptr<i32>, i32, i32) -> i32
  }];
  let arguments = (ins TT_PtrLike:$ptr, TT_Data:$cmp, TT_Data:$val, TT_MemSemantic:$sem,
                       TT_MemScope:$scope);
  let results = (outs TT_Data:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr `,` $cmp `,` $val attr-dict `:` functional-type(operands, $result)
  }];
}

//===--- Block pointers ---===//

def TT_MakeTensorPtrOp : TT_Op<"make_tensor_ptr", [
    Pure, SameVariadicOperandSize,
    DerivedType<"base points to the block's elements", "result", "base", "block_base_type">]> {
  let summary = "Make a block pointer";
  let description = [{
    The block starts at `offsets` in an array with the given base, shape and strides, all counted in
    elements. `order` lists the dimensions from the fastest to the slowest, as a hint.
  }];
  let example = [{
    // given %base: !tt.ptr<f16>, %rows: i64, %columns: i64, %one: i64, %i: i32, %j: i32
    %block = tt.make_tensor_ptr %base, [%rows, %columns], [%columns, %one], [%i, %j]
        {order = array<i32: 1, 0>} : <tensor<32x32xf16>>
  }];
  let arguments = (ins TT_PointerType:$base, Variadic<I64>:$shape, Variadic<I64>:$strides,
                       Variadic<I32>:$offsets, DenseI32ArrayAttr:$order);
  let results = (outs TT_BlockPtr:$result);
  let assemblyFormat = [{
    $base `,` `[` $shape `]` `,` `[` $strides `]` `,` `[` $offsets `]` attr-dict `:` type($result)
  }];
}

def TT_AdvanceOp : TT_Op<"advance", [Pure, AllTypesMatch<["ptr", "result"]>]> {
  let summary = "Move a block pointer";
  let description = "Adds signed offsets to the block's position in its array.";
  let example = [{
    // given %block: !tt.ptr<tensor<32x32xf16>>, %down: i32, %right: i32
    %next = tt.advance %block, [%down, %right] : <tensor<32x32xf16>>
  }];
  let arguments = (ins TT_BlockPtr:$ptr, Variadic<I32>:$offsets);
  let results = (outs TT_BlockPtr:$result);
  let assemblyFormat = "$ptr `,` `[` $offsets `]` attr-dict `:` type($result)";
}

//===--- Tensor descriptors ---===//

def TT_MakeTensorDescOp : TT_Op<"make_tensor_descriptor", [Pure, SameVariadicOperandSize]> {
  let summary = "Make a tensor descriptor";
  let description = [{
    Shape and strides count elements. The last stride must be 1; the base and the other strides must
    be multiples of 16 bytes. Loads give `padding` outside the array.
  }];
  let example = [{
    // given %base: !tt.ptr<f32>, %rows: i32, %columns: i32, %stride: i64, %one: i64
    %desc = tt.make_tensor_descriptor %base, [%rows, %columns], [%stride, %one]
        : <f32>, <tensor<16x32xf32>>
  }];
  let arguments = (ins TT_PointerType:$base, Variadic<I32>:$shape, Variadic<I64>:$strides,
                       DefaultValuedAttr<TT_PaddingOption, "::mlir::tt::PaddingOption::ZERO_">:$padding);
  let results = (outs TT_TensorDescType:$result);
  let assemblyFormat = [{
    $base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict `:` type($base) `,` type($result)
  }];
}

defvar ReadsBlock = Effects<[Reads<GlobalMemory, "desc">]>;
defvar WritesBlock = Effects<[Writes<GlobalMemory, "desc">]>;
defvar UpdatesBlock = Effects<[Updates<GlobalMemory, "desc">]>;

def TT_DescriptorLoadOp : TT_Op<"descriptor_load", [ReadsBlock]> {
  let summary = "Read a block through a descriptor";
  let description = [{
    Reads the block that starts at the signed `indices`. Elements outside the array are the
    descriptor's padding. The result may leave out leading dimensions of extent 1.
  }];
  let example = [{
    // given %desc: !tt.tensordesc<tensor<16x32xf32>>, %i: i32, %j: i32
    %x = tt.descriptor_load %desc[%i, %j] : !tt.tensordesc<tensor<16x32xf32>> -> tensor<16x32xf32>
  }];
  let arguments = (ins TT_TensorDescType:$desc, Variadic<I32>:$indices, TT_Cache:$cache,
                       TT_Evict:$evict);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = WithCacheHints<
      "$desc `[` $indices `]`", "qualified(type($desc)) `->` type($result)">.format;
}

def TT_DescriptorStoreOp : TT_Op<"descriptor_store", [WritesBlock]> {
  let summary = "Write a block through a descriptor";
  let description = "Writes the block that starts at `indices`. Elements outside the array are skipped.";
  let example = [{
    // given %desc: !tt.tensordesc<tensor<16x32xf32>>, %i: i32, %j: i32, %x: tensor<16x32xf32>
    tt.descriptor_store %desc[%i, %j], %x : !tt.tensordesc<tensor<16x32xf32>>, tensor<16x32xf32>
  }];
  let arguments = (ins TT_TensorDescType:$desc, TT_Tensor:$src, Variadic<I32>:$indices);
  let assemblyFormat = [{
    $desc `[` $indices `]` `,` $src attr-dict `:` qualified(type($desc)) `,` type($src)
  }];
}

def TT_DescriptorReduceOp : TT_Op<"descriptor_reduce", [UpdatesBlock]> {
  let summary = "Update a block atomically through a descriptor";
  let description = [{
    Combines each element inside the array with `src`, as a relaxed atomic. The sign of the
    descriptor's element type decides how `min` and `max` compare.
  }];
  let example = [{
    // given %desc: !tt.tensordesc<tensor<8x32xsi32>>, %i: i32, %j: i32, %x: tensor<8x32xi32>
    tt.descriptor_reduce max, %desc[%i, %j], %x : !tt.tensordesc<tensor<8x32xsi32>>, tensor<8x32xi32>
  }];
  let arguments = (ins TT_DescriptorReduce:$kind, TT_TensorDescType:$desc, TT_Tensor:$src,
                       Variadic<I32>:$indices);
  let assemblyFormat = [{
    $kind `,` $desc `[` $indices `]` `,` $src attr-dict `:` qualified(type($desc)) `,` type($src)
  }];
}

def TT_DescriptorGatherOp : TT_Op<"descriptor_gather", [ReadsBlock]> {
  let summary = "Read chosen rows through a descriptor";
  let description = [{
    The descriptor's block is one row. Row `i` of the result is the block at
    `[x_offsets[i], y_offset]`.
  }];
  let example = [{
    // given %desc: !tt.tensordesc<tensor<1x32xf32>>, %rows: tensor<8xi32>, %column: i32
    %x = tt.descriptor_gather %desc[%rows, %column]
        : (!tt.tensordesc<tensor<1x32xf32>>, tensor<8xi32>, i32) -> tensor<8x32xf32>
  }];
  let arguments = (ins TT_TensorDescType:$desc, TT_IntTensor:$x_offsets, I32:$y_offset);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = [{
    $desc `[` $x_offsets `,` $y_offset `]` attr-dict `:` functional-type(operands, results)
  }];
}

def TT_DescriptorScatterOp : TT_Op<"descriptor_scatter", [WritesBlock]> {
  let summary = "Write chosen rows through a descriptor";
  let description = [{
    The descriptor's block is one row. Row `i` of `src` goes to the block at
    `[x_offsets[i], y_offset]`.
  }];
  let example = [{
    // given %desc: !tt.tensordesc<tensor<1x32xf32>>, %rows: tensor<8xi32>, %column: i32, %x: tensor<8x32xf32>
    tt.descriptor_scatter %desc[%rows, %column], %x
        : !tt.tensordesc<tensor<1x32xf32>>, tensor<8xi32>, i32, tensor<8x32xf32>
  }];
  let arguments = (ins TT_TensorDescType:$desc, TT_IntTensor:$x_offsets, I32:$y_offset,
                       TT_Tensor:$src);
  let assemblyFormat = "$desc `[` $x_offsets `,` $y_offset `]` `,` $src attr-dict `:` type(operands)";
}
