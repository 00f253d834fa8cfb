"""Files are written whole or not at all, and never over an input."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from calibcli.base.errors import RunError

_MOST_LINKS = 40


def check_targets(targets: Sequence[str], inputs: Iterable[str]) -> None:
    """Called before any work, so that a long run does not end in a refusal."""
    read = set(map(_identity, inputs)) - {None} if targets else set()
    for target in targets:
        if _identity(target) in read:
            raise RunError(f"{target} is an input, and would be overwritten. Choose another name.")
        if os.path.isdir(target):  # noqa: PTH112 - Path would raise on some bad names
            raise RunError(f"{target} cannot be written: it is a folder.")
        if not os.path.isdir(Path(target).parent):  # noqa: PTH112
            raise RunError(f"{target} cannot be written: its folder does not exist.")


def _identity(path: str) -> tuple[int, int] | None:
    """The same for every link to a file, and for stdin redirected from it."""
    try:
        status = os.fstat(0) if path == "-" else Path(path).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def write_file(target: str, chunks: Iterable[bytes]) -> None:
    try:
        if (descriptor := _descriptor(Path(target))) is not None:
            # As the shell opened it, so that `-o /dev/stdout >> log` appends.
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.writelines(chunks)
        elif Path(target).exists() and not Path(target).is_file():
            # A device or a named pipe must not be replaced by a file.
            with Path(target).open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(Path(os.path.realpath(target)), chunks)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RunError(f"{target} cannot be written: {error.strerror}.") from None


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 leads to, through any links."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    draft = path.with_name(f".calibcli-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.writelines(chunks)
        with suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
