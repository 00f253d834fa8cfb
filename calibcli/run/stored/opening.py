"""Opens a stored result of any release, and refuses one that is unsound or made otherwise."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from calibcli.base.errors import InputError, Place
from calibcli.base.stored_format import RESULT
from calibcli.base.text import listed
from calibcli.inputs.sources import Source
from calibcli.metrics.catalog import CATALOG
from calibcli.options.settings import Scale
from calibcli.run.job import Job
from calibcli.run.stored.agreement import refuse_other_settings
from calibcli.run.stored.result import StoredModel, StoredResult
from calibcli.stats.cases import OVERALL, TOP, Key, Question
from calibcli.stats.intervals import quantile

_NEEDED = ("thresholds", "class_confusion")


def open_baseline(content: bytes, source: Source, job: Job, scale: Scale | None) -> StoredModel:
    """The model that a stored result holds. `scale` is what the options state for this source."""
    document = RESULT.parse(content, source.path)
    _drop_curves(document)
    RESULT.validate(document, source.path)
    settings = document["settings"]
    if document["command"] in ("monitor", "plan"):
        problem = f"is from `{document['command']}`. Store a baseline with `calibcli report`."
        raise InputError("not_one_model", problem, Place(source.path))
    results = [result for result in document["results"] if "segment" not in result]
    # A Cox model may have been stored at several horizons.
    at_ours = [one for one in results if one.get("horizon", ()) == job.settings.horizon]
    if at_ours and len({one["model"] for one in results}) == 1:
        results, settings = at_ours, settings | {"horizon": job.settings.horizon}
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
    refuse_other_settings(settings | held, job, scale, Place(source.path))
    ours = {by.strip().casefold(): by for by in job.read_options.by}
    classes: dict[str, dict[Key, StoredResult]] = {}
    for result in results:
        by = result["by"] and ours.get(result["by"].strip().casefold())
        if by or result["by"] is None:
            parts = classes.setdefault(result.get("class", ""), {})
            parts[by, result["group"]] = StoredResult(result, settings)
    parts = classes.pop("", {}) or classes.get(TOP, {})
    if any(OVERALL not in one for one in (parts, *classes.values())):
        raise RESULT.damaged("it has no overall result", source.path)
    dropped = Counter({key: part.result["metrics"]["n_dropped"] for key, part in parts.items()})
    question = Question(horizon=job.settings.horizon)
    return StoredModel(source.name, source.path, parts, dropped, question, classes=classes)


def _refuse_impossible_errors(
    metrics: Mapping[str, Any], settings: Mapping[str, Any], path: str
) -> None:
    """Refuse an error that its interval rules out: a huge one leaves every check unsure."""
    reach = min(quantile(settings["alpha"]), 1)
    for name, metric in CATALOG.items():
        se, low, high = (metrics.get(name + end) for end in ("_se", "_ci_low", "_ci_high"))
        is_percentile = metric.interval == "bootstrap" and settings.get("bootstrap")
        if is_percentile or metric.difference_of or se is None or low is None or high is None:
            continue
        # Loosely, since an interval may be cut to its range, or be Wilson's.
        if reach * se > 2 * (float(high) - float(low)) + 0.05:
            raise RESULT.damaged(f"{name}_se is {se:.4g}, which its interval rules out", path)


def _drop_curves(document: dict[str, Any]) -> None:
    """Remove the tables that no comparison needs: a million points take minutes to validate."""
    results = document.get("results")
    for result in results if isinstance(results, list) else []:
        if isinstance(result, dict) and isinstance(tables := result.get("tables"), dict):
            result["tables"] = {name: rows for name, rows in tables.items() if name in _NEEDED}
