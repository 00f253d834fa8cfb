"""Models of several classes: each as a whole, its worst classes and its commonest confusions."""

from msgspec.structs import replace

from calibcli.outputs.views.cohort import size_line
from calibcli.outputs.views.details import metric_grid, on_weights
from calibcli.outputs.views.document import Grid
from calibcli.outputs.views.overview import side_by_side
from calibcli.run.job import MOST_CLASSES_IN_FULL
from calibcli.run.phrasing import number, result_name
from calibcli.run.results import Result, Run
from calibcli.stats.cases import TOP
from calibcli.stats.measurement import table_rows

# On a screen, and on a page.
_LISTED = {False: 5, True: 30}
_MOST_WITH_CONFUSIONS = 2
_OF_A_CLASS = ("positives", "auc", "auc_ci", "oe_ratio", "oe_ratio_ci")


def _tops(run: Run) -> list[Result]:
    return [one for one in run.overall if one.question.outcome_class == TOP]


def whole_grids(run: Run) -> list[Grid]:
    return [grid._replace(is_covered=True) for grid in _whole_grids(run)]


def _whole_grids(run: Run) -> list[Grid]:
    names = [m.name for m in run.job.metrics if m.topic == "classes" and not m.difference_of]
    tops = _tops(run)
    if not (names and tops):
        return []
    if run.job.read_options.correct and len(run.entries) > 1:
        names = ["n", "positives", "multi_accuracy", "multi_accuracy_ci"]
        return [side_by_side("Answers", run, run.entries, names)]
    if len(tops) > 1:
        return [side_by_side("Each model as a whole", run, tops, names)]
    size = size_line(tops[0], run.job).partition(", ")[0]
    defined = [name for name in names if tops[0].metrics[name] is not None]
    return [metric_grid(f"{tops[0].model} as a whole: {size}", tops[0], defined, run.job.settings)]


def has_many_classes(run: Run) -> bool:
    return len({one.question for one in run.overall}) > MOST_CLASSES_IN_FULL + 1


def worst_classes(run: Run, *, full: bool) -> list[Grid]:
    """The classes of the lowest AUC, where it is defined."""
    grids = []
    for top in _tops(run) if "auc" in run.job.by_name else ():
        classes = [one for one in run.overall if one.model == top.model and one is not top]
        defined = [one for one in classes if one.metrics.get("auc") is not None]
        worst = sorted(defined, key=lambda one: one.metrics["auc"] or 0)[: _LISTED[full]]
        title = f"The {len(worst)} of {len(classes):,} classes of {top.model} with the lowest AUC"
        caption = "--json and --format csv have every class, and --json their findings."
        grids.append(
            side_by_side(title, replace(run, summaries=()), worst, _OF_A_CLASS)._replace(
                caption=caption
            )
        )
    return grids


def confusion_grids(run: Run, *, full: bool) -> list[Grid]:
    grids = []
    for top in _tops(run) if len(_tops(run)) <= _MOST_WITH_CONFUSIONS else ():
        pairs = table_rows(top.measurement.tables.get("class_confusion", {}))
        wrong = sorted((p for p in pairs if p["label"] != p["predicted"]), key=lambda p: -p["n"])
        rows = [
            [p["label"], p["predicted"], number(p["n"], "count")] for p in wrong[: _LISTED[full]]
        ]
        title = f"The commonest confusions of {result_name(top).removesuffix(', top class')}"
        grids.append(
            Grid(
                title,
                ["Label", "Predicted", "Rows"],
                rows,
                2,
                on_weights(*(one["n"] for one in pairs)),
            )
        )
    return grids
