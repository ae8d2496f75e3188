// The tt dialect, its types and its enumerations.

#ifndef DIALECTS_TT_DIALECT_TD
#define DIALECTS_TT_DIALECT_TD

include "dialects/OpBase.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

def TT_Dialect : Dialect {
  let name = "tt";
  let cppNamespace = "::mlir::tt";
  let summary = "programs over tensors and pointers";
  let description = [{
    A kernel is a `tt.func` that runs once for each program of a three-dimensional grid. It computes
    on scalars and on tensors whose extents are powers of two, and reaches memory through pointers.
    Arithmetic and control flow come from `arith`, `math`, `scf` and `cf`.
  }];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasCanonicalizer = 1;
  let hasOperationAttrVerify = 1;
}

//===--- Types ---===//

def TT_PointerType : TypeDef<TT_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  let description = [{
    `!tt.ptr<f32>` is a 64-bit address of an element in global memory. An address space other than 1
    follows the pointee: `!tt.ptr<i8, 0>`. `!tt.ptr<tensor<32x32xf16>>` is a block pointer: a window
    on a strided array, made by `tt.make_tensor_ptr`.
  }];
  let parameters = (ins "::mlir::Type":$pointeeType, DefaultValuedParameter<"int", "1">:$addressSpace);
  let assemblyFormat = "`<` $pointeeType (`,` $addressSpace^)? `>`";
}

def TT_TensorDescType : TypeDef<TT_Dialect, "TensorDesc"> {
  let mnemonic = "tensordesc";
  let summary = "tensor descriptor";
  let description = [{
    `!tt.tensordesc<tensor<64x32xf16>>` describes a strided array in global memory that is read and
    written in blocks of the given type. Integer elements may carry a sign (`si32`, `ui32`), which
    `tt.descriptor_reduce` needs; the loaded tensors are signless.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$blockType);
  let assemblyFormat = "`<` $blockType `>`";
}

// Each constraint is one call into C, which keeps the generated code small.
class TT_Constraint<string test, string summary> : Type<CPred<test # "(wrap($_self))">, summary>;

def TT_IntLike : TT_Constraint<"type_holds_integers", "integer or tensor of integers">;
def TT_BoolLike : TT_Constraint<"type_holds_booleans", "i1 or tensor of i1">;
def TT_FloatLike : TT_Constraint<"type_holds_floats", "float or tensor of floats">;
def TT_PtrLike : TT_Constraint<"type_holds_pointers", "pointer or tensor of pointers">;
def TT_Data : TT_Constraint<"type_holds_data", "number, pointer or tensor of these">;
def TT_Tensor : Type<CPred<"::llvm::isa<::mlir::RankedTensorType>($_self)">, "tensor">;
def TT_Scalar : Type<And<[TT_Data.predicate, Neg<TT_Tensor.predicate>]>, "number or pointer">;
def TT_IntTensor : Type<And<[TT_Tensor.predicate, TT_IntLike.predicate]>, "tensor of integers">;
def TT_BlockPtr : Type<CPred<"type_is_block_pointer(wrap($_self))">, "block pointer",
                       "::mlir::tt::PointerType">;
def TT_Address : Type<Or<[TT_PtrLike.predicate, TT_BlockPtr.predicate]>,
                      "pointer, tensor of pointers or block pointer">;

//===--- Enumerations ---===//

// Stored as i32 attributes, with the numbers that Triton's generic form prints.
class TT_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::mlir::tt";
}
// The underscore keeps C++ names such as NAN clear of macros.
class Case<string keyword, int value, string symbol = keyword>
    : I32EnumAttrCase<!toupper(symbol) # "_", value, keyword>;

def TT_CacheModifier : TT_Enum<"CacheModifier", "cache modifier", [
  Case<"none", 1>, Case<"ca", 2>, Case<"cg", 3>, Case<"wb", 4>, Case<"cs", 5>, Case<"wt", 6>,
  Case<"cv", 7>]>;
def TT_EvictionPolicy : TT_Enum<"EvictionPolicy", "eviction policy", [
  Case<"evict_normal", 1, "normal">, Case<"evict_first", 2, "first">,
  Case<"evict_last", 3, "last">]>;
def TT_PaddingOption : TT_Enum<"PaddingOption", "padding", [Case<"zero", 1>, Case<"nan", 2>]>;
def TT_MemSemantic : TT_Enum<"MemSemantic", "memory ordering", [
  Case<"relaxed", 1>, Case<"acquire", 2>, Case<"release", 3>, Case<"acq_rel", 4>]>;
def TT_MemScope : TT_Enum<"MemScope", "memory scope", [
  Case<"gpu", 1>, Case<"cta", 2>, Case<"sys", 3>]>;
def TT_AtomicRmw : TT_Enum<"AtomicRmw", "atomic operation", [
  Case<"and", 1>, Case<"or", 2>, Case<"xor", 3>, Case<"add", 4>, Case<"fadd", 5>, Case<"max", 6>,
  Case<"min", 7>, Case<"umax", 8>, Case<"umin", 9>, Case<"exch", 10>]>;
def TT_DescriptorReduce : TT_Enum<"DescriptorReduce", "reduction", [
  Case<"add", 1>, Case<"min", 2>, Case<"max", 3>, Case<"inc", 4>, Case<"dec", 5>, Case<"and", 6>,
  Case<"or", 7>, Case<"xor", 8>]>;
def TT_ProgramAxis : TT_Enum<"ProgramAxis", "grid axis", [
  Case<"x", 0>, Case<"y", 1>, Case<"z", 2>]>;
def TT_FpRounding : TT_Enum<"FpRounding", "rounding mode", [Case<"rtz", 0>, Case<"rtne", 1>]>;
def TT_PropagateNan : TT_Enum<"PropagateNan", "NaN propagation", [
  Case<"none", 0>, Case<"all", 0xFFFF>]>;
def TT_InputPrecision : TT_Enum<"InputPrecision", "input precision", [
  Case<"tf32", 0>, Case<"tf32x3", 1>, Case<"ieee", 2>, Case<"bf16x3", 3>, Case<"bf16x6", 4>]>;
def TT_ScaledFormat : TT_Enum<"ScaledFormat", "element format", [
  Case<"e4m3", 0>, Case<"e5m2", 1>, Case<"e2m3", 2>, Case<"e3m2", 3>, Case<"e2m1", 4>,
  Case<"bf16", 5>, Case<"fp16", 6>]>;

def TT_Cache : DefaultValuedAttr<TT_CacheModifier, "::mlir::tt::CacheModifier::NONE_">;
def TT_Evict : DefaultValuedAttr<TT_EvictionPolicy, "::mlir::tt::EvictionPolicy::NORMAL_">;

// An assembly format with the cache hints between its operands and its types.
class WithCacheHints<string operands, string types> {
  string format = operands # " oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict)" #
                  " attr-dict `:` " # types;
}

class TT_Op<string mnemonic, list<Trait> traits = []> : DocumentedOp<TT_Dialect, mnemonic, traits>;

#endif
