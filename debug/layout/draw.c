#include "debug/layout/picture.h"
#include "utils/bits.h"

#include <string.h>

static int widest(Strings strings) {
  int width = 0;
  FOR_EACH (string, strings) width = MAX(width, (int)strlen(*string));
  return width;
}

static int cell_characters(const Picture *picture) {
  int width = widest(picture->column_names);
  for (int i = 0; i < picture->rows * picture->columns; i++)
    width = MAX(width, (int)strlen(picture->cells[i].label));
  return width;
}

// The terminal

static void cell_as_text(Text *out, const Cell *cell, int width, bool in_color) {
  // Pale backgrounds of the 256-colour palette, and a stronger one of each hue.
  static const int palette[][2] = {{153, 117}, {223, 216}, {194, 157}, {225, 218},
                                   {230, 229}, {189, 147}, {195, 159}, {224, 217}};
  if (!in_color || cell->color == NO_COLOR) text_format(out, " %*s", width, cell->label);
  else
    text_format(out, "\33[38;5;16;48;5;%dm %*s\33[0m",
                palette[cell->color % COUNT_OF(palette)][cell->is_darker], width, cell->label);
}

void draw_as_text(Text *out, Pictures pictures, bool in_color) {
  FOR_EACH (picture, pictures) {
    text_format(out, "%s%s\n", picture == pictures.at ? "" : "\n", picture->title);
    FOR_EACH (remark, picture->remarks) text_format(out, "  %s\n", *remark);
    if (!picture->rows) continue;
    int margin = widest(picture->row_names), width = cell_characters(picture);
    text_format(out, "\n%*s ", margin, "");
    FOR_EACH (name, picture->column_names) text_format(out, " %*s", width, *name);
    for (int row = 0; row < picture->rows; row++) {
      text_format(out, "\n%*s ", margin, picture->row_names.at[row]);
      for (int column = 0; column < picture->columns; column++)
        cell_as_text(out, &picture->cells[row * picture->columns + column], width, in_color);
    }
    text_format(out, "\n");
  }
}

// SVG

// In pixels. A character of the 11-pixel font is a little under 7 wide.
enum { CHARACTER = 7, LINE = 18, BASELINE = 13, MARGIN = 12 };

typedef struct Canvas {
  Text body;
  int width, y;
} Canvas;

static void append_escaped(Text *out, const char *text) {
  for (; *text; text++)
    if (strchr("<>&", *text)) text_format(out, "&#%d;", *text);
    else text_append(out, text, 1);
}

static void put_text(Canvas *canvas, const char *style, int x, const char *text) {
  text_format(&canvas->body, "<text class=\"%s\" x=\"%d\" y=\"%d\">", style, x,
              canvas->y + BASELINE);
  append_escaped(&canvas->body, text);
  text_format(&canvas->body, "</text>");
}

static void put_line(Canvas *canvas, const char *style, const char *text) {
  put_text(canvas, style, MARGIN, text);
  canvas->width = MAX(canvas->width, MARGIN + CHARACTER * (int)strlen(text));
  canvas->y += LINE;
}

static void put_cell(Canvas *canvas, const Cell *cell, int x, int width) {
  static const char *const palette[][2] = {
      {"d4e8f7", "a4cfef"}, {"fde3cb", "f9c492"}, {"d9f2d4", "aee3a4"}, {"f9d9e6", "f2adc8"},
      {"fbf5c8", "f3e58b"}, {"e2dcf7", "c2b5ee"}, {"d0f3ef", "9be3db"}, {"e9e0d8", "d3bfae"}};
  text_format(&canvas->body,
              "<g><title>%s</title><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" "
              "fill=\"#%s\"/>",
              cell->detail, x, canvas->y, width, LINE,
              cell->color == NO_COLOR ? "eeeeee"
                                      : palette[cell->color % COUNT_OF(palette)][cell->is_darker]);
  put_text(canvas, "cell", x + width / 2, cell->label);
  text_format(&canvas->body, "</g>");
}

static void put_grid(Canvas *canvas, const Picture *picture) {
  int left = MARGIN + CHARACTER * (widest(picture->row_names) + 1);
  int width = CHARACTER * (cell_characters(picture) + 1);
  for (int column = 0; column < picture->columns; column++)
    put_text(canvas, "cell axis", left + column * width + width / 2,
             picture->column_names.at[column]);
  for (int row = 0; row < picture->rows; row++) {
    canvas->y += LINE;
    put_text(canvas, "row axis", left - CHARACTER, picture->row_names.at[row]);
    for (int column = 0; column < picture->columns; column++)
      put_cell(canvas, &picture->cells[row * picture->columns + column], left + column * width,
               width);
    text_format(&canvas->body, "\n");
  }
  canvas->y += LINE;
  canvas->width = MAX(canvas->width, left + picture->columns * width);
}

void draw_as_svg(Text *out, Pictures pictures) {
  Canvas canvas = {{.arena = out->arena}, .y = MARGIN};
  FOR_EACH (picture, pictures) {
    put_line(&canvas, "title", picture->title);
    FOR_EACH (remark, picture->remarks) put_line(&canvas, "remark", *remark);
    if (picture->rows) put_grid(&canvas, picture);
    canvas.y += LINE;
  }
  int width = canvas.width + MARGIN;
  text_format(out,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
              "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"11\">\n"
              "<style>rect{stroke:#fff} .title{font-weight:bold} .cell{text-anchor:middle} "
              ".row{text-anchor:end} .axis{fill:#666}</style>\n"
              "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
              width, canvas.y, width, canvas.y, text_string(&canvas.body));
}
