"""A table or a whole report as LaTeX, which compiles under pdflatex whatever its text holds."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from cvxreg.report.blocks import Block, Bullets, Code, Facts, Heading, Maths, Paragraph, Table, Verdict
from cvxreg.report.exports import columns
from cvxreg.symbolic.typesetting import GREEK

_FLOATING_ROWS = 40  # the most that fit on a page under a long caption
_CHARACTERS = 72  # across that page, in \footnotesize
_SYMBOLS = {
    **dict(zip("≤≥≠≈±×·∞∑∇∂∈√→⊤", ("leq", "geq", "neq", "approx", "pm", "times", "cdot", "infty", "sum",
                                    "nabla", "partial", "in", "surd", "to", "top"), strict=True)),
    "‖": "|",
    "∘": "circ",
    "⪰": "succeq",
    "µ": "mu",
}  # fmt: skip
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=.\"rHvc", strict=True)
)

_ESCAPES = {
    **{letter: rf"$\{name}$" for letter, name in GREEK.items()},
    **{symbol: rf"$\{name}$" for symbol, name in _SYMBOLS.items()},
    **{sign: rf"\{sign}" for sign in "#$%&_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[*`"},  # after \\ the first two would be taken as its options
    **{letter: letter for letter in "ßæÆøØœŒłŁ°£€§–—‘’“”…½¼¾"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
}


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    kind, *codes = unicodedata.decomposition(character).split() or [""]
    if kind in ("<super>", "<sub>"):
        plain = escape("".join(chr(int(code, 16)) for code in codes))
        return rf"\text{kind[1:-1]}script{{{plain}}}"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    code = f"{{[U+{ord(character):04X}]}}"
    # Only XeLaTeX and LuaLaTeX, which define \Umathcode, can set other scripts.
    return rf"\ifdefined\Umathcode {character}\else{code}\fi{{}}" if character.isprintable() else code


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(map(_character, unicodedata.normalize("NFC", text))))


def _aligned(cells: Sequence[str]) -> list[str]:
    """Numbers for a right-aligned column, each in a box as wide as the widest from its decimal point on."""
    parts = [re.fullmatch(r"(−?[\d,]+)([.e].*)?", cell) for cell in cells]
    tails = [_tail(match[2] or "") if match else "" for match in parts]
    widest = max(tails, key=len, default="")
    texts = []
    for cell, match, tail in zip(cells, parts, tails, strict=True):
        head = escape(match[1] if match else cell)
        if len(tail) == len(widest):
            texts.append(head + tail)
        else:
            texts.append(rf"{head}\rlap{{{tail}}}\phantom{{{widest}}}")
    return texts


def _tail(text: str) -> str:
    """What follows a number's whole part."""
    fraction, _, power = text.replace("−", "-").partition("e")
    return rf"{fraction}${{\times}}10^{{{int(power)}}}$" if power else fraction


def to_latex(table: Table) -> str:
    """To `\\input` into a paper: a float, or a `longtable` if it has more rows than a page holds."""
    described = columns(table)
    cells = [_aligned(c["cells"]) if c["numeric"] else list(map(escape, c["cells"])) for c in described]
    alignment = "".join("r" if column["numeric"] else "l" for column in described) or "l"
    heading = [r"\toprule", " & ".join(escape(column["name"]) for column in described) + r" \\", r"\midrule"]
    rows = [" & ".join(row) + r" \\" for row in zip(*cells, strict=True)]
    caption, size = rf"\caption{{{escape(table.caption)}}}", _size(described)
    note = [rf"\par\smallskip\noindent\raggedright {escape(table.note)}\par"] if table.note else []
    if len(rows) <= _FLOATING_ROWS:
        lines = [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            caption,
            rf"\smallskip{size}",
        ]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", *heading, *rows, r"\bottomrule", r"\end{tabular}"]
        lines += [*note, r"\end{table}"]
    else:
        lines = [r"% Needs \usepackage{booktabs,longtable}.", r"{\setlength{\LTcapwidth}{\linewidth}" + size]
        lines += [rf"\begin{{longtable}}{{{alignment}}}", caption + r" \\", *heading, r"\endfirsthead"]
        lines += [r"\caption[]{Continued.} \\", *heading, r"\endhead", r"\bottomrule", r"\endfoot"]
        lines += [*rows, r"\end{longtable}", *note, "}"]
    return "\n".join(lines) + "\n"


def _size(described: Sequence[dict[str, Any]]) -> str:
    """Smaller type for a table that would be wider than the text of LaTeX's article class."""
    characters = sum(max(map(len, [column["name"], *column["cells"]])) + 2 for column in described)
    if characters <= _CHARACTERS:
        return r"\footnotesize\setlength{\tabcolsep}{4pt}"
    return r"\scriptsize\setlength{\tabcolsep}{3pt}"


def to_article(title: str, blocks: Sequence[Block]) -> str:
    """A document that compiles by itself."""
    opening = [r"\documentclass{article}", r"\usepackage{amsmath,booktabs,longtable}"]
    opening += [r"\setlength{\textwidth}{16cm}\setlength{\oddsidemargin}{0cm}", r"\begin{document}"]
    parts = ["\n".join(opening), rf"\section*{{{escape(title)}}}", *map(_block, blocks), r"\end{document}"]
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> str:
    match block:
        case Verdict():
            return rf"\noindent\textbf{{{escape(block.text)}.}} {escape(block.detail)}"
        case Heading():
            return rf"\{'sub' * block.level}section*{{{escape(block.text)}}}"
        case Paragraph():
            return escape(block.text)
        case Bullets() | Facts():
            items = [f"{k}: {v}" for k, v in block.items.items()] if isinstance(block, Facts) else block.items
            return "\n".join(
                [r"\begin{itemize}", *(rf"\item {escape(item)}" for item in items), r"\end{itemize}"]
            )
        case Maths():
            return f"\\[\n{block.latex}\n\\]"
        case Code():  # not verbatim, which the text itself could end
            lines = [r"\mbox{}" + escape(line).replace(" ", "\\ ") for line in block.text.splitlines()]
            return "\\begin{flushleft}\\ttfamily\\small\n" + "\\\\\n".join(lines) + "\n\\end{flushleft}"
        case Table():
            return to_latex(block)
    return escape(block.caption)
