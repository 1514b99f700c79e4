"""Docstrings that share parts. A line `$name` in one stands for the part of that name."""

import inspect
import re
import textwrap
from collections.abc import Mapping


def dedented(parts: Mapping[str, str]) -> dict[str, str]:
    return {name: textwrap.dedent(part).strip() for name, part in parts.items()}


def with_parts(docstring: str, parts: Mapping[str, str]) -> str:
    pattern = rf"^\$({'|'.join(parts)})$"
    return re.sub(pattern, lambda found: parts[found[1]], inspect.cleandoc(docstring), flags=re.MULTILINE)
