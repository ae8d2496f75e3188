// The ttg dialect and its types.

#ifndef DIALECTS_TTG_DIALECT_TD
#define DIALECTS_TTG_DIALECT_TD

include "dialects/tt/TTDialect.td"
include "mlir/IR/BuiltinTypeInterfaces.td"

def TTG_Dialect : Dialect {
  let name = "ttg";
  let cppNamespace = "::mlir::ttg";
  let summary = "layouts and shared memory";
  let description = [{
    After `--convert-to-gpu`, every tensor has a layout, which says which thread holds
    each element. This dialect has the layouts, the op that converts between them, and buffers in
    shared memory. The ops' examples use these aliases:

    ```mlir
    #blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
    #pairs = #ttg.blocked<{sizePerThread = [1, 16], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
    #mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 8]}>
    #shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
    #shared_t = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
    #smem = #ttg.shared_memory
    ```
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = "void registerLayouts();";
}

def TTG_MemDescType : TypeDef<TTG_Dialect, "MemDesc", [ShapedTypeInterface]> {
  let mnemonic = "memdesc";
  let summary = "buffer";
  let description = [{
    `!ttg.memdesc<2x64x32xf16, #shared, #smem, mutable>` is a view of a buffer: its shape, its layout
    and its memory. Only a `mutable` buffer is written after it is made. A leading dimension that the
    layout lacks counts stages, and may have any extent. A view of a part of a buffer ends with the
    shape of the whole: `!ttg.memdesc<64x16xf16, #shared, #smem, 64x32>`.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType,
                        "::mlir::Attribute":$encoding, "::mlir::Attribute":$memorySpace,
                        "bool":$mutableMemory, ArrayRefParameter<"int64_t">:$allocShape);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    MemDescType cloneWith(std::optional<ArrayRef<int64_t>> shape, Type element) const {
      return get(getContext(), shape.value_or(getShape()), element, getEncoding(),
                 getMemorySpace(), getMutableMemory(), shape.value_or(getAllocShape()));
    }
  }];
}

def TTG_AsyncTokenType : TypeDef<TTG_Dialect, "AsyncToken"> {
  let mnemonic = "async.token";
  let summary = "token of asynchronous work";
  let description = [{
    `!ttg.async.token` holds no data. It ties a copy to its group, its wait and the loads that follow,
    and an access to tensor memory to the one before it.
  }];
}

class TTG_Op<string mnemonic, list<Trait> traits = []> : DocumentedOp<TTG_Dialect, mnemonic, traits>;

#endif
