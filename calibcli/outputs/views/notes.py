"""The notes that bear on what is shown, each once."""

import re
from collections import Counter
from collections.abc import Collection

from calibcli.base.notes import Note
from calibcli.metrics.catalog import OWNER
from calibcli.outputs.views.columns import columns_by_table, summary_metrics
from calibcli.run.phrasing import result_name
from calibcli.run.results import Result, Run

_SAME_KIND_LISTED = 2
# Counts of what was left out are never summarised away.
_ALWAYS_LISTED = {"rows_left_out", "ids_left_out", "many_rows_left_out"}
# They come with metrics that a summary shows, but are about tests that it does not.
_ON_OTHER_TESTS = {"needs_independent_rows", "spiegelhalter_undefined"}
_MOST_LINES = 200
_NAMESAKES = {
    "accuracy": "calling an answer right at the threshold",
    "log_loss": "the confidence",
    "brier": "the confidence",
}


def note_lines(run: Run, *, full: bool = True) -> list[str]:
    """The notes on what is shown. `full` says that every metric is."""
    results = run.results
    with_model = len({entry.model for entry in run.entries}) > 1
    shown = {
        is_group: None if full else _families_shown(run, is_group) for is_group in (False, True)
    }
    places: dict[Note, list[str]] = {}
    for result in results:
        said = {doubt.evidence for doubt in result.doubt_findings}
        for note in result.notes:
            if note.message not in said and _bears_on(shown[result.by is not None], note, result):
                places.setdefault(note, []).append(_place(result, with_model))
    lines = _on_namesakes(run)
    seen: Counter[str] = Counter()
    for note, names in places.items():
        seen[note.code] += 1
        room = _MOST_LINES if note.code in _ALWAYS_LISTED else _SAME_KIND_LISTED
        if len(names) == len(results):
            lines.append(note.message)
        elif seen[note.code] <= room:
            more = f" and {len(names) - 2:,} more" if len(names) > 2 else ""
            lines.append(f"{'; '.join(names[:2])}{more}: {note.message}")
        elif seen[note.code] == room + 1:
            lines.append(f"{names[0]}: {note.message} Others have a like note; --json lists all.")
    return lines


def without_advice(note: str) -> str:
    """The note for a page, whose reader is not the one who could add an option.

    >>> without_advice("--where passed over 5 rows. To keep them, add --drop-missing.")
    '--where passed over 5 rows.'
    """
    found, *rest = re.split(r"(?<=\.) (?=[A-Z])", note)
    return " ".join([found, *(one for one in rest if not re.search(r" --[a-z]", one))])


def _on_namesakes(run: Run) -> list[str]:
    """Warns of names that, with classes, are easily taken for the model's own."""
    asked = (OWNER[name] for name in run.job.asked)
    names = {metric.difference_of or metric.name for metric in asked} if run.has_classes else ()
    return [
        f"{name} is of each class against the rest, and for the top class of {what}. The model's "
        f"own is multi_{name}."
        for name, what in _NAMESAKES.items()
        if name in names
    ]


def _families_shown(run: Run, is_group: bool) -> set[str] | None:
    """The families whose metrics are shown, or None if all are."""
    command = run.job.command
    if not command.summary:
        return None
    names = [name for names in columns_by_table(run.job).values() for name in names]
    if not is_group and (command.compares or len(run.overall) == 1):
        names += summary_metrics(run.job)
    names += (gated := [OWNER[rule.metric].name for rule in run.job.gate.rules])
    metrics = (OWNER[name.removesuffix("_ci")] for name in names)
    return {
        metric.family
        for metric in metrics
        if run.job.tests_fit or metric.topic != "hl"
        if run.job.is_set("threshold") or metric.topic != "confusion" or metric.name in gated
    }


def _bears_on(families: Collection[str] | None, note: Note, result: Result) -> bool:
    if result.question.is_open_ended and note.code == "not_probabilities":
        return False
    if families is None:
        return True
    makers = result.measurement.made_by.get(note)
    return note.code not in _ON_OTHER_TESTS and (not makers or any(m in families for m in makers))


def _place(result: Result, with_model: bool) -> str:
    name = result_name(result, with_model=with_model)
    return "All rows" if name == "all" and not with_model else name
