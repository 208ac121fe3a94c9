"""Opens a file that may be compressed, by the ending of its name."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from runner import wording
from runner.errors import InputError

_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
PACKED = (*_OPENERS, ".zip")
_SKIPPED = (".", "readme", "licen")  # a file in an archive whose name starts so is no table


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, str]]:
    """The binary file, and the ending that its name has once it is unpacked, in lower case."""
    ending = path.suffix.lower()
    try:
        if ending == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(name := _only_table(path, archive)) as file:
                yield file, Path(name).suffix.lower()
        elif ending in _OPENERS:
            with _OPENERS[ending](path) as file:
                yield file, Path(path.stem).suffix.lower()
        else:
            with path.open("rb") as file:
                yield file, ending
    except (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be unpacked: {error}.", ("data", "path")) from None


def _only_table(path: Path, archive: zipfile.ZipFile) -> str:
    files = [f for f in archive.infolist() if not f.is_dir() and not Path(f.filename).name.lower().startswith(_SKIPPED)]
    if len(files) == 1 and not files[0].flag_bits & 1:
        return files[0].filename
    names = wording.some([file.filename for file in files]) or "no table"
    found = "needs a password" if len(files) == 1 else f"holds {names}"
    raise InputError(f"{path}: the archive {found}. Unpack it, and name one table.", ("data", "path"))
