"""Reading files within limits, and writing them so that a crash never leaves half of one."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path


def read_bounded(path: Path, most_bytes: int, error_type: type[Exception]) -> bytes:
    try:
        if path.stat().st_size > most_bytes:
            raise error_type(f"{path}: larger than the limit of {most_bytes // 1024**2:,} MiB")
        return path.read_bytes()
    except OSError as error:
        raise error_type(f"{path}: {error.strerror}") from None


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `destination` on success."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    scratch = destination.with_name(f".partial-{secrets.token_hex(6)}{destination.suffix}")
    try:
        yield scratch
        os.replace(scratch, destination)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(destination: Path, content: bytes | str) -> None:
    with atomic_path(destination) as scratch:
        scratch.write_bytes(
            content.encode(errors="replace") if isinstance(content, str) else content
        )


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    """`stem` + `suffix` in `folder`, numbered if need be so that nothing is overwritten."""
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def append_whole(descriptor: int, content: bytes) -> None:
    """Write all of `content` or, to a file on a full disk, none of it."""
    written = 0
    try:
        while written < len(content):
            written += os.write(descriptor, content[written:])
    except OSError:
        if written and stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.ftruncate(descriptor, os.lseek(descriptor, -written, os.SEEK_CUR))
        raise
