// From layouts as a user wrote them to their pictures. They are parsed as part of a small module,
// so they may be in any Triton version's syntax.
#pragma once

#include "compiler/options.h"
#include "debug/layout/views.h"

typedef struct LayoutRequest {
  const char *layout, *to; // Each an attribute or a type; `to` may be null.
  const char *shape;       // For an attribute.
  const char *aliases;     // The path of IR that defines their names; may be null.
  Viewer viewer;
  TtDiagnosticHandler *on_diagnostic;
} LayoutRequest;

// After a failure, either the error says why or it is empty and the handler has heard.
bool view_layouts(const LayoutRequest *request, Pictures *pictures, Error *error);
