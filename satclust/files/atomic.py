"""Write a file completely or not at all, and keep two programs from changing it at once.

The locks are the operating system's, so they end with their process. What a killed process
leaves behind is deleted by the next write to the same folder.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

PREFIX = ".satclust-"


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
    _sweep(target.parent)
    lock = target.with_name(f"{PREFIX}{uuid.uuid4().hex}.lock")
    temporary = lock.with_suffix(f".part{path.suffix}")
    with _holding(lock):
        try:
            temporary.touch(exist_ok=False)
            if target.is_file():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def locked(path: Path) -> AbstractContextManager[None]:
    """Wait until no other program is in a `locked` block for this file."""
    target = path.resolve()
    name = hashlib.sha256(os.fsencode(target.name.casefold())).hexdigest()[:32]
    return _holding(target.with_name(f"{PREFIX}{name}.lock"))


@contextmanager
def _holding(lock: Path, wait: bool = True) -> Iterator[None]:
    from filelock import FileLock

    lock.parent.stat()  # FileLock would create a missing folder.
    with FileLock(lock, blocking=wait):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses, and there FileLock deletes it.
                lock.unlink()


def _sweep(folder: Path) -> None:
    """Delete the temporary files whose lock nobody holds, since their writer is dead."""
    for lock in folder.glob(f"{PREFIX}*.lock"):
        with suppress(OSError), _holding(lock, wait=False):
            for temporary in folder.glob(f"{lock.stem}.part*"):
                temporary.unlink()
