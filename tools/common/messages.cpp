#include "tools/common/messages.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/LSP/Transport.h"

bool receive_message(Json **message) {
  llvm::lsp::JSONTransportInputOverFile input(stdin);
  std::string body;
  if (llvm::failed(input.readMessage(body))) return false;
  *message = json_tokener_parse(body.c_str());
  return true;
}

void send_message(FILE *to, Json *message) {
  size_t length = 0;
  const char *text =
      json_object_to_json_string_length(message, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
  std::fprintf(to, "Content-Length: %zu\r\n\r\n%s", length, text);
  std::fflush(to);
  json_object_put(message);
}

Json *base64_json(const char *bytes, size_t size) {
  return json_object_new_string(llvm::encodeBase64(llvm::StringRef(bytes, size)).c_str());
}
