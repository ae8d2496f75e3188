"""Writes kernel times as Markdown tables and an SVG chart."""

import statistics
from dataclasses import dataclass
from html import escape
from pathlib import Path

MAX_NAME_LENGTH = 48
WIDTH, LABEL_WIDTH, ROW_HEIGHT = 760, 340, 18
LARGEST_RATIO = 2.0  # Longer bars are cut; their numbers are not.


@dataclass(frozen=True)
class Row:
    """Microseconds."""

    name: str
    ours: float
    triton: float
    library: float | None = None

    @property
    def ratio(self) -> float:
        return self.triton / self.ours

    @property
    def label(self) -> str:
        if len(self.name) <= MAX_NAME_LENGTH:
            return self.name
        return f"{self.name[: MAX_NAME_LENGTH - 14]}…{self.name[-13:]}"


def summary(rows: list[Row]) -> str:
    ratios = [row.ratio for row in rows]
    if len(rows) == 1:
        return f"{ratios[0]:.2f}"
    mean = statistics.geometric_mean(ratios)
    return f"geometric mean {mean:.3f} over {len(rows)}, least {min(ratios):.2f}"


def table(title: str, rows: list[Row]) -> str:
    has_library = rows[0].library is not None
    heads = ["Kernel", "tt-opt", "Triton", *["Library"] * has_library, "Triton / tt-opt"]
    lines = [heads, ["---", *["---:"] * (len(heads) - 1)]]
    for row in rows:
        times = [f"{time:.1f}" for time in (row.ours, row.triton, row.library) if time is not None]
        lines.append([f"`{row.label}`", *times, f"{row.ratio:.2f}"])
    body = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return f"## {title}\n\nTriton's time over ours: {summary(rows)}.\n\n{body}"


def bar_end(ratio: float) -> float:
    return LABEL_WIDTH + min(ratio, LARGEST_RATIO) / LARGEST_RATIO * (WIDTH - LABEL_WIDTH - 50)


def bar(row: Row, y: int) -> str:
    end, colour = bar_end(row.ratio), "#2b7bba" if row.ratio >= 1 else "#d9822b"
    return (
        f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{escape(row.label)}</text>'
        f'<rect x="{LABEL_WIDTH}" y="{y - 11}" width="{end - LABEL_WIDTH:.1f}" height="14" '
        f'fill="{colour}"/><text x="{max(end, bar_end(1)) + 5:.1f}" y="{y}">{row.ratio:.2f}</text>'
    )


def chart(setting: str, tables: dict[str, list[Row]]) -> str:
    title = f"Triton's time over tt-opt's; right of the line, tt-opt is faster. {setting}"
    shapes, y = [f'<text x="8" y="{ROW_HEIGHT}">{escape(title)}</text>'], ROW_HEIGHT
    for name, rows in tables.items():
        y += 2 * ROW_HEIGHT
        shapes.append(f'<text x="8" y="{y}" font-weight="bold">{name}: {summary(rows)}</text>')
        shapes += [bar(row, y + (i + 1) * ROW_HEIGHT) for i, row in enumerate(rows)]
        length = len(rows) * ROW_HEIGHT
        shapes.append(f'<path d="M{bar_end(1)} {y + 5}v{length}" stroke="black"/>')
        y += length
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + ROW_HEIGHT}" '
        'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([head, *shapes, "</svg>\n"])


def write_report(folder: Path, setting: str, tables: dict[str, list[Row]]) -> str:
    """Writes kernel-times.md and kernel-times.svg, and returns the first."""
    tables = {title: rows for title, rows in tables.items() if rows}
    introduction = (
        f"# Kernel times\n\n{setting}. Median microseconds, all from one run of "
        "`python bench/kernels.py`, which checks the answers and writes this page.\n\n"
        "Each workload is timed at each compiler's best tile. The torch.compile kernels are those "
        "of a training step of `bench/transformer.py`, with the same block sizes for both. The "
        "card's power limit moves the long dots by up to 5% from run to run.\n\n"
        "![Triton's time over ours](kernel-times.svg)\n"
    )
    page = "\n".join([introduction, *(table(title, rows) for title, rows in tables.items())])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel-times.md").write_text(page, encoding="utf-8")
    (folder / "kernel-times.svg").write_text(chart(setting, tables), encoding="utf-8")
    return page
