"""LIBSVM text: a label, then index:value pairs, with zeros left out."""

import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxreg.data import sources
from cvxreg.data.columns import without_gaps
from cvxreg.data.numerals import matching
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import Column, RawTable, quoted
from cvxreg.errors import InputError, TooLargeError
from cvxreg.numerics.limits import require_memory

MOST_FEATURES = 10_000_000

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_PAIR = re.compile(rf"(?:\d+|qid):{_NUMBER}".encode())
_CLOCK = re.compile(rb"\d\d?:[0-5]\d")


def is_libsvm(data: sources.Bytes) -> bool:
    """Whether the first lines are labels and pairs. A number and a time of day, 5 10:30, are not."""
    lines = (line[:1000].partition(b"#")[0].split()[:8] for line in islice(sources.lines(data), 200))
    rows = [row for row in lines if len(row) > 1]
    pairs = [row[1:] for row in rows if all(map(_PAIR.fullmatch, row[1:]))]
    clocks = all(len(row) == 1 and _CLOCK.fullmatch(row[0]) for row in pairs)
    return 2 * len(pairs) > len(rows) and not (clocks and len({row[0][:-3] for row in pairs}) > 1)


def read_libsvm(data: bytes, source: str, options: ReadOptions, like: list[str] | None = None) -> RawTable:
    """Feature k is named xk. `like` gives the names of an earlier file whose features this one shares."""
    from scipy.sparse import csr_matrix

    require_memory(6 * len(data) + 60 * data.count(b":"), f"Reading {source}", sources.SMALLER)
    text = pc.split_pattern(pa.array([data], pa.large_binary()).cast(pa.large_string()), "\n").flatten()
    if b"#" in data or b"qid:" in data:
        text = pc.replace_substring_regex(text, r"#.*|\sqid:\d+", "")
    text = pc.ascii_trim_whitespace(text)
    lines = np.flatnonzero(pc.not_equal(text, ""))
    if not lines.size:
        raise InputError(f"{source} has no data.")
    rows = pc.ascii_split_whitespace(text.take(lines))
    tokens, starts = rows.flatten(), np.asarray(rows.offsets, dtype=np.int64)
    is_pair = np.ones(len(tokens), bool)
    is_pair[starts[:-1]] = False
    labels, pairs, indptr = tokens.take(starts[:-1]), tokens.filter(is_pair), starts - np.arange(len(starts))
    del text, rows, tokens
    table = RawTable(source, [], [], lines + 1, libsvm=True)
    row_of = np.repeat(np.arange(len(lines)), np.diff(indptr))

    def refuse(bad: np.ndarray, why: str, error: type[InputError] = InputError) -> None:
        if bad.any():
            at = int(bad.argmax())
            raise error(f"{table.where(row_of[at])}: {quoted(pairs[at].as_py())} {why}")

    if (bad := ~matching(labels, f"^(?:{_NUMBER}|(?i:nan))$")).any():
        at = int(bad.argmax())
        raise InputError(f"{table.where(at)}: the LIBSVM label {quoted(labels[at].as_py())} is not a number.")
    refuse(~matching(pairs, rf"^\d+:{_NUMBER}$"), "is not a LIBSVM pair, index:value. See also --format.")
    numbers = np.asarray(pc.split_pattern(pairs, ":").flatten().cast(pa.float64()))
    index, values = numbers[::2], without_gaps(numbers[1::2].copy(), options)
    limit = f"is past the limit of {MOST_FEATURES:,} features. Number the features from 1, without gaps."
    refuse(index > MOST_FEATURES, limit, TooLargeError)
    refuse(np.isinf(values), "is too large for a float.")
    if like and len(like) > 1:
        first, last = int(like[1][1:]), int(like[-1][1:])
        refuse(((index < first) | (index > last)) & (values != 0), "is a feature that the fitted data lacks.")
        values[(index < first) | (index > last)] = 0
    else:
        first, last = int(index.min(initial=1)), int(index.max(initial=0))
    if (np.diff(index) <= 0)[np.diff(row_of) == 0].any():
        order = np.lexsort((index, row_of))
        repeated = np.zeros(len(index), bool)
        repeated[order[1:]] = (np.diff(index[order]) == 0) & (np.diff(row_of) == 0)
        refuse(repeated, "repeats an index of its row.")
    require_memory(200 * last, f"Naming the {last:,} features of {source}", "Number them without gaps.")
    positions = index.clip(first, last).astype(np.int32) - first
    table.matrix = csr_matrix((values, positions, indptr), shape=(len(lines), last - first + 1))
    table.matrix.sum_duplicates()  # sorts each row
    table.matrix.eliminate_zeros()
    table.names = ["y", *(f"x{index}" for index in range(first, last + 1))]
    table.columns = [Column("numbers", without_gaps(np.array(labels.cast(pa.float64())), options))]
    table.notes.append(
        "Read as LIBSVM: the label is y, feature k is xk, and an absent value is 0 (--format)."
    )
    return table


def is_better_dense(cells: int, stored: int) -> bool:
    """Small, or so full that sparse storage would save little."""
    return cells <= max(2**18, 4 * stored)
