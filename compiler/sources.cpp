#include "compiler/sources.h"

#include "dialects/ttg/dialect.h"

#include "mlir/CAPI/IR.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

extern "C" {
#include "dialects/reader/reader.h"
}

using namespace mlir;

static void addBuffer(llvm::SourceMgr &manager, const char *name, FileData text) {
  manager.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer({text.at, text.size}, name), {});
}

namespace {

struct Printer : SourceMgrDiagnosticHandler {
  Printer(llvm::SourceMgr &manager, MLIRContext *context, const Source *source)
      : SourceMgrDiagnosticHandler(manager, context), source(source) {
    addBuffer(manager, source->name, source->original);
    setHandler([this](Diagnostic &diagnostic) { print(diagnostic); });
  }

  Location original(Location loc) const {
    auto place = dyn_cast<FileLineColLoc>(loc);
    if (!place || place.getFilename() != source->name) return loc;
    int line = (int)place.getLine();
    return FileLineColLoc::get(place.getFilename(), line,
                               source_original_column(source, line, (int)place.getColumn()));
  }

  void print(Diagnostic &given) {
    Diagnostic moved(original(given.getLocation()), given.getSeverity());
    moved << given.str();
    for (Diagnostic &note : given.getNotes())
      moved.attachNote(original(note.getLocation())) << note.str();
    emitDiagnostic(moved);
  }

  const Source *source;
};

} // namespace

struct Sources {
  ~Sources() { arena_free(&arena); }
  Arena arena = {};
  std::optional<MLIRContext> idle; // A printer needs a context, even to print another's.
  MLIRContext *context = nullptr;
  llvm::SourceMgr originals;
  std::unique_ptr<Printer> printer;
};

Sources *sources_create(MlirContext context, const char *name, const char *text, size_t size) {
  auto *sources = new Sources;
  sources->context = unwrap(context);
  sources->context->printOpOnDiagnostic(false);
  sources->printer = std::make_unique<Printer>(sources->originals, sources->context,
                                               source_read(&sources->arena, name, text, size));
  return sources;
}

void sources_destroy(Sources *sources) { delete sources; }

MlirOperation sources_parse(Sources *sources) {
  llvm::SourceMgr manager;
  addBuffer(manager, sources->printer->source->name, sources->printer->source->text);
  FallbackAsmResourceMap ignored; // Such as a reproducer's pipeline.
  ParserConfig config(sources->context, /*verifyAfterParse=*/true, &ignored);
  return wrap(parseSourceFile<ModuleOp>(manager, config).release().getOperation());
}

// The newest handler comes first, and our dialects load after MLIR has installed its own.
Sources *sources_watch(MlirDialectRegistry registry, const Source *source) {
  auto *sources = new Sources;
  MLIRContext &idle = sources->idle.emplace(MLIRContext::Threading::DISABLED);
  sources->printer = std::make_unique<Printer>(sources->originals, &idle, source);
  Printer *printer = sources->printer.get();
  struct Watch : DialectExtensionBase {
    Watch(StringRef dialect, Printer *printer) : DialectExtensionBase(dialect), printer(printer) {}
    void apply(MLIRContext *context, MutableArrayRef<Dialect *>) const override {
      context->getDiagEngine().registerHandler([to = printer](Diagnostic &d) { to->print(d); });
    }
    std::unique_ptr<DialectExtensionBase> clone() const override {
      return std::make_unique<Watch>(*this);
    }
    Printer *printer;
  };
  unwrap(registry)->addExtension(TypeID::get<tt::TTDialect>(),
                                 std::make_unique<Watch>("tt", printer));
  unwrap(registry)->addExtension(TypeID::get<ttg::TTGDialect>(),
                                 std::make_unique<Watch>("ttg", printer));
  return sources;
}
