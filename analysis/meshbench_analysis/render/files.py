"""A table as files: CSV and Markdown, and for numbers LaTeX too."""

from meshbench.model.metrics import metric_info
from meshbench_analysis.data.text import MARK, distinct
from meshbench_analysis.render.csv import csv_text
from meshbench_analysis.render.latex import latex_table
from meshbench_analysis.render.markdown import markdown_table, markdown_text
from meshbench_analysis.render.table import GRADES, LEADS, Entry, Table

FAILED = "--"


def table_files(table: Table, folder: str = "tables") -> dict[str, str]:
    """By name."""
    stem, caption = f"{folder}/{table.name}", _caption(table)
    files = {
        f"{stem}.csv": _csv(table),
        f"{stem}.md": f"{markdown_text(caption)}\n\n{table_markdown(table)}\n",
    }
    if _has_numbers(table):
        rows, names = [_header(table), *_rows(table, is_marked=True)], len(table.corner)
        files[f"{stem}.tex"] = latex_table(table.name, caption, rows, names)
    return files


def table_markdown(table: Table) -> str:
    numeric = range(len(table.corner), len(_header(table))) if _has_numbers(table) else ()
    return markdown_table(_header(table), _rows(table, is_marked=True), numeric)


def _has_numbers(table: Table) -> bool:
    return not any(entry and entry.kind in GRADES for row in table.entries for entry in row)


def _caption(table: Table) -> str:
    unit = metric_info(table.metric).unit
    parts = [f"{table.title} ({unit})" if unit else table.title, table.subtitle, *table.notes]
    if any(cell.crossed for cell in table.estimates()):
        parts.append(f"{FAILED} marks a cell whose trials all failed")
    if any(cell.has_caveat for cell in table.estimates()):
        parts.append(table.footnote)
    return " ".join(f"{part.removesuffix('.')}." for part in distinct(parts))


def _header(table: Table) -> list[str]:
    form = "{}, {}" if _has_numbers(table) else "{} ({})"
    titles = (form.format(c.title, c.under) if c.under else c.title for c in table.columns)
    return [*table.corner, *titles]


def _rows(table: Table, is_marked: bool) -> list[list[str]]:
    def text(entry: Entry) -> str:
        if entry.kind in GRADES:
            return str(entry)
        plain = entry.text
        if table.metric:
            plain = FAILED if entry.estimate.crossed else plain.replace(",", "")
        if is_marked and entry.estimate.has_caveat:
            plain += MARK
        plain = f"{LEADS} {plain}" if entry.kind == "leads" else plain
        return f"{plain} ({entry.details})" if entry.details else plain

    return [
        [*(row.title, row.under)[: len(table.corner)], *(text(e) if e else "" for e in entries)]
        for row, entries in zip(table.rows, table.entries, strict=True)
    ]


def _csv(table: Table) -> str:
    """What a caption and a mark say elsewhere follows the values, in columns of its own."""
    header, rows = _header(table), _rows(table, is_marked=False)
    if table.metric:  # the thesis's tables mix quantities, and have cells.csv
        marks = [f"{title}: {what}" for title in header[1:] for what in ("failed trials", "caveat")]
        header += ["metric", "unit", *marks]
        for row, cells in zip(rows, table.cells, strict=True):
            row += [table.metric, metric_info(table.metric).unit]
            row += [str(n) for cell in cells for n in (cell.failed, int(cell.marked))]
    return csv_text(header, rows)
