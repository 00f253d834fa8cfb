"""What the Python functions return."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from calibcli.base.notes import Note
from calibcli.metrics.catalog import name_hint
from calibcli.outputs.figures.choice import serving
from calibcli.outputs.render import json as json_format
from calibcli.outputs.render.csv import KEY_COLUMNS, rows_of, value_columns
from calibcli.outputs.views.compose import document
from calibcli.run.findings import most_serious_first
from calibcli.run.job import Job
from calibcli.run.results import Condition, Finding, Result, Run
from calibcli.stats.cases import TOP
from calibcli.stats.measurement import table_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Curves:
    """Works out a figure's curves on demand. `carry_out` runs a job on the same rows again."""

    carry_out: Callable[[Job], Run]
    own_bins: bool
    _last: Run | None = field(default=None, init=False)

    def added_to(self, part: Run, panels: Sequence[str] = ()) -> Run:
        """Some or all of the results, with curves added. Their numbers and findings stay."""
        job = replace(
            part.job,
            panels=serving(part.job, panels, own_bins=self.own_bins),
            # No curve rests on the resamples or the findings.
            settings=replace(part.job.settings, bootstrap=0),
            wants=part.job.wants - {"findings"},
        )
        if not part.overall:
            # A group that is drawn alone may be any of them.
            job = replace(job, wants=job.wants | {"curves_of_every_group"})
        if self._last is None or self._last.job != job:
            self._last = self.carry_out(job)
        curves = {_key(result): result.measurement.curves for result in self._last.results}
        drawn = {
            _key(one): replace(one, measurement=replace(one.measurement, curves=curves[_key(one)]))
            for one in part.results
        }
        # Views find the result of a check by identity.
        checks = [replace(check, result=drawn[_key(check.result)]) for check in part.checks]
        return replace(part, entries=list(drawn.values()), checks=checks)


def _key(result: Result) -> tuple[object, ...]:
    return result.model, result.place


class Check(NamedTuple):
    """One rule on one result, with the keys of the JSON; `outcome_class` is its `class`."""

    rule: str
    metric: str
    op: str
    limit: float
    model: str
    source: str
    by: str | None
    group: str | None
    value: float | None
    ci_low: float | None
    ci_high: float | None
    level: float | None
    unsure: bool
    outcome: str
    outcome_class: str | None
    doubts: list[str]

    def __bool__(self) -> bool:
        """False if it failed, so that `all(result.checks)` is a gate."""
        return self.outcome != "fail"


class _Results:
    def __init__(self, run: Run, curves: Curves) -> None:
        self._run, self._curves = run, curves

    @property
    def checks(self) -> list[Check]:
        """Failures first."""
        return [
            Check(
                **json_format.check_fields(check), outcome_class=check.result.question.outcome_class
            )
            for check in self._run.checks
        ]

    @property
    def passed(self) -> bool | None:
        """Whether no check failed. None if no rule applies, so that a gate must be asked for."""
        return self._run.status == "pass" if self._run.checks else None

    def __bool__(self) -> bool:
        """False if a check failed, so that `assert result` is a gate."""
        return self.passed is not False

    @property
    def summaries(self) -> list[dict[str, Any]]:
        """Across the groups of each column, and across the classes, as in the JSON."""
        return list(map(json_format.summary_fields, self._run.summaries))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return json_format.as_dict(self._run)

    def to_frame(self) -> Any:
        """A pandas DataFrame with the rows and columns that `--format csv` has."""
        import pandas as pd

        names = [*KEY_COLUMNS, *value_columns(self._run)]
        return pd.DataFrame(
            [row for one in self._run.results for row in rows_of(one, self._run)], columns=names
        )

    def to_text(self) -> str:
        """What the command prints."""
        from calibcli.outputs.render.terminal import render_sections

        return render_sections(document(self._run).sections(), io.StringIO())

    def to_markdown(self) -> str:
        from calibcli.outputs.render import markdown

        return markdown.render(self._run)

    def to_html(self) -> str:
        """The whole page, with its figures."""
        from calibcli.outputs.render import html

        return html.render(self._curves.added_to(self._run))

    def plot(
        self,
        panel: str | Sequence[str] = (),
        risk_range: tuple[float, float] | None = None,
        *,
        title: str | None = None,
        size: tuple[float, float] | None = None,
    ) -> "Figure":
        """The figure of `--plot`, with the options of the same names. Save it with `savefig`."""
        from calibcli.outputs.figures.compose import figure

        panels = [panel] if isinstance(panel, str) else panel
        return figure(
            self._curves.added_to(self._run, panels),
            panels,
            risk_range=risk_range,
            title=title,
            size=size,
        )

    def _evaluation(self, results: Sequence[Result]) -> "Evaluation":
        return Evaluation(_part(self._run, results), self._curves)

    def _repr_html_(self) -> str:
        from calibcli.outputs.render import notebook

        return notebook.render(document(self._run))


def _part(whole: Run, results: Sequence[Result]) -> Run:
    """The checks and summaries stay as they were decided among all the results."""
    kept = set(map(id, results))
    blocks = {(*result.subject, result.by) for result in results if len(results) > 1}
    with_classes = len({result.question.outcome_class for result in results}) > 1
    summaries = [
        summary
        for summary in whole.summaries
        if (summary.model, summary.question, summary.by) in blocks
        or (with_classes and summary.model == results[0].model)
    ]
    checks = [check for check in whole.checks if id(check.result) in kept]
    return replace(whole, entries=results, summaries=summaries, checks=checks)


class Evaluation(_Results):
    """One model. A metric is `result.auc` or `result["auc"]`, and None where undefined.

    With more than two classes these are the metrics of the most probable class.
    """

    def __init__(self, run: Run, curves: Curves) -> None:
        super().__init__(run, curves)
        last = run.results[-1].question.horizon
        results = [one for one in run.results if one.question.horizon == last]
        self._own = next((one for one in results if one.question.outcome_class == TOP), results[0])
        self.metrics: Mapping[str, float | None] = dict(self._own.metrics)
        self.notes: tuple[Note, ...] = self._own.notes
        self.findings: tuple[Finding, ...] = self._own.findings
        self.doubts: list[str] = [c for c in self._own.doubts if c not in run.job.gate.accepted]

    @property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        tables = self._own.measurement.tables
        return {name: table_rows(table) for name, table in tables.items()}

    @property
    def groups(self) -> dict[tuple[str, str], "Evaluation"]:
        """The evaluation of each group, by (column, value)."""
        return {
            (result.by or "", result.group or ""): self._evaluation([result])
            for result in self._run.results
            if result is not self._own and result.subject == self._own.subject
        }

    @property
    def classes(self) -> dict[str, "Evaluation"]:
        """Each class against the rest, then "(top)"."""
        by_class: dict[str, list[Result]] = {}
        for result in self._run.results:
            if result.question.outcome_class is not None:
                by_class.setdefault(result.question.outcome_class, []).append(result)
        return {name: self._evaluation(results) for name, results in by_class.items()}

    @property
    def horizons(self) -> dict[float, "Evaluation"]:
        """The evaluation at each horizon. The result's own metrics are those of the last."""
        by_horizon: dict[float, list[Result]] = {}
        for result in self._run.results:
            if result.question.horizon is not None:
                by_horizon.setdefault(result.question.horizon, []).append(result)
        return {horizon: self._evaluation(results) for horizon, results in by_horizon.items()}

    @property
    def segment(self) -> tuple[Condition, ...]:
        """The column, op and value of each condition, if a scan found these rows."""
        return self._own.segment

    def __getitem__(self, name: str) -> float | None:
        return self.metrics[name]

    def __getattr__(self, name: str) -> float | None:
        metrics: Mapping[str, float | None] = self.__dict__.get("metrics", {})
        if name in metrics:
            return metrics[name]
        raise AttributeError(f'There is no metric "{name}".{name_hint(name, metrics)}')

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.metrics]

    def __repr__(self) -> str:
        names: Sequence[str] = (
            "n",
            "auc",
            "auc_diff",
            "brier",
            "segments_found",
            "alarms",
            "n_needed",
        )
        if "multi_accuracy" in self.metrics:
            names = ("n", "multi_accuracy", "multi_log_loss", "macro_auc")
        shown = [f"{name}={self[name]}" for name in names if name in self.metrics]
        return f"{type(self).__name__}({', '.join(shown)})"


class Scan(Evaluation):
    """The overall result, with `segments_found`."""

    @property
    def segments(self) -> list[Evaluation]:
        """The segments in which the model does worse than elsewhere, the strongest first."""
        return list(self.groups.values())


class Comparison(_Results):
    """Several models. `comparison["b"]` is model b's Evaluation, with its differences."""

    def __init__(self, run: Run, curves: Curves) -> None:
        super().__init__(run, curves)
        self.models: Mapping[str, Evaluation] = {
            name: self._evaluation([one for one in run.results if one.model == name])
            for name in dict.fromkeys(result.model for result in run.overall)
        }
        self.baseline: str = run.overall[0].model

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The doubts, then who is better at what. Those on one model alone are with that model."""
        found = (finding for model in self.models.values() for finding in model.findings)
        return most_serious_first(dict.fromkeys(one for one in found if one.compares))

    def __getitem__(self, model: str) -> Evaluation:
        return self.models[model]

    def __repr__(self) -> str:
        return f"Comparison({self.models})"
