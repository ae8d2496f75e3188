// One open file: its problems, and what its names refer to. Places are in the user's own text.
#pragma once

#include "dialects/reader/tokens.h"
#include "ir/ir.h"

#include <mlir-c/Diagnostics.h>

typedef struct Document Document;

typedef struct Problem {
  MlirDiagnosticSeverity severity;
  const Token *place; // Null in a file without tokens.
  const char *message;
} Problem;
typedef VEC(Problem) Problems;
typedef VEC(const Token *) Places;

// Copies the text, and parses and verifies each part that --split-input-file would give.
Document *document_open(const char *text, size_t size);
// Frees whatever the functions below have returned. Accepts null.
void document_close(Document *document);

const char *document_text(const Document *document);
Problems document_problems(const Document *document);
// The token that holds a byte of the text or ends there; null if none does.
const Token *document_token_at(const Document *document, const char *place);
// Of a value, a block, a function or an alias; null if there is none.
const Token *document_definition(const Document *document, const Token *name);
// The definition and every use.
Places document_references(Document *document, const Token *name);
// Markdown; null if there is nothing to say.
const char *document_hover(Document *document, const Token *token);
