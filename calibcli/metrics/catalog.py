"""Every family that is declared in `metrics/` or in a command's `metrics.py`, with its metrics."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from calibcli.base.text import suggestion
from calibcli.metrics.family import DECLARED, Family, Metric, size_for

# Lists and tables follow this order. A module that is not named here comes last.
_ORDER = (
    *(
        "counts",
        "cohort",
        "ranking",
        "precision",
        "partial_auc",
        "hosmer_lemeshow",
        "overall_calibration",
    ),
    *("regression", "losses", "reliability", "calibration_plot", "confusion", "cost"),
)


def _position(family: Family) -> tuple[int, str]:
    module = family.compute.__module__.rpartition(".")[2]
    return _ORDER.index(module) if module in _ORDER else len(_ORDER), module


def _difference(metric: Metric) -> Metric:
    return replace(
        metric,
        name=f"{metric.name}_diff",
        title=f"{metric.title} difference",
        meaning=f"Candidate's {metric.name} minus the baseline's, or likewise for --against",
        aliases=[f"{alias}_diff" for alias in metric.aliases],
        difference_of=metric.name,
    )


def _declaring_modules() -> list[str]:
    package = Path(__file__).parents[1]
    paths = [*package.glob("metrics/[a-z]*.py"), *package.glob("commands/*/metrics.py")]
    return [
        ".".join(path.relative_to(package.parent).with_suffix("").parts) for path in sorted(paths)
    ]


for _module in _declaring_modules():
    import_module(_module)

FAMILIES = {family.name: family for family in sorted(DECLARED, key=_position)}
OPTIONS = {option.name: option for family in FAMILIES.values() for option in family.options}
_SINGLE = [metric for family in FAMILIES.values() for metric in family.metrics]
_DIFFERENCES = [
    _difference(metric)
    for metric in _SINGLE
    if metric.compared or (metric.has_se and metric.better in ("higher", "lower"))
]
_FLAGGED_RATIO = replace(
    next(metric for metric in _DIFFERENCES if metric.difference_of == "flagged"),
    name="flagged_ratio",
    title="Flagged, ratio",
    meaning="A group's share flagged over that of the group of --against",
    kind="ratio",
    is_share=False,
    is_quotient=True,
    only_with="against",
    aliases=["disparate_impact", "impact_ratio"],
)
CATALOG = {metric.name: metric for metric in [*_SINGLE, *_DIFFERENCES, _FLAGGED_RATIO]}
# What `plan --width NAME=W` adds.
SIZES = {
    m.name: replace(size_for(m.name), topic="plan", family="plan")
    for m in (*_SINGLE, *_DIFFERENCES)
    if m.has_se
}
# Companions such as auc_ci_low lead back to their metric.
OWNER = {m.name: m for m in SIZES.values()} | {
    name: metric for metric in CATALOG.values() for name in metric.names
}
_OUR_NAMES = {
    alias + suffix: metric.name + suffix
    for metric in CATALOG.values()
    for alias in metric.aliases
    for suffix in metric.suffixes
}


def name_hint(unknown: str, known: Iterable[str]) -> str:
    """
    >>> name_hint("recall_diff", [])
    ' Our name for it is "sensitivity_diff".'
    """
    if ours := _OUR_NAMES.get(unknown.lower()):
        return f' Our name for it is "{ours}".'
    return suggestion(unknown, known)
