#include "compiler/sources.h"

#include "dialects/ttg/dialect.h"
#include "ir/bridge/shortage.h"

#include "mlir/CAPI/Diagnostics.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

extern "C" {
#include "dialects/reader/pasted.h"
#include "dialects/reader/reader.h"
}

using namespace mlir;

static void addBuffer(llvm::SourceMgr &manager, const char *name, FileData text) {
  manager.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer({text.at, text.size}, name), {});
}

namespace {

struct Page {
  std::string text;
  llvm::raw_string_ostream stream{text};
};

struct Printer : Page, SourceMgrDiagnosticHandler {
  Printer(llvm::SourceMgr &manager, MLIRContext *context, const Source *source,
          TtDiagnosticHandler *handler, void *data)
      : SourceMgrDiagnosticHandler(manager, context, stream), source(source), handler(handler),
        data(data) {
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

  void noteStrayLine(Diagnostic &error) const {
    auto place = dyn_cast<FileLineColLoc>(error.getLocation());
    if (!place || place.getFilename() != source->name) return;
    if (int line = find_stray_line(source->text, (int)place.getLine(), (int)place.getLine() + 1))
      error.attachNote(FileLineColLoc::get(place.getFilename(), line, 1))
          << "this line is not indented as IR is; if a line was wrapped when it was copied, or a "
             "log message is mixed in, join the parts or delete the message";
  }

  void print(Diagnostic &given) {
    Diagnostic moved(original(given.getLocation()), given.getSeverity());
    moved << given.str();
    for (Diagnostic &note : given.getNotes())
      moved.attachNote(original(note.getLocation())) << note.str();
    if (given.getSeverity() == DiagnosticSeverity::Error) noteStrayLine(moved);
    text.clear();
    emitDiagnostic(moved);
    deliver(given, moved.getLocation());
  }

  void deliver(Diagnostic &given, Location loc) {
    static const TtSeverity severities[] = {TT_NOTE, TT_WARNING, TT_ERROR, TT_REMARK};
    std::string message = given.str();
    TtDiagnostic plain = {};
    plain.severity = severities[(int)given.getSeverity()];
    plain.message = message.c_str();
    plain.text = text.c_str();
    if (auto place = loc->findInstanceOf<FileLineColRange>()) {
      plain.file = place.getFilename().data();
      plain.line = (int)place.getStartLine();
      plain.column = (int)place.getStartColumn();
    }
    Shortage shortage = diagnostic_shortage(wrap(given));
    plain.resource = shortage.resource;
    plain.needed = shortage.needed;
    plain.available = shortage.available;
    handler(&plain, data);
  }

  const Source *source;
  TtDiagnosticHandler *handler;
  void *data;
};

} // namespace

struct Sources {
  std::optional<MLIRContext> idle; // A printer needs a context, even to print another's.
  MLIRContext *context = nullptr;
  llvm::SourceMgr originals;
  std::unique_ptr<Printer> printer;
};

Sources *sources_create(MlirContext context, const Source *source, TtDiagnosticHandler *handler,
                        void *data) {
  auto *sources = new Sources;
  sources->context = unwrap(context);
  sources->context->printOpOnDiagnostic(false);
  sources->printer =
      std::make_unique<Printer>(sources->originals, sources->context, source, handler, data);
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
Sources *sources_watch(MlirDialectRegistry registry, const Source *source,
                       TtDiagnosticHandler *handler) {
  auto *sources = new Sources;
  MLIRContext &idle = sources->idle.emplace(MLIRContext::Threading::DISABLED);
  sources->printer = std::make_unique<Printer>(sources->originals, &idle, source, handler, nullptr);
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
