"""The file of a saved model: a ZIP archive of one JSON document and NumPy arrays. Reading runs no code."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg import __version__
from cvxreg.errors import InputError

FORMAT = 1
_DOCUMENT = "cvxreg-model.json"
# In the document, an object with one of these as its only key stands for an array. Users' names are never
# keys there.
_ARRAY, _CSR = "$array", "$csr"


def packed(content: dict[str, Any]) -> bytes:
    """Equal content gives equal bytes."""
    members: dict[str, bytes] = {}

    def stand_in(value: Any) -> Any:
        if sparse.issparse(value):
            return {_CSR: [value.data, value.indices, value.indptr, value.shape]}
        if isinstance(value, np.ndarray):
            np.save(stream := io.BytesIO(), value, allow_pickle=False)
            members[name := f"{len(members)}.npy"] = stream.getvalue()
            return {_ARRAY: name}
        return value.item()  # one of NumPy's numbers

    document = json.dumps({"format": FORMAT, "cvxreg": __version__, **content}, default=stand_in, indent=1)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in {_DOCUMENT: document.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


def _content(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    def restored(value: dict[str, Any]) -> Any:
        if value.keys() == {_ARRAY}:
            return np.load(io.BytesIO(archive.read(value[_ARRAY])), allow_pickle=False)
        if value.keys() == {_CSR}:
            *parts, shape = value[_CSR]
            matrix = sparse.csr_array(tuple(parts), shape=tuple(shape))
            matrix.check_format()
            return matrix
        return value

    document = archive.read(_DOCUMENT)  # each member is checked against its CRC as it is read
    if (version := json.loads(document)["format"]) > FORMAT:
        raise InputError(
            f"{path} was saved in format {version} by a newer cvxreg, and this one reads up to format "
            f"{FORMAT}. Upgrade cvxreg."
        )
    return json.loads(document, object_hook=restored)


@contextmanager
def unpacked(path: Path) -> Iterator[dict[str, Any]]:
    """The file's content. Whatever goes wrong in the block is put down to the file."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        yield _content(zipfile.ZipFile(io.BytesIO(data)), path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file fails in many ways
        if _DOCUMENT.encode() not in data:
            raise InputError(f"{path} is not a saved model. Make one with cvxreg fit --save.") from None
        raise InputError(f"{path} is damaged ({error}). Copy it again, or fit and save again.") from None
