"""Blocks to PDF, PNG and HTML, through one Typst template that receives all text as data."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import typst

from cvxreg.report import fonts
from cvxreg.report.blocks import Block, Bullets, Facts, Figure, Paragraph, Table
from cvxreg.report.exports import columns, display

_MOST_COLUMNS = 40
_LONGEST_CELL = 600  # characters; a row cannot be taller than a page


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"


def _table(table: Table) -> dict[str, Any]:
    shown = columns(table, table.max_rows, _MOST_COLUMNS)
    for column in shown:
        column.update(name=_shortened(column["name"]), cells=list(map(_shortened, column["cells"])))
    cuts = [
        f"the first {most:,} of {count:,} {what}"
        for what, count, most in zip(
            ("rows", "columns"), table.frame.shape, (table.max_rows, _MOST_COLUMNS), strict=True
        )
        if count > most
    ]
    note = f"Showing {' and '.join(cuts)}; the CSV has the rest." if cuts else ""
    return {"caption": table.caption, "columns": shown, "keys": table.keys, "note": note}


def _describe(block: Block) -> dict[str, Any]:
    match block:
        case Table():
            fields = _table(block)
        case Figure():
            fields = {"caption": block.caption}
        case Facts():
            fields = {"items": [[str(name), display(value)] for name, value in block.items.items()]}
        case Bullets():
            fields = {"items": [str(item) for item in block.items]}
        case _:
            fields = asdict(block)
            if fields.get("ok") is not None:
                fields["ok"] = bool(fields["ok"])  # it may be NumPy's
    return {"kind": type(block).__name__.lower(), **fields}


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key in ("source", "latex") else _map_text(item, change)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def typeset(title: str, blocks: Sequence[Block], drawings: Mapping[str, bytes], kind: str) -> bytes:
    """The whole report as "pdf", "png" or "html". `drawings` holds each figure's SVG, by name."""
    content = {"title": title, "blocks": [_describe(block) for block in blocks]}
    coverage = fonts.cover(json.dumps(content, ensure_ascii=False))
    # A browser may have fonts that this machine lacks, so the web page keeps every character.
    spell = fonts.Coverage().spell if kind == "html" else coverage.spell
    content = _map_text(content, lambda text: spell(text.replace("\r\n", "\n").expandtabs(4)))
    for block, described in zip(blocks, content["blocks"], strict=True):
        if isinstance(block, Figure):
            described["svg"] = drawings[block.name].decode()
    if coverage.missing:
        content["blocks"].append(_describe(Paragraph(coverage.advice)))
    folders: list[Any] = sorted({str(fonts.BUNDLED), *(str(Path(file).parent) for file in coverage.files)})
    resources = files("cvxreg.report")
    compiler = typst.Compiler(
        (resources / ("web.typ" if kind == "html" else "print.typ")).read_bytes(),
        font_paths=typst.Fonts(include_system_fonts=False, font_paths=folders),
        sys_inputs={"content": json.dumps(content), "kind": kind},
    )
    output: Any = compiler.compile(format=kind, ppi=130, timestamp=0)  # type: ignore[arg-type]
    page: bytes = output[0] if isinstance(output, list) else output
    if kind == "html":
        css = (resources / "web.css").read_bytes()
        page = page.replace(b"</head>", b"<style>\n" + css + b"</style></head>", 1)
    return page
