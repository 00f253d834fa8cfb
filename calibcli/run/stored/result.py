"""A stored result, in the forms that the pipeline takes in place of rows."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.base.spelling import arg
from calibcli.base.text import listed
from calibcli.inputs.group_forms import Edges, Quantiles, edges_of, split_form
from calibcli.metrics.catalog import FAMILIES
from calibcli.metrics.family import Metric
from calibcli.metrics.thresholds import DEFAULT_THRESHOLD
from calibcli.options.option import Option
from calibcli.options.settings import GENERAL
from calibcli.run.job import Job
from calibcli.run.signs.lost_outcomes import on_a_stored_result
from calibcli.stats.cases import OVERALL, Key, Question
from calibcli.stats.intervals import Bounds, Estimate
from calibcli.stats.measurement import Evidence, Measurement


class StoredResult(Struct, frozen=True):
    """The stored result of one group, with the settings that it was made with."""

    result: Mapping[str, Any]
    settings: Mapping[str, Any]

    def measurement(self, job: Job) -> Measurement:
        metrics = [metric for metric in job.metrics if metric.difference_of is None]
        flat = self._flat(job)
        same_level = self.settings["alpha"] == job.settings.alpha
        usable = [m for m in metrics if m.name in flat and _agrees_on(m, self.settings, job)]
        notes = [Note(note["code"], note["message"]) for note in self.result["notes"]]
        notes = [note for note in notes if not note.code.startswith("several_")]
        if self.result["by"] is None and all(note.code != "outcome_absent" for note in notes):
            notes += on_a_stored_result(flat)
        lacking = [metric.name for metric in metrics if metric not in usable]
        lacking += [f"{m.name}_se" for m in usable if m.has_se and f"{m.name}_se" not in flat]
        if lacking:
            message = (
                f"The stored result lacks {listed(lacking, most=3)}, so what rests on them is "
                "undefined. Store it again with `calibcli report` and these options."
            )
            notes.append(Note("stored_lacks_metrics", message))
        values = {metric.name: _estimate(metric, flat, same_level) for metric in usable}
        worth = self.result.get("effective_size")
        evidence = worth and Evidence(*(worth[name] for name in Evidence._fields))
        notes += [] if same_level else [_other_alpha_note()]
        return Measurement(values, notes, self._answers(), evidence=evidence)

    def _answers(self) -> dict[str, dict[str, list[Any]]]:
        """The one table that no option shapes. It tells how many classes there are."""
        rows = self.result["tables"].get("class_confusion")
        if not rows:
            return {}
        return {"class_confusion": {name: [row[name] for row in rows] for name in rows[0]}}

    def _flat(self, job: Job) -> dict[str, Any]:
        """The stored values by name. For an option that repeats, those at the job's value of it."""
        dfs = self.result.get("degrees_of_freedom", {})
        flat = {**self.result["metrics"], **{f"{name}_df": df for name, df in dfs.items()}}
        for option in {o for name in job.families for o in FAMILIES[name].options if o.table}:
            for row in self.result["tables"].get(option.table, []):
                if row.get("target") == str(job.settings[option.name]):
                    flat |= row
        return flat


class StoredModel(Struct, frozen=True):
    """A model's stored results by group, which stand in for its `Cases`."""

    model: str
    source: str
    results: Mapping[Key, StoredResult]
    dropped: Counter[Key]
    question: Question
    notes: tuple[Note, ...] = ()
    notes_by_group: Mapping[Key, tuple[Note, ...]] = {}
    # With classes, `results` are those of the top class, and these those of each.
    classes: Mapping[str, Mapping[Key, StoredResult]] = {}

    def answering(self, question: Question) -> "StoredModel":
        results = self.classes.get(question.outcome_class or "", self.results)
        return replace(self, results=results, question=question)

    @property
    def has_scale(self) -> bool:
        notes = self.results[OVERALL].result["notes"]
        return all(note["code"] != "not_probabilities" for note in notes)

    def present(self, by: str) -> list[str]:
        return [str(group) for column, group in self.results if column == by]

    def quantile_edges(self) -> dict[str, Edges]:
        """The stored edges of each --by such as age:q4, at which new rows are to be cut."""
        columns = {by for by, _ in self.results if by and isinstance(split_form(by)[1], Quantiles)}
        found = {by: edges_of(self.present(by)) for by in columns}
        return {by: edges for by, edges in found.items() if edges}


def _agrees_on(metric: Metric, stored: Mapping[str, Any], job: Job) -> bool:
    """Whether the stored value was made with the job's options for its family."""
    options = [one for one in FAMILIES[metric.family].options if one not in GENERAL]
    return all(job.settings[one.name] in stored_values(one, stored) for one in options)


def stored_values(option: Option, stored: Mapping[str, Any]) -> list[Any]:
    if option.table is None:
        return [stored.get(option.name, option.default)]
    last = stored.get(option.name)
    return stored.get(option.table) or [DEFAULT_THRESHOLD if last is None else last]


def _estimate(metric: Metric, flat: Mapping[str, Any], same_level: bool) -> Estimate | None:
    def number(suffix: str) -> float | None:
        stored = flat.get(metric.name + suffix)
        return float(stored) if isinstance(stored, str) else stored

    value, low, high = number(""), number("_ci_low"), number("_ci_high")
    if value is None:
        return None
    has_bounds = same_level and low is not None and high is not None
    interval = partial(_as_stored, low, high) if has_bounds else None
    return Estimate(value, interval, *((number("_se"), number("_df")) if metric.has_se else ()))


def _as_stored(low: Any, high: Any, _alpha: float) -> Bounds:
    """The stored bounds at any level, since no gate widens a baseline's interval."""
    return low, high


def _other_alpha_note() -> Note:
    return Note(
        "stored_other_alpha",
        f"The stored intervals are at another level than {arg.alpha}, so they are left out. Those "
        "of the differences are not affected.",
    )
