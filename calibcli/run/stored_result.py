"""A JSON result as the baseline of a comparison: its values and errors stand in for its rows."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec import Struct

from calibcli.errors import InputError, Place
from calibcli.inputs.group_forms import Edges, Quantiles, edges_of, split_form
from calibcli.inputs.sources import Source
from calibcli.metrics.catalog import CATALOG, FAMILIES
from calibcli.metrics.family import Metric
from calibcli.notes import Note, listed
from calibcli.predictions import OVERALL, Key
from calibcli.run.plan import Plan
from calibcli.run.stored_settings import agrees_on, refuse_other_settings
from calibcli.run.stored_upgrades import with_later_names
from calibcli.settings import Scale
from calibcli.stats.intervals import Bounds, Estimate, quantile
from calibcli.stats.measurement import Evidence, Measurement
from calibcli.stored import RESULT

_OTHER_ALPHA = Note(
    "stored_other_alpha",
    "The stored intervals are at another level than --alpha, so they are left out. Those of the "
    "differences are not affected.",
)


class StoredPart(Struct, frozen=True):
    """One result of the document."""

    result: Mapping[str, Any]
    settings: Mapping[str, Any]

    def measurement(self, plan: Plan) -> Measurement:
        metrics = [metric for metric in plan.metrics if metric.difference_of is None]
        flat = self._flat(plan)
        same_level = self.settings["alpha"] == plan.settings.alpha
        usable = [m for m in metrics if m.name in flat and agrees_on(m, self.settings, plan)]
        notes = [Note(note["code"], note["message"]) for note in self.result["notes"]]
        notes = [note for note in notes if not note.code.startswith("several_")]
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
        return Measurement(
            values, notes if same_level else [*notes, _OTHER_ALPHA], evidence=evidence
        )

    def _flat(self, plan: Plan) -> dict[str, Any]:
        """With the row of the plan's value, for each option that repeats."""
        dfs = self.result.get("degrees_of_freedom", {})
        flat = {**self.result["metrics"], **{f"{name}_df": df for name, df in dfs.items()}}
        for option in {o for name in plan.families for o in FAMILIES[name].options if o.table}:
            for row in self.result["tables"].get(option.table, []):
                if row.get("target") == str(plan.settings[option.name]):
                    flat |= row
        return flat


class StoredModel(Struct, frozen=True):
    model: str
    source: str
    parts: Mapping[Key, StoredPart]
    dropped: Counter[Key]
    notes: tuple[Note, ...] = ()

    @property
    def has_scale(self) -> bool:
        notes = self.parts[OVERALL].result["notes"]
        return all(note["code"] != "not_probabilities" for note in notes)

    def present(self, by: str) -> list[str]:
        return [str(group) for column, group in self.parts if column == by]

    def quantile_edges(self) -> dict[str, Edges]:
        """For each --by such as age:q4, so that new rows can be cut at the same places."""
        columns = {by for by, _ in self.parts if by and isinstance(split_form(by)[1], Quantiles)}
        found = {by: edges_of(self.present(by)) for by in columns}
        return {by: edges for by, edges in found.items() if edges}


def open_baseline(content: bytes, source: Source, plan: Plan, scale: Scale | None) -> StoredModel:
    """`scale` is the one that the command line states for this source."""
    document = RESULT.parse(content, source.path)
    _drop_curves(document)
    RESULT.validate(document, source.path)
    settings = document["settings"]
    results = [result for result in document["results"] if "segment" not in result]
    if any("class" in result for result in results):
        raise only_two_classes(source.path)
    for result in results:
        _refuse_impossible_errors(result["metrics"], settings, source.path)
    models = list(dict.fromkeys(result["model"] for result in results))
    if len(models) != 1:
        problem = (
            f"holds {f'the models {listed(models)}' if models else 'no result'}, and a baseline is "
            "one model. Store it with `calibcli report FILE -o baseline.json`."
        )
        raise InputError("not_one_model", problem, Place(source.path))
    # The --by of a scan names what it searched; it holds no such groups.
    held: dict[str, Any] = {"by": []} if document["command"] == "scan" else {}
    refuse_other_settings(settings | held, plan, scale, Place(source.path))
    ours = {by.strip().casefold(): by for by in plan.reading.by}
    parts = {}
    for result in results:
        by = result["by"] and ours.get(result["by"].strip().casefold())
        if by or result["by"] is None:
            upgraded = {**result, "metrics": with_later_names(result["metrics"], settings)}
            parts[by, result["group"]] = StoredPart(upgraded, settings)
    if OVERALL not in parts:
        raise RESULT.damaged("it has no overall result", source.path)
    dropped = Counter({key: part.result["metrics"]["n_dropped"] for key, part in parts.items()})
    return StoredModel(source.name, source.path, parts, dropped)


def _refuse_impossible_errors(
    metrics: Mapping[str, Any], settings: Mapping[str, Any], path: str
) -> None:
    """A huge error would make every difference unsure, and so pass a gate."""
    reach = min(quantile(settings["alpha"]), 1)
    for name, metric in CATALOG.items():
        se, low, high = (metrics.get(name + end) for end in ("_se", "_ci_low", "_ci_high"))
        is_percentile = metric.interval == "bootstrap" and settings.get("bootstrap")
        if is_percentile or metric.difference_of or se is None or low is None or high is None:
            continue
        # Loosely, since an interval may be cut to its range, or be Wilson's.
        if reach * se > 2 * (float(high) - float(low)) + 0.05:
            raise RESULT.damaged(f"{name}_se is {se:.4g}, which its interval rules out", path)


def only_two_classes(path: str) -> InputError:
    problem = "a stored result can be the baseline only with two classes. Give its predictions."
    return InputError("stored_classes", problem, Place(path))


def _drop_curves(document: dict[str, Any]) -> None:
    """They are not needed, and a million points would take minutes to check."""
    results = document.get("results")
    for result in results if isinstance(results, list) else []:
        if isinstance(result, dict) and isinstance(tables := result.get("tables"), dict):
            result["tables"] = {name: rows for name, rows in tables.items() if name == "thresholds"}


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
    """No gate widens a baseline's interval."""
    return low, high
