"""Turns the FILE arguments into named sources, expanding folders and pooling parts."""

import os
import stat
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from calibcli.errors import InputError, Place, UsageError

STDIN = "-"
_COMPRESSED = {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".lz4", ".xz"}
# What marks each format, within the table's folder.
_LOGS = {
    "Delta": "_delta_log",
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie",
    "Paimon": "snapshot/snapshot-*",
    "Spark streaming": "_spark_metadata",
}


class Source(NamedTuple):
    """The files of one set of rows. `path` is shown as its source."""

    name: str
    path: str
    files: tuple[str, ...]
    # Those that were passed over, to be named in a note.
    subfolders: tuple[str, ...] = ()
    # The format, such as Delta, if only a log could tell which files hold the rows.
    logged_format: str | None = None

    def require_files(self) -> tuple[str, ...]:
        if self.logged_format is not None:
            raise log_not_read(self.logged_format, self.path)
        if not self.files:
            problem = "the folder has no files (subfolders and names starting _ or . are skipped)."
            raise InputError("empty_folder", problem, Place(self.path))
        return self.files


def find_sources(arguments: Sequence[str], *, pool: bool, pool_each: bool = False) -> list[Source]:
    """With `pool`, one source in all, or one for each argument if `pool_each`."""
    sources = [_source(argument) for argument in arguments]
    if not pool:
        sources = [one for source in sources for one in _each_file(source)]
    elif not pool_each and len(sources) > 1:
        # An empty folder stays apart, to be reported.
        empty = [source for source in sources if not source.files]
        sources = empty or [_pooled(sources)]
    return _with_distinct_names(sources)


def _each_file(source: Source) -> list[Source]:
    files = [Source(_stem(file), file, (file,), source.subfolders) for file in source.files]
    return files or [source]


def _pooled(sources: list[Source]) -> Source:
    files = [file for source in sources for file in source.files]
    subfolders = tuple(folder for source in sources for folder in source.subfolders)
    times = Counter(os.path.realpath(file) for file in files)
    if repeated := next((file for file in files if times[os.path.realpath(file)] > 1), None):
        raise UsageError(f"{repeated} is given twice, so --pool would count its rows twice.")
    for folder in dict.fromkeys(Path(file).parent for file in files if file != STDIN):
        if logged := logged_format(folder):
            return Source("pooled", str(folder), (), logged_format=logged)
    return Source("pooled", f"{files[0]} and {len(files) - 1} more", tuple(files), subfolders)


def _source(argument: str) -> Source:
    single = Source(_stem(argument), argument, (argument,))
    # os.path answers False where Path would raise, leaving the reader to name the cause.
    if argument == STDIN or not os.path.isdir(argument):  # noqa: PTH112
        return single
    try:
        entries = sorted(e for e in Path(argument).iterdir() if not e.name.startswith(("_", ".")))
    except OSError:
        return single
    if logged := logged_format(Path(argument)):
        return single._replace(files=(), logged_format=logged)
    files: list[str] = []
    subfolders: list[str] = []
    for entry in entries:
        # Subfolders are not entered, except the key=value ones that Spark and Hive write.
        if entry.is_dir() and "=" not in entry.name:
            subfolders.append(str(entry))
        else:
            inner = _source(str(entry))
            if inner.logged_format is not None:
                return inner
            files += inner.files
            subfolders += inner.subfolders
    return single._replace(files=tuple(files), subfolders=tuple(subfolders))


def would_be_read(path: str, folder: str) -> bool:
    """Whether a file of this name would count as a part of the folder."""
    within, outer = Path(os.path.realpath(path)), os.path.realpath(folder)
    if not (os.path.isdir(outer) and within.is_relative_to(outer)):  # noqa: PTH112
        return False
    steps = within.relative_to(outer).parts
    return not any(s.startswith(("_", ".")) for s in steps) and all("=" in s for s in steps[:-1])


def _stem(argument: str) -> str:
    if argument == STDIN:
        return "stdin"
    path = Path(argument)
    if os.path.isdir(argument):  # noqa: PTH112
        return path.resolve().name or argument
    return Path(path.stem).stem if path.suffix.lower() in _COMPRESSED else path.stem


def _with_distinct_names(sources: list[Source]) -> list[Source]:
    stems = Counter(source.name for source in sources)
    seen: Counter[str] = Counter()
    named = []
    for source in sources:
        name = source.name if stems[source.name] == 1 else source.path
        seen[name] += 1
        named.append(source._replace(name=name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return named


def regular_size(path: str) -> int | None:
    """The size of an ordinary file; None for stdin, a pipe, or what cannot be opened."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size if path != STDIN and stat.S_ISREG(status.st_mode) else None


def logged_format(folder: Path) -> str | None:
    """The format of the table that `folder` is, or is a partition of."""
    folder = Path(os.path.realpath(folder))
    for name, log in _LOGS.items():
        if any(folder.glob(log)):
            return name
    is_part_of_parent = "=" in folder.name or folder.name == "data"
    return logged_format(folder.parent) if is_part_of_parent else None


def log_not_read(name: str, source: str) -> InputError:
    problem = (
        f"holds files of a table in the {name} format. Only its log, which is not read, says "
        "which of them are current. Export the table to a new folder of plain Parquet, as with "
        'Spark\'s table.write.parquet("FOLDER").'
    )
    return InputError("unsupported_format", problem, Place(source))
