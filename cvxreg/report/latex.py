"""A table or a whole report as LaTeX, which compiles under pdflatex whatever its text holds."""

import re
import unicodedata
from collections.abc import Sequence

from cvxreg.report.blocks import Block, Bullets, Code, Facts, Heading, Maths, Paragraph, Table, Verdict
from cvxreg.report.exports import columns
from cvxreg.symbolic.typesetting import GREEK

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


def _number(text: str) -> str:
    if found := re.fullmatch(r"(−?[\d.]+)e\+?(−?)0*(\d+)", text):
        return r"${}\times10^{{{}{}}}$".format(*found.groups()).replace("−", "-")
    return escape(text)


def to_latex(table: Table) -> str:
    """A `table` environment to `\\input` into a paper that loads booktabs."""
    described = columns(table)
    cells = [map(_number if column["numeric"] else escape, column["cells"]) for column in described]
    alignment = "".join("r" if column["numeric"] else "l" for column in described)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape(table.caption)}}}",
        rf"\begin{{tabular}}{{{alignment or 'l'}}}",
        r"\toprule",
        " & ".join(escape(column["name"]) for column in described) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in zip(*cells, strict=True)),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def to_article(title: str, blocks: Sequence[Block]) -> str:
    """A document that compiles by itself."""
    opening = [r"\documentclass{article}", r"\usepackage{amsmath,booktabs}", r"\begin{document}"]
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
