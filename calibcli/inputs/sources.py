"""Turns the FILE arguments into named sources, expanding folders and pooling parts."""

import os
import stat
import sys
from collections import Counter
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from calibcli.base.errors import InputError, Place, UsageError

if TYPE_CHECKING:
    from calibcli.inputs.held import HeldTable
    from calibcli.inputs.rows.choosing import NamedValue

STDIN = "-"
_COMPRESSED = {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".lz4", ".xz"}
# What Hadoop, Spark and Flink call the parts that a job has not finished.
_BEING_WRITTEN = ("_temporary/*", ".*.inprogress*", ".spark-staging-*")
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
    # Subfolders and the parts of unfinished jobs, which are not read and may have been meant.
    passed_over: tuple[str, ...] = ()
    # Why it cannot be read, if that is known already.
    fault: InputError | None = None
    # The value of --model that its rows have.
    model: str | None = None
    # False for such a model if --where leaves none of its rows.
    has_rows: bool = True
    # The `key=value` folders that have no files, each as the pattern folder/*.
    empty_partitions: tuple[str, ...] = ()
    # Its cells, if its files are parsed already.
    held: "HeldTable | None" = None
    # The values in --where that are known to occur, if only on the rows of another model.
    values_met: "frozenset[NamedValue]" = frozenset()

    def require_files(self) -> tuple[str, ...]:
        if self.fault is not None:
            raise self.fault
        if not self.files:
            problem = "the folder has no files (subfolders and names starting _ or . are skipped)."
            raise InputError("empty_folder", problem, Place(self.path))
        return self.files


def find_sources(arguments: Sequence[str], *, pool: bool, pool_each: bool = False) -> list[Source]:
    """A source for each file. With `pool`, one in all, or one for each argument if `pool_each`."""
    if sys.platform == "win32":
        # Its shells leave wildcards to the program, which must not expand those of --classes.
        arguments = [path for one in arguments for path in sorted(glob(one)) or [one]]  # noqa: PTH207
    sources = [_source(argument) for argument in arguments]
    if not pool:
        sources = [one for source in sources for one in _each_file(source)]
    elif not pool_each and len(sources) > 1:
        # An empty folder stays apart, to be reported.
        empty = [source for source in sources if not source.files]
        sources = empty or [_pooled(sources)]
    return _with_distinct_names(sources)


def _each_file(source: Source) -> list[Source]:
    files = [Source(_stem(file), file, (file,), source.passed_over) for file in source.files]
    return files or [source]


def _pooled(sources: list[Source]) -> Source:
    files = [file for source in sources for file in source.files]
    subfolders = tuple(folder for source in sources for folder in source.passed_over)
    times = Counter(os.path.realpath(file) for file in files)
    if repeated := next((file for file in files if times[os.path.realpath(file)] > 1), None):
        raise UsageError(f"{repeated} is given twice, so --pool would count its rows twice.")
    for folder in dict.fromkeys(Path(file).parent for file in files if file != STDIN):
        if fault := _unread_log(folder, str(folder)):
            return Source("pooled", str(folder), (), fault=fault)
    pooled = Source("pooled", f"{files[0]} and {len(files) - 1} more", tuple(files), subfolders)
    return pooled._replace(empty_partitions=sum((one.empty_partitions for one in sources), ()))


def _source(argument: str) -> Source:
    single = Source(_stem(argument), argument, (argument,))
    # os.path answers False where Path would raise, leaving the reader to name the cause.
    if argument == STDIN or not os.path.isdir(argument):  # noqa: PTH112
        return single
    try:
        entries = sorted(e for e in Path(argument).iterdir() if not _is_hidden(e.name, e.is_dir()))
        replaced, uncommitted = _not_current(Path(argument), entries)
        being_written = [str(one) for name in _BEING_WRITTEN for one in Path(argument).glob(name)]
    except (OSError, ValueError):
        return single
    if fault := _unread_log(Path(argument), argument):
        return single._replace(files=(), fault=fault)
    files: list[str] = []
    subfolders, empty = being_written, list[str]()
    for entry in (one for one in entries if one not in replaced):
        # Subfolders are not entered, except the key=value ones that Spark and Hive write.
        if entry in uncommitted or (entry.is_dir() and "=" not in entry.name):
            subfolders += [] if _is_an_empty_folder(entry) else [str(entry)]
        else:
            inner = _source(str(entry))
            if inner.fault is not None:
                return inner
            files += inner.files
            subfolders += inner.passed_over
            empty += inner.empty_partitions if inner.files else [str(entry / "*")]
    return single._replace(
        files=tuple(files), passed_over=tuple(subfolders), empty_partitions=tuple(empty)
    )


def _is_an_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.glob("*"))


def _is_hidden(name: str, is_folder: bool) -> bool:
    """A partition's key may start with an underscore."""
    return name[0] == "." or (name[0] == "_" and not (is_folder and "=" in name))


def _not_current(folder: Path, entries: Sequence[Path]) -> tuple[set[Path], set[Path]]:
    """The parts that Databricks leaves behind: replaced by a later job, and of one that failed."""
    started = {path.name.removeprefix("_started_") for path in folder.glob("_started_*")}
    started -= {path.name.removeprefix("_committed_") for path in folder.glob("_committed_*")}
    replaced = committed(folder, "removed")
    failed = {e for e in entries if any(f"-tid-{task}-" in e.name for task in started)}
    return {e for e in entries if e.name in replaced}, failed


def committed(folder: Path, change: Literal["added", "removed"]) -> set[str]:
    """The names of the parts that Databricks has listed so."""
    names: set[str] = set()
    for path in folder.glob("_committed_*"):
        import json

        names.update(json.loads(path.read_bytes() or b"{}").get(change) or ())
    return names


def would_be_read(path: str, folder: str) -> bool:
    """Whether a file of this name would count as a part of the folder."""
    within, outer = Path(os.path.realpath(path)), os.path.realpath(folder)
    if not (os.path.isdir(outer) and within.is_relative_to(outer)):  # noqa: PTH112
        return False
    steps = within.relative_to(outer).parts
    *folders, name = steps or ["."]
    return not _is_hidden(name, False) and all("=" in s and s[0] != "." for s in folders)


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


def _unread_log(folder: Path, source: str) -> InputError | None:
    """The refusal, if `folder` is a table that has a log, or a partition of one."""
    folder = Path(os.path.realpath(folder))
    for name, log in _LOGS.items():
        if any(folder.glob(log)):
            problem = (
                f"holds files of a table in the {name} format. Only its log, which is not read, "
                "says which of them are current. Export the table to a new folder of plain "
                'Parquet, as with Spark\'s table.write.parquet("FOLDER").'
            )
            return InputError("unsupported_format", problem, Place(source))
    is_part_of_parent = "=" in folder.name or folder.name == "data"
    return _unread_log(folder.parent, source) if is_part_of_parent else None
