"""Notes on the parts of a source that were not read, or that show it to be incomplete."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from calibcli.base.notes import Note
from calibcli.base.text import counted, listed
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.sources import Source, committed

_NUMBERED = re.compile(r"(.*)-(\d+)-of-(\d+)(\D.*)?")
_IN_A_SERIES = re.compile(r"part[-._](\d+)(?!-of-)([-._]|$)")
_ROWS_OF_A_SHEET = 2**20 - 1


def on_unread(source: Source, empty: Sequence[str], options: ReadOptions) -> Iterator[Note]:
    """Notes the parts of a source that gave no rows. `empty` are its files that have none."""
    # A monitor sees an empty part as a fall in volume.
    harmless = [file for file in empty if options.awaits_labels or _is_marked_finished(file)]
    if source.passed_over:
        message = (
            f"Subfolders and the parts of unfinished jobs are not read: "
            f"{listed(source.passed_over)}. Name what belongs to the data, or move it away."
        )
        yield Note("not_read", message)
    if doubtful := [file for file in empty if file not in harmless]:
        message = (
            f"Some parts are empty, and no _SUCCESS file shows that their job finished: "
            f"{listed(doubtful)}. Write them again or, if they should be empty, delete them."
        )
        yield Note("not_read", message)
    if harmless:
        yield Note("parts_skipped", f"Some parts are empty: {listed(harmless)}.")
    if options.pool:
        yield from _on_committed_parts([*source.files, *source.empty_partitions])
        yield from _on_numbered_parts(source.files)
        yield from _on_a_skipped_number(source.files)


def _is_marked_finished(part: str) -> bool:
    """Whether the job that wrote this part left a mark of success, beside it or its partition."""
    folder = Path(part).parent
    while not (any(folder.glob("_SUCCESS")) or any(folder.glob("_committed_*"))):
        if "=" not in folder.name:
            return False
        folder = folder.parent
    return True


def _on_committed_parts(files: Sequence[str]) -> Iterator[Note]:
    for folder in sorted({Path(file).parent for file in files}):
        # A list that cannot be read stops the run where the folder itself is named.
        with suppress(OSError, ValueError):
            replaced = committed(folder, "removed")
            written = len(committed(folder, "added") - replaced)
            # By their number, since parts get renamed and compressed.
            if written > (found := len({one.name for one in folder.glob("[!._]*")} - replaced)):
                message = (
                    f"A job wrote {counted(written, 'part')} to {folder}, which has {found:,}. "
                    "Copy the folder again."
                )
                yield Note("not_read", message)


def on_a_full_sheet(rows_by_file: Mapping[str, int]) -> Iterator[Note]:
    for file in (file for file, rows in rows_by_file.items() if rows == _ROWS_OF_A_SHEET):
        message = (
            f"{file} has just the {_ROWS_OF_A_SHEET:,} rows that fit under a header in Excel. If "
            "it was saved from there, the rest were cut off: use the original."
        )
        yield Note("not_read", message)


def _on_numbered_parts(files: Sequence[str]) -> Iterator[Note]:
    """A name such as part-00002-of-00008 says how many there should be."""
    sets = defaultdict(list)
    for file in files:
        if found := _NUMBERED.fullmatch(Path(file).name):
            sets[found[1], int(found[3])].append(file)
    for (_, total), parts in sets.items():
        if len(parts) < total:
            message = (
                f"{parts[0]} is one of {counted(total, 'part')}, and only {len(parts):,} were read."
            )
            yield Note("not_read", message)


def _on_a_skipped_number(files: Sequence[str]) -> Iterator[Note]:
    """A finished job may skip the numbers of empty parts, and any job does within a partition."""
    series: dict[Path, dict[int, str]] = defaultdict(dict)
    for path in map(Path, files):
        if (found := _IN_A_SERIES.match(path.name)) and "=" not in path.parent.name:
            series[path.parent][int(found[1])] = str(path)
    # Dates and offsets are numbers too, but far larger than the number of parts.
    for parts in (one for one in series.values() if max(one) < 2 * len(one)):
        last_before = next((at for at in sorted(parts)[:-1] if at + 1 not in parts), None)
        if last_before is not None and not _is_marked_finished(parts[last_before]):
            message = (
                f"The part after {parts[last_before]} was not read, and no _SUCCESS file shows "
                "that their job finished. Write the parts again."
            )
            yield Note("not_read", message)
