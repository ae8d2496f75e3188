// Forwards the layout attributes' fields to C and back, and names their aliases.
#include "dialects/ttg/layouts.h"
#include "dialects/ttg/dialect.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/CAPI/IR.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>

#define GET_ATTRDEF_CLASSES
#include "dialects/ttg/TTGLayouts.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/ttg/TTGLayouts.cpp.inc"

using namespace mlir;
using namespace mlir::ttg;

namespace {

using Emitter = function_ref<InFlightDiagnostic()>;

Encoding blocked(Attribute size, Attribute threads, Attribute warps, Attribute order) {
  return {.kind = ENCODING_BLOCKED,
          .size_per_thread = wrap(size),
          .threads_per_warp = wrap(threads),
          .warps_per_cta = wrap(warps),
          .order = wrap(order)};
}

Encoding slice(int64_t dim, Attribute parent) {
  return {.kind = ENCODING_SLICE, .parent = wrap(parent), .dim = dim};
}

Encoding mma(int64_t major, int64_t minor, Attribute warps, Attribute shape) {
  return {.kind = ENCODING_MMA,
          .warps_per_cta = wrap(warps),
          .instr_shape = wrap(shape),
          .version = major,
          .minor_version = minor};
}

Encoding dotOperand(int64_t operand, Attribute parent, int64_t width) {
  return {
      .kind = ENCODING_DOT_OPERAND, .parent = wrap(parent), .operand = operand, .k_width = width};
}

Encoding linear(Attribute registers, Attribute lanes, Attribute warps, Attribute blocks) {
  return {.kind = ENCODING_LINEAR,
          .registers = wrap(registers),
          .lanes = wrap(lanes),
          .warps = wrap(warps),
          .blocks = wrap(blocks)};
}

Encoding swizzled(int64_t vec, int64_t perPhase, int64_t maxPhase, Attribute order) {
  return {.kind = ENCODING_SWIZZLED_SHARED,
          .order = wrap(order),
          .vec = vec,
          .per_phase = perPhase,
          .max_phase = maxPhase};
}

Encoding nvmma(int64_t swizzleBytes, bool transposed, int64_t elementBits, int64_t rank) {
  return {.kind = ENCODING_NVMMA_SHARED,
          .swizzle_bytes = swizzleBytes,
          .element_bits = elementBits,
          .rank = rank,
          .transposed = transposed};
}

LogicalResult check(Emitter emit, const Encoding &fields) {
  if (const char *problem = encoding_problem(&fields)) return emit() << problem;
  return success();
}

ArrayAttr list(MlirAttribute attr) { return cast<ArrayAttr>(unwrap(attr)); }

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &out) const override {
    if (isa<BlockedAttr>(attr)) out << "blocked";
    else if (isa<NvidiaMmaAttr>(attr)) out << "mma";
    else if (isa<LinearAttr>(attr)) out << "linear";
    else if (isa<SwizzledSharedAttr, NvmmaSharedAttr>(attr)) out << "shared";
    else if (isa<SharedMemoryAttr>(attr)) out << "smem";
    else return AliasResult::NoAlias;
    return AliasResult::FinalAlias;
  }
};

} // namespace

LogicalResult BlockedAttr::verify(Emitter emit, ArrayAttr sizePerThread, ArrayAttr threadsPerWarp,
                                  ArrayAttr warpsPerCTA, ArrayAttr order) {
  return check(emit, blocked(sizePerThread, threadsPerWarp, warpsPerCTA, order));
}

LogicalResult SliceAttr::verify(Emitter emit, int64_t dim, Attribute parent) {
  return check(emit, slice(dim, parent));
}

LogicalResult NvidiaMmaAttr::verify(Emitter emit, int64_t versionMajor, int64_t versionMinor,
                                    ArrayAttr warpsPerCTA, ArrayAttr instrShape) {
  return check(emit, mma(versionMajor, versionMinor, warpsPerCTA, instrShape));
}

LogicalResult DotOperandAttr::verify(Emitter emit, int64_t opIdx, Attribute parent,
                                     int64_t kWidth) {
  return check(emit, dotOperand(opIdx, parent, kWidth));
}

LogicalResult LinearAttr::verify(Emitter emit, ArrayAttr registers, ArrayAttr lanes,
                                 ArrayAttr warps, ArrayAttr blocks) {
  return check(emit, linear(registers, lanes, warps, blocks));
}

LogicalResult SwizzledSharedAttr::verify(Emitter emit, int64_t vec, int64_t perPhase,
                                         int64_t maxPhase, ArrayAttr order) {
  return check(emit, swizzled(vec, perPhase, maxPhase, order));
}

LogicalResult NvmmaSharedAttr::verify(Emitter emit, int64_t swizzlingByteWidth, bool transposed,
                                      int64_t elementBitWidth, int64_t rank) {
  return check(emit, nvmma(swizzlingByteWidth, transposed, elementBitWidth, rank));
}

Encoding encoding_fields(MlirAttribute attr) {
  if (!attr.ptr) return {};
  return llvm::TypeSwitch<Attribute, Encoding>(unwrap(attr))
      .Case([](BlockedAttr a) {
        return blocked(a.getSizePerThread(), a.getThreadsPerWarp(), a.getWarpsPerCTA(),
                       a.getOrder());
      })
      .Case([](SliceAttr a) { return slice(a.getDim(), a.getParent()); })
      .Case([](NvidiaMmaAttr a) {
        return mma(a.getVersionMajor(), a.getVersionMinor(), a.getWarpsPerCTA(), a.getInstrShape());
      })
      .Case([](DotOperandAttr a) { return dotOperand(a.getOpIdx(), a.getParent(), a.getKWidth()); })
      .Case([](LinearAttr a) {
        return linear(a.getRegisters(), a.getLanes(), a.getWarps(), a.getBlocks());
      })
      .Case([](SwizzledSharedAttr a) {
        return swizzled(a.getVec(), a.getPerPhase(), a.getMaxPhase(), a.getOrder());
      })
      .Case([](NvmmaSharedAttr a) {
        return nvmma(a.getSwizzlingByteWidth(), a.getTransposed(), a.getElementBitWidth(),
                     a.getRank());
      })
      .Case([](SharedMemoryAttr) { return Encoding{ENCODING_SHARED_MEMORY}; })
      .Default([](Attribute) { return Encoding{}; });
}

static Attribute create(MLIRContext *context, const Encoding &f) {
  switch (f.kind) {
  case ENCODING_BLOCKED:
    return BlockedAttr::get(context, list(f.size_per_thread), list(f.threads_per_warp),
                            list(f.warps_per_cta), list(f.order));
  case ENCODING_SLICE: return SliceAttr::get(context, f.dim, unwrap(f.parent));
  case ENCODING_MMA:
    return NvidiaMmaAttr::get(context, f.version, f.minor_version, list(f.warps_per_cta),
                              list(f.instr_shape));
  case ENCODING_DOT_OPERAND:
    return DotOperandAttr::get(context, f.operand, unwrap(f.parent), f.k_width);
  case ENCODING_LINEAR:
    return LinearAttr::get(context, list(f.registers), list(f.lanes), list(f.warps),
                           list(f.blocks));
  case ENCODING_SWIZZLED_SHARED:
    return SwizzledSharedAttr::get(context, f.vec, f.per_phase, f.max_phase, list(f.order));
  case ENCODING_NVMMA_SHARED:
    return NvmmaSharedAttr::get(context, f.swizzle_bytes, f.transposed, f.element_bits, f.rank);
  case ENCODING_SHARED_MEMORY: return SharedMemoryAttr::get(context);
  default: return {};
  }
}

MlirAttribute encoding_create(MlirContext context, const Encoding *fields) {
  return wrap(create(unwrap(context), *fields));
}

void TTGDialect::registerLayouts() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/ttg/TTGLayouts.cpp.inc"
      >();
  addInterfaces<Aliases>();
}
