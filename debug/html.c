// The page: the failure, a map of each wrong buffer, and the passes, each of which opens on its
// diff. Whatever comes from the input goes through append_escaped.
#include "debug/finding.h"
#include "debug/report.h"
#include "utils/bits.h"
#include "utils/platform.h"
#include "utils/text.h"

#include <inttypes.h>

enum { MAX_ROWS_PER_DIFF = 600, MAP_PIXELS = 512, MAX_CELL_PIXELS = 16, MIN_SIDE_PIXELS = 8 };

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; --line: #8885; --bad: #d92d20; --good: #2e8b57 }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; max-width: 100em; margin: auto; padding: 1em "
    "2em }\n"
    "h1 { font-size: 1.6em; margin-bottom: 0 } h2 { font-size: 1.15em; margin: 1.6em 0 .4em }\n"
    "h1, p, figcaption { overflow-wrap: anywhere }\n"
    "pre, td { font: 12.5px/1.4 ui-monospace, monospace; white-space: pre-wrap; "
    "overflow-wrap: anywhere }\n"
    "pre { background: #8881; padding: .7em; border-radius: 4px }\n"
    "table { width: 100%; table-layout: fixed; border-collapse: collapse; margin: .5em 0 }\n"
    "th { text-align: left; font-size: 13px } tbody { border-top: 1px solid var(--line) }\n"
    "td { vertical-align: top; padding: 0 .5em } .number { width: 3.2em; text-align: right }\n"
    ".number, .quiet { color: #777 } mark { color: inherit }\n"
    ".old { background: #f002 } .old mark { background: #f004 }\n"
    ".new { background: #0a02 } .new mark { background: #0a05 }\n"
    ".pass { border-top: 1px solid var(--line); padding: .2em 0 } div.pass { padding-left: 1.05em "
    "}\n"
    "summary { cursor: pointer } .flag { display: inline-block; min-width: min(24em, 60%) }\n"
    ".bad { color: var(--bad); font-weight: 600 } .good { color: var(--good) }\n"
    ".skipped { color: #b26a00 }\n"
    "figure { display: inline-block; vertical-align: top; max-width: 36em; margin: 0 2em 1em 0 }\n"
    "svg { max-width: 100%; height: auto; border: 1px solid var(--line) }\n"
    ".wrong { fill: var(--bad); color: var(--bad) } .right { fill: #9cc3e6; color: #9cc3e6 }\n"
    ".undefined { fill: #999; color: #999 }\n"
    "</style>\n";

static void append_escaped_part(Text *page, const char *text, size_t length) {
  for (const char *at = text; at < text + length; at++) {
    if (strchr("&<>\"'", *at)) text_format(page, "&#%d;", *at);
    else text_append(page, at, 1);
  }
}

static void append_escaped(Text *page, const char *text) {
  append_escaped_part(page, text, strlen(text));
}

static void append_element(Text *page, const char *tag, const char *style, const char *text) {
  text_format(page, "<%s class=\"%s\">", tag, style);
  append_escaped(page, text);
  text_format(page, "</%s>\n", tag);
}

// Diffs

// Marks the words between what the line shares with the other side's at either end.
static void append_marked(Text *page, const char *line, const char *other) {
  size_t start = 0;
  size_t end = strlen(line);
  size_t other_end = strlen(other);
  while (line[start] && line[start] == other[start]) start++;
  while (end > start && other_end > start && line[end - 1] == other[other_end - 1])
    end--, other_end--;
  while (start > 0 && line[start - 1] != ' ') start--;
  end += strcspn(line + end, " ");
  append_escaped_part(page, line, start);
  text_format(page, "<mark>");
  append_escaped_part(page, line + start, end - start);
  text_format(page, "</mark>");
  append_escaped(page, line + end);
}

static void append_side(Text *page, const char *line, int number, const char *other,
                        const char *style) {
  if (!line) {
    text_format(page, "<td></td><td></td>");
    return;
  }
  text_format(page, "<td class=\"number\">%d</td><td class=\"%s\">", number, style);
  if (*style && other) append_marked(page, line, other);
  else append_escaped(page, line);
  text_format(page, "</td>");
}

static void append_diff(Text *page, Diff diff) {
  text_format(page, "<table><thead><tr><th class=\"number\"></th><th>Before</th>"
                    "<th class=\"number\"></th><th>After</th></tr></thead>\n");
  int rows = 0;
  FOR_EACH (hunk, diff) {
    text_format(page, "<tbody>");
    FOR_EACH (row, *hunk) {
      if (rows++ >= MAX_ROWS_PER_DIFF) continue;
      text_format(page, "<tr>");
      append_side(page, row->before, row->before_line, row->after, row->is_changed ? "old" : "");
      append_side(page, row->after, row->after_line, row->before, row->is_changed ? "new" : "");
      text_format(page, "</tr>\n");
    }
    text_format(page, "</tbody>");
  }
  text_format(page, "</table>\n");
  if (rows > MAX_ROWS_PER_DIFF)
    text_format(page, "<p class=\"quiet\">%d more lines are left out.</p>\n",
                rows - MAX_ROWS_PER_DIFF);
}

// Maps

static void append_cells(Text *page, const ElementMap *map, ElementState state, const char *style) {
  text_format(page, "<path class=\"%s\" d=\"", style);
  for (int y = 0; y < map->height; y++)
    for (int x = 0, end = 1; x < map->width; x = end++) {
      if (map->cells[y][x] != state) continue;
      while (end < map->width && map->cells[y][end] == state) end++;
      text_format(page, "M%d %dh%dv1H%dz", x, y, end - x, x);
    }
  text_format(page, "\"/>");
}

// Elements are square, unless a side would then be too thin to see.
static int side_pixels(int64_t elements, double scale) {
  return MAX((int)((double)elements * scale), MIN_SIDE_PIXELS);
}

static void append_map(Text *page, const WrongBuffer *wrong) {
  const ElementMap *map = &wrong->map;
  double scale = MIN((double)MAP_PIXELS / (double)MAX(map->rows, map->columns), MAX_CELL_PIXELS);
  text_format(page,
              "<figure><svg role=\"img\" aria-label=\"Map of wrong elements\" width=\"%d\" "
              "height=\"%d\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" "
              "shape-rendering=\"crispEdges\">",
              side_pixels(map->columns, scale), side_pixels(map->rows, scale), map->width,
              map->height);
  append_cells(page, map, ELEMENT_UNDEFINED, "undefined");
  append_cells(page, map, ELEMENT_RIGHT, "right");
  append_cells(page, map, ELEMENT_WRONG, "wrong");
  text_format(page, "</svg>\n<figcaption><b>");
  append_escaped(page, wrong->name);
  text_format(page, "</b>, as %" PRId64 " &times; %" PRId64, map->rows, map->columns);
  if (map->cell_rows * map->cell_columns > 1)
    text_format(page, " in cells of %" PRId64 " &times; %" PRId64, map->cell_rows,
                map->cell_columns);
  text_format(page,
              ": %" PRId64 " of %" PRId64 " wrong.<br>The first, %s, is %s and should be %s."
              "</figcaption></figure>\n",
              wrong->wrong, wrong->written, wrong->position, wrong->got.at, wrong->expected.at);
}

// Sections

static void append_failure(Text *page, const Bisection *b, const char *command) {
  const Judgement *judgement = b->snapshots.at[b->culprit].judgement;
  const FaultPlace *source = &judgement->fault.source;
  const char *place = source->file[0] ? arena_format(b->arena, "%s:%d:%d: ", source->file,
                                                     source->line, source->column)
                                      : "";
  append_element(page, "h2", "bad", verdict_text(b->arena, judgement));
  append_element(
      page, "pre", "",
      arena_format(b->arena, "%s%s%s", judgement->output, place, judgement->fault.message));
  if (judgement->wrong_buffer_count)
    text_format(page, "<p><span class=\"wrong\">&#9632;</span> wrong &nbsp; <span class=\"right\">"
                      "&#9632;</span> right &nbsp; <span class=\"undefined\">&#9632;</span> "
                      "undefined &nbsp; &#9633; not written</p>\n");
  for (int i = 0; i < judgement->wrong_buffer_count; i++)
    append_map(page, &judgement->wrong_buffers[i]);
  Diff diff = culprit_diff(b);
  if (rewrite_text(b) || diff.count) append_element(page, "h2", "", "The change");
  if (rewrite_text(b))
    append_element(page, "p", "", arena_format(b->arena, "It goes wrong in %s.", rewrite_text(b)));
  if (diff.count) append_diff(page, diff);
  if (!command) return;
  append_element(page, "h2", "", "To reproduce");
  append_element(page, "pre", "", command);
}

static const char *verdict_style(Verdict verdict) {
  if (verdict_is_bad(verdict)) return "bad";
  return verdict == VERDICT_GOOD ? "good" : verdict == VERDICT_SKIPPED ? "skipped" : "quiet";
}

static void append_pass(Text *page, const Bisection *b, int index) {
  const Snapshot *snapshot = &b->snapshots.at[index];
  const Judgement *judgement = snapshot->judgement;
  Diff diff = snapshot_diff(b, index);
  text_format(page, diff.count ? "<details class=\"pass\"><summary>" : "<div class=\"pass\">");
  append_element(page, "span", "flag",
                 arena_format(b->arena, "%d. %s", index, snapshot->pass.flag));
  append_element(page, "span", verdict_style(judgement->verdict),
                 verdict_text(b->arena, judgement));
  if (judgement->verdict == VERDICT_SKIPPED)
    append_element(page, "span", "quiet", reason_for_skipping(b->arena, judgement));
  text_format(page, diff.count ? "</summary>\n" : "</div>\n");
  if (!diff.count) return;
  append_diff(page, diff);
  text_format(page, "</details>\n");
}

const char *finding_html(const Bisection *b, const char *command) {
  Text page = {.arena = b->arena};
  text_format(&page, "%s<title>", HEAD);
  append_escaped(&page, conclusion_text(b));
  text_format(&page, "</title>\n");
  append_element(&page, "h1", "", conclusion_text(b));
  append_element(&page, "p", "quiet", b->name);
  Strings caveats = bisection_caveats(b);
  FOR_EACH (caveat, caveats)
    append_element(&page, "p", "skipped", arena_format(b->arena, "Note: %s.", *caveat));
  if (b->culprit) append_failure(&page, b, command);
  append_element(&page, "h2", "", "Passes");
  for (int i = 1; i < b->snapshots.count; i++) append_pass(&page, b, i);
  text_format(&page, "</html>\n");
  return valid_utf8(b->arena, page.at);
}
