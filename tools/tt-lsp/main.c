// tt-lsp: the Language Server Protocol on standard input and output. Clients send whole documents,
// and count columns in UTF-16 units.
#include "tools/common/flags.h"
#include "tools/common/messages.h"
#include "tools/tools.h"
#include "tools/tt-lsp/document.h"

#include <string.h>

static const char TOOL[] = "tt-lsp";

enum { PARSE_ERROR = -32700, INVALID_REQUEST = -32600, METHOD_NOT_FOUND = -32601 };

typedef struct OpenFile {
  const char *uri;
  Document *document; // Null once closed.
} OpenFile;

typedef struct Server {
  Arena arena;
  VEC(OpenFile) files;
  bool is_shut_down;
} Server;

// Messages

static const char *string_at(Json *object, const char *path) {
  const char *string = json_object_get_string(json_at(object, path));
  return string ? string : "";
}

static void send_rpc(Json *message) {
  send_message(stdout, with(message, "jsonrpc", json_object_new_string("2.0")));
}

static void send_error(Json *id, int code, const char *text) {
  Json *error =
      with(object_of("code", json_object_new_int(code)), "message", json_object_new_string(text));
  send_rpc(with(object_of("id", json_object_get(id)), "error", error));
}

// Positions

// Of the character that starts with this byte of UTF-8; 0 for its other bytes.
static int utf16_units(char byte) {
  return (byte & 0xC0) == 0x80 ? 0 : (byte & 0xF8) == 0xF0 ? 2 : 1;
}

static const char *place_of(const Document *document, Json *position) {
  const char *place = document_text(document);
  for (int line = json_object_get_int(json_at(position, "/line")); line > 0 && *place; place++)
    line -= *place == '\n';
  int units = json_object_get_int(json_at(position, "/character"));
  while (*place && *place != '\n' && (units > 0 || !utf16_units(*place)))
    units -= utf16_units(*place++);
  return place;
}

static Json *position_of(const Document *document, int line, const char *place) {
  int units = 0;
  while (place > document_text(document) && place[-1] != '\n') units += utf16_units(*--place);
  return with(object_of("line", json_object_new_int(line - 1)), "character",
              json_object_new_int(units));
}

static Json *range_of(const Document *document, const Token *token) {
  const Token start = {document_text(document), .line = 1};
  if (!token) token = &start;
  return with(object_of("start", position_of(document, token->line, token->place)), "end",
              position_of(document, token->line, token->place + token->size));
}

static Json *location_of(const OpenFile *file, const Token *token) {
  return with(object_of("uri", json_object_new_string(file->uri)), "range",
              range_of(file->document, token));
}

// Notifications

static OpenFile *file_named(Server *server, Json *params) {
  const char *uri = string_at(params, "/textDocument/uri");
  FOR_EACH (file, server->files)
    if (!strcmp(file->uri, uri)) return file;
  PUSH(&server->arena, server->files, (OpenFile){arena_format(&server->arena, "%s", uri)});
  return &LAST(server->files);
}

static Json *diagnostic_of(const Document *document, const Problem *problem) {
  enum { ERROR = 1, WARNING, INFORMATION };
  int severity = problem->severity == MlirDiagnosticError     ? ERROR
                 : problem->severity == MlirDiagnosticWarning ? WARNING
                                                              : INFORMATION;
  Json *diagnostic = object_of("range", range_of(document, problem->place));
  with(diagnostic, "severity", json_object_new_int(severity));
  with(diagnostic, "source", json_object_new_string(TOOL));
  return with(diagnostic, "message", json_object_new_string(problem->message));
}

// Null text closes the file.
static void replace_text(OpenFile *file, const char *text) {
  document_close(file->document);
  file->document = text ? document_open(text, strlen(text)) : NULL;
  Json *diagnostics = json_object_new_array();
  Problems problems = text ? document_problems(file->document) : (Problems){0};
  FOR_EACH (problem, problems)
    json_object_array_add(diagnostics, diagnostic_of(file->document, problem));
  Json *params =
      with(object_of("uri", json_object_new_string(file->uri)), "diagnostics", diagnostics);
  send_rpc(with(object_of("method", json_object_new_string("textDocument/publishDiagnostics")),
                "params", params));
}

static void notify(Server *server, const char *method, Json *params) {
  Json *changes = json_at(params, "/contentChanges");
  size_t count =
      json_object_is_type(changes, json_type_array) ? json_object_array_length(changes) : 0;
  if (!strcmp(method, "textDocument/didOpen"))
    replace_text(file_named(server, params), string_at(params, "/textDocument/text"));
  else if (!strcmp(method, "textDocument/didChange") && count)
    replace_text(file_named(server, params),
                 string_at(json_object_array_get_idx(changes, count - 1), "/text"));
  else if (!strcmp(method, "textDocument/didClose")) replace_text(file_named(server, params), NULL);
}

// Requests

static Json *hover(const OpenFile *file, const Token *token, Json *params) {
  (void)params;
  const char *text = document_hover(file->document, token);
  if (!text) return NULL;
  Json *contents = with(object_of("kind", json_object_new_string("markdown")), "value",
                        json_object_new_string(text));
  return with(object_of("contents", contents), "range", range_of(file->document, token));
}

static Json *definition(const OpenFile *file, const Token *token, Json *params) {
  (void)params;
  const Token *found = document_definition(file->document, token);
  Json *locations = json_object_new_array();
  if (found) json_object_array_add(locations, location_of(file, found));
  return locations;
}

static Json *references(const OpenFile *file, const Token *token, Json *params) {
  bool wants_all = json_object_get_boolean(json_at(params, "/context/includeDeclaration"));
  const Token *left_out = wants_all ? NULL : document_definition(file->document, token);
  Json *locations = json_object_new_array();
  Places places = document_references(file->document, token);
  FOR_EACH (place, places)
    if (*place != left_out) json_object_array_add(locations, location_of(file, *place));
  return locations;
}

static const struct {
  const char *method, *capability;
  Json *(*answer)(const OpenFile *file, const Token *token, Json *params);
} QUESTIONS[] = {
    {"textDocument/hover", "hoverProvider", hover},
    {"textDocument/definition", "definitionProvider", definition},
    {"textDocument/references", "referencesProvider", references},
};

static Json *introduction(void) {
  enum { WHOLE_DOCUMENTS = 1 };
  Json *capabilities = object_of("textDocumentSync", json_object_new_int(WHOLE_DOCUMENTS));
  for (int i = 0; i < COUNT_OF(QUESTIONS); i++)
    with(capabilities, QUESTIONS[i].capability, json_object_new_boolean(true));
  return with(object_of("capabilities", capabilities), "serverInfo",
              object_of("name", json_object_new_string(TOOL)));
}

// False for a method that we do not have.
static bool answer(Server *server, const char *method, Json *params, Json **result) {
  for (int i = 0; i < COUNT_OF(QUESTIONS); i++) {
    if (strcmp(method, QUESTIONS[i].method) != 0) continue;
    const OpenFile *file = file_named(server, params);
    const Document *document = file->document;
    const Token *token =
        document ? document_token_at(document, place_of(document, json_at(params, "/position")))
                 : NULL;
    if (token) *result = QUESTIONS[i].answer(file, token, params);
    return true;
  }
  if (!strcmp(method, "initialize")) *result = introduction();
  server->is_shut_down = !strcmp(method, "shutdown");
  return *result || server->is_shut_down;
}

// False when the client says to exit.
static bool handle(Server *server, Json *message) {
  const char *method = string_at(message, "/method");
  Json *id = json_at(message, "/id"), *params = json_at(message, "/params"), *result = NULL;
  if (!message) send_error(NULL, PARSE_ERROR, "the message is not JSON");
  else if (!id) notify(server, method, params);
  else if (server->is_shut_down) send_error(id, INVALID_REQUEST, "the server has shut down");
  else if (!answer(server, method, params, &result))
    send_error(id, METHOD_NOT_FOUND, "tt-lsp does not have this method");
  else send_rpc(with(object_of("id", json_object_get(id)), "result", result));
  return strcmp(method, "exit") != 0;
}

static int serve(Server *server) {
  Json *message = NULL;
  for (bool goes_on = true; goes_on && receive_message(&message); json_object_put(message))
    goes_on = handle(server, message);
  FOR_EACH (file, server->files) document_close(file->document);
  return server->is_shut_down ? STATUS_OK : STATUS_FAILED;
}

int tt_lsp_main(int argc, char **argv) {
  Server server = {0};
  CommandLine line = {&server.arena, TOOL, "[--stdio]",
                      "Serves diagnostics, hover, definitions and references for Triton IR to an\n"
                      "editor, by the Language Server Protocol.",
                      .input_is_optional = true};
  bool unused = false;
  flags_add(&line,
            &(Flag){"--stdio", NULL, "Use standard input and output, as always", .on = &unused}, 1);
  const char *input = NULL;
  int status = STATUS_OK;
  if (flags_parse(&line, argc, argv, &input, &status))
    status = input ? usage_error(TOOL, "takes no file: the editor sends them") : serve(&server);
  arena_free(&server.arena);
  return status;
}
