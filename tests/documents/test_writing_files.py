import errno
import os
import stat
import subprocess
import sys

import pytest

from cvxreg.errors import InputError
from cvxreg.files import check_destination, check_folder, write_atomically

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


@pytest.fixture
def earlier(tmp_path):
    return write_atomically(tmp_path / "out" / "report.pdf", b"earlier")


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_fault_leaves_the_earlier_file_and_no_litter(earlier, monkeypatch, fault, seen):
    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(seen):
        write_atomically(earlier, b"later")
    assert earlier.read_bytes() == b"earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


@posix
def test_a_real_limit_on_file_size(earlier):
    code = (
        "import resource, sys; from cvxreg.files import write_atomically;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); write_atomically(sys.argv[1], bytes(10**5))"
    )
    run = subprocess.run([sys.executable, "-B", "-c", code, earlier], capture_output=True, text=True)
    assert f"InputError: Cannot write {earlier}: File too large" in run.stderr
    assert [path.read_bytes() for path in earlier.parent.iterdir()] == [b"earlier"]


@posix
def test_permissions_and_links_are_as_for_an_ordinary_write(earlier, tmp_path):
    (ordinary := tmp_path / "ordinary").write_bytes(b"")
    assert earlier.stat().st_mode == ordinary.stat().st_mode
    earlier.chmod(0o640)
    (link := tmp_path / "link.pdf").symlink_to(earlier)
    write_atomically(link, b"later")
    assert link.is_symlink()
    assert (earlier.read_bytes(), stat.S_IMODE(earlier.stat().st_mode)) == (b"later", 0o640)


@posix
def test_an_input_is_never_a_destination(earlier, tmp_path):
    (soft := tmp_path / "soft.pdf").symlink_to(earlier)
    (hard := tmp_path / "hard.pdf").hardlink_to(earlier)
    for path in (earlier, soft, hard, tmp_path / "new" / ".." / "out" / earlier.name):
        with pytest.raises(InputError, match="overwrite the input"):
            check_destination(path, [None, "-", earlier])
    with pytest.raises(InputError, match="overwrite the input"):
        check_folder(earlier.parent, [earlier.name], [earlier])


def test_bad_destinations(earlier):
    for path, message in [
        (earlier.parent, "is a folder"),
        (earlier / "below.pdf", "not a folder"),
        (earlier.with_suffix(".doc"), r"end in one of \.pdf"),
    ]:
        with pytest.raises(InputError, match=message):
            check_destination(path, suffixes=[".pdf"])
    with pytest.raises(InputError, match="not a folder"):
        check_folder(earlier)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="permissions do not bind this user")
def test_an_unwritable_folder(tmp_path):
    (folder := tmp_path / "locked").mkdir(0o500)
    with pytest.raises(InputError, match="Permission denied"):
        check_destination(folder / "new" / "report.pdf")


def test_checking_creates_nothing(tmp_path):
    check_destination(tmp_path / "a" / "b" / "REPORT.PDF", suffixes=[".pdf"])
    check_folder(tmp_path / "c")
    assert not list(tmp_path.iterdir())
