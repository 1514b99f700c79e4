"""Between tables and DataFrames, for data in memory, typed files and `read_table`."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from cvxreg.data.columns import fill_columns, number_column
from cvxreg.data.libsvm import is_better_dense
from cvxreg.data.numerals import spelled
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import Column, RawTable, check_width, distinct_names, tidy
from cvxreg.errors import InputError


def from_frame(frame: pd.DataFrame, options: ReadOptions, source: str = "the table") -> RawTable:
    """Rows are counted from 1. Text columns get the same care as a file's."""
    if frame.empty:
        raise InputError(f"There is no data in {source}.")
    notes = list(frame.attrs.get("notes", ()))
    headed = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = distinct_names([tidy(str(name)) if headed else "" for name in frame.columns], notes)
    table = RawTable(source, names, [], np.arange(1, len(frame) + 1), notes, unit="row", headed=headed)
    sparse = [isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes]
    dense = max((position + 1 for position, flag in enumerate(sparse) if not flag), default=0)
    if dense < len(names):
        table.matrix = frame.iloc[:, dense:].astype(pd.SparseDtype(float, 0.0)).sparse.to_coo().tocsr()
    texts = {}
    for position, (_, series) in enumerate(frame.iloc[:, :dense].items()):
        if types.is_numeric_dtype(series) and not types.is_complex_dtype(series):
            column = number_column(names[position], series.to_numpy(float, na_value=np.nan), options)
        elif isinstance(series.dtype, pd.CategoricalDtype) and types.is_numeric_dtype(series.cat.categories):
            column = Column("categories", np.asarray(series.astype(float)))
        else:
            if series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype):
                words = series.map(lambda value: spelled(value, options), na_action="ignore").astype("string")
            else:
                words = series.astype("string")
            column = Column("categories", text=pd.Categorical(words))
            if series.dtype.kind in "mM" or isinstance(series.dtype, pd.PeriodDtype):
                column.kind = "dates"
            elif not isinstance(series.dtype, pd.CategoricalDtype):
                texts[position] = pa.array(words.fillna(""), pa.large_string())
        column.original = series.array
        table.columns.append(column)
    fill_columns(table, texts, options)
    return table


def _values(column: Column, options: ReadOptions) -> object:
    numbers = column.numbers
    if column.original is not None and (numbers is None or not options.missing):
        return column.original
    if column.text is not None:
        return column.text.categories.array.take(column.text.codes, allow_fill=True)
    assert numbers is not None
    whole = column.whole and (np.abs(numbers) < 2**53).all() and (numbers == np.round(numbers)).all()
    return numbers.astype(np.int64) if whole else np.require(numbers, requirements="W")


def to_frame(table: RawTable, options: ReadOptions) -> pd.DataFrame:
    """Every column but those excluded, so a problem in any of them is an error."""
    check_width(len(table.names), table.source)
    excluded, forced = (
        {table.find(name) for name in names} for names in (options.exclude, options.categorical)
    )
    columns = {}
    for position, column in enumerate(table.columns):
        if position not in excluded:
            if column.problem and position not in forced:
                raise InputError(column.problem)
            columns[table.names[position]] = _values(column, options)
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table.lines)), copy=False)
    if table.matrix is not None:
        matrix, names = table.matrix, table.names[len(table.columns) :]
        if is_better_dense(matrix.shape[0] * matrix.shape[1], matrix.nnz):
            features = pd.DataFrame(matrix.toarray(), columns=names)
        else:
            by_column = matrix.tocsc()
            sparse = pd.arrays.SparseArray.from_spmatrix  # the frame's own method takes absent for NaN
            features = pd.DataFrame(
                {name: sparse(by_column[:, at : at + 1]) for at, name in enumerate(names)}
            )
        dropped = [table.names[position] for position in excluded if position >= len(table.columns)]
        frame = pd.concat([frame, features.drop(columns=dropped)], axis=1)
    for position in forced - excluded:
        frame[table.names[position]] = frame[table.names[position]].astype("category")
    if table.names[0] == "row" and table.columns[0].kind == "row names" and 0 not in excluded | forced:
        frame = frame.set_index("row")
    frame.attrs["notes"] = table.notes
    return frame
