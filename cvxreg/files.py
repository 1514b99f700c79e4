"""Writing outputs so that a fault never damages an earlier one, and checking destinations before the work."""

import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from cvxreg.errors import InputError

StrPath = str | os.PathLike[str]


def _refusal(path: StrPath, cause: OSError | str) -> InputError:
    reason = cause if isinstance(cause, str) else cause.strerror or str(cause)
    return InputError(f"Cannot write {path}: {reason}.")


def _is_stream(path: Path) -> bool:
    """A device or a pipe, which must be written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def _draft_in(folder: Path) -> Path:
    return folder / f".cvxreg-{os.urandom(8).hex()}.tmp"


def write_atomically(path: StrPath, data: bytes) -> Path:
    """Write all of `data` or leave `path` as it was. Missing folders are created."""
    path = Path(path).expanduser()
    target = Path(os.path.realpath(path))  # write through a link rather than replace it
    draft = _draft_in(target.parent)
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return path
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # some file systems report a full disk only here
        if target.is_file():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise _refusal(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return path


def _try_writing(folder: Path) -> None:
    """Create a file in the nearest folder that exists: permission bits alone miss read-only mounts."""
    nearest = next((place for place in (folder, *folder.parents) if place.exists()), None)
    if nearest is None:
        raise OSError(f"there is no drive {folder.anchor}")
    if not nearest.is_dir():
        raise OSError(f"{nearest} is a file, not a folder")
    # Not `tempfile`, which on Windows takes a refusal for a clash of names, and tries others for hours.
    draft = _draft_in(nearest)
    draft.touch(exist_ok=False)
    draft.unlink()


def check_destination(
    path: StrPath, inputs: Iterable[StrPath | None] = (), suffixes: Collection[str] | None = None
) -> Path:
    """Raise unless `path` can be written, ends in one of `suffixes` and is none of the `inputs`."""
    path = Path(path).expanduser()
    target = Path(os.path.realpath(path))
    try:
        if target.is_dir():
            raise _refusal(path, "it is a folder; give a file name")
        for source in inputs:
            source = source and os.path.expanduser(source)
            if source and target.exists() and os.path.exists(source) and target.samefile(source):
                raise _refusal(path, f"it would overwrite the input {source}; choose another name")
        if suffixes is not None and path.suffix.lower() not in suffixes:
            raise _refusal(path, f"its name must end in one of {', '.join(suffixes)}")
        if path.exists() and not os.access(path, os.W_OK):
            raise _refusal(path, "it is read-only")
        if not _is_stream(path):
            _try_writing(target.parent)
    except OSError as error:
        raise _refusal(path, error) from None
    return path


def check_folder(folder: StrPath, names: Iterable[str] = (), inputs: Iterable[StrPath | None] = ()) -> Path:
    """Raise unless files can be written in `folder`, and those in `names` would overwrite no input."""
    folder, inputs = Path(folder).expanduser(), list(inputs)
    try:
        _try_writing(Path(os.path.realpath(folder)))
    except OSError as error:
        raise _refusal(f"in {folder}", error) from None
    for name in names:
        check_destination(folder / name, inputs)
    return folder
