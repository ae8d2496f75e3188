// Instantiates the ttng dialect's generated classes, holds the syntax that TableGen cannot state,
// and forwards the attributes' fields to C.
#include "dialects/ttng/dialect.h"

#include "dialects/forwarding.h"
#include "dialects/ttng/layouts.h"

namespace mlir::ttng {

using Operand = OpAsmParser::UnresolvedOperand;

// Nothing, [] or [%token]. The brackets say that the op gives a token.
static ParseResult parseChain(OpAsmParser &parser, std::optional<Operand> &after, Type &token) {
  if (parser.parseOptionalLSquare()) return success();
  token = ttg::AsyncTokenType::get(parser.getContext());
  if (succeeded(parser.parseOptionalRSquare())) return success();
  return failure(parser.parseOperand(after.emplace()) || parser.parseRSquare());
}

static void printChain(OpAsmPrinter &printer, Operation *, Value after, Type token) {
  if (after) printer << '[' << after << ']';
  else if (token) printer << "[]";
}

// Any number of: , %barrier[%condition]
static ParseResult parseSignalled(OpAsmParser &parser, SmallVectorImpl<Operand> &barriers,
                                  SmallVectorImpl<Operand> &conditions) {
  bool failed = false;
  while (!failed && succeeded(parser.parseOptionalComma()))
    failed = parser.parseOperand(barriers.emplace_back()) || parser.parseLSquare() ||
             parser.parseOperand(conditions.emplace_back()) || parser.parseRSquare();
  return failure(failed);
}

static void printSignalled(OpAsmPrinter &printer, Operation *, ValueRange barriers,
                           ValueRange conditions) {
  for (size_t i = 0; i < barriers.size(); i++)
    printer << ", " << barriers[i] << '[' << conditions[i] << ']';
}

} // namespace mlir::ttng

#define GET_ATTRDEF_CLASSES
#include "dialects/ttng/TTNGLayouts.h.inc"
#define GET_OP_CLASSES
#include "dialects/ttng/TTNGOps.h.inc"

#include "dialects/ttng/TTNGDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/ttng/TTNGLayouts.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/ttng/TTNGOps.cpp.inc"

using namespace mlir;
using namespace mlir::ttng;

namespace {

using Emitter = function_ref<InFlightDiagnostic()>;

LogicalResult check(Emitter emit, const TmemLayout &layout) {
  if (const char *problem = tmem_layout_problem(&layout)) return emit() << problem;
  return success();
}

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &out) const override {
    if (!isa<MatrixAttr, ScalesAttr>(attr)) return AliasResult::NoAlias;
    out << (isa<MatrixAttr>(attr) ? "tmem" : "tmem_scales");
    return AliasResult::FinalAlias;
  }
};

} // namespace

void TTNGDialect::initialize() {
  getContext()->getOrLoadDialect<ttg::TTGDialect>();
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it is within MLIR, of an empty lambda.
  addAttributes<TensorMemoryAttr, MatrixAttr, ScalesAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/ttng/TTNGOps.cpp.inc"
      >();
  addInterfaces<tt::InlinedAnywhere, Aliases>();
}

LogicalResult MatrixAttr::verify(Emitter emit, int64_t blockM, int64_t blockN, int64_t colStride,
                                 int64_t CTASplitM, int64_t CTASplitN, bool twoCTAs) {
  return check(emit, {TMEM_MATRIX, CTASplitM, CTASplitN, blockM, blockN, colStride, twoCTAs});
}

LogicalResult ScalesAttr::verify(Emitter emit, int64_t CTASplitM, int64_t CTASplitN) {
  return check(emit, {TMEM_SCALES, CTASplitM, CTASplitN});
}

TmemLayout tmem_layout(MlirAttribute encoding) {
  if (auto a = dyn_cast_if_present<MatrixAttr>(unwrap(encoding)))
    return {TMEM_MATRIX,   a.getCTASplitM(), a.getCTASplitN(), a.getBlockM(),
            a.getBlockN(), a.getColStride(), a.getTwoCTAs()};
  if (auto a = dyn_cast_if_present<ScalesAttr>(unwrap(encoding)))
    return {TMEM_SCALES, a.getCTASplitM(), a.getCTASplitN()};
  return {};
}

bool is_tensor_memory(MlirAttribute space) {
  return isa_and_present<TensorMemoryAttr>(unwrap(space));
}

MlirAttribute tmem_encoding(MlirContext context, const TmemLayout *l) {
  if (l->contents == TMEM_SCALES)
    return wrap(ScalesAttr::get(unwrap(context), l->row_parts, l->column_parts));
  return wrap(MatrixAttr::get(unwrap(context), l->tile_rows, l->tile_columns, l->stride,
                              l->row_parts, l->column_parts, l->is_paired));
}

MlirAttribute tensor_memory_space(MlirContext context) {
  return wrap(TensorMemoryAttr::get(unwrap(context)));
}
