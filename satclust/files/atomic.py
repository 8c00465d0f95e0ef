"""Write a file completely or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty temporary file that takes the place of `path` if the block succeeds.

    The temporary file has the same suffix as `path`. A file that is replaced keeps its
    permissions, and a new one follows the umask. A symbolic link is followed, not replaced.
    A device or a pipe, such as ``/dev/null``, cannot be replaced and is yielded as it is.
    """
    path = Path(path)
    if path.is_char_device() or path.is_fifo():
        yield path
        return
    target = path.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    temporary.touch(exist_ok=False)
    try:
        if target.is_file():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
