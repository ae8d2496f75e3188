// What tt-layout shows, apart from how: titled grids of labelled cells, each with some remarks.
#pragma once

#include "utils/text.h"
#include "utils/words.h"

enum { NO_COLOR = -1 };

typedef struct Cell {
  const char *label;
  const char *detail; // For a tooltip.
  int color;          // Cells of one number look alike.
  bool is_darker;     // Tells neighbours of one colour apart.
} Cell;

typedef struct Picture {
  const char *title;
  Strings remarks;
  int rows, columns;
  Strings row_names, column_names;
  Cell *cells; // Row by row.
} Picture;

typedef VEC(Picture) Pictures;

void draw_as_text(Text *out, Pictures pictures, bool in_color);
void draw_as_svg(Text *out, Pictures pictures);
