"""What a command declares, and the steps at which it may act in its own way.

Every command is imported to print the help, so the steps import what they need when they run.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from calibcli.options.option import Option

if TYPE_CHECKING:
    from calibcli.inputs.sources import Source
    from calibcli.metrics.family import Metric
    from calibcli.outputs.figures.style import Panel
    from calibcli.outputs.views.document import Grid, Heading
    from calibcli.run.job import Job
    from calibcli.run.results import Result, Run
    from calibcli.run.stored.result import StoredModel
    from calibcli.stats.cases import BinaryCases, Cases

# The panels that show a model of several classes as a whole.
ANSWER_PANELS = ("confidence", "answered", "confusion")

COLUMNS_OF_A_STUDY = (
    *("by", "classes", "predicted", "correct", "count", "weight"),
    *("cluster", "stratum", "follow_up", "imputation"),
)


class Command(ABC):
    """A command that reads predictions and gives results, which rules can judge."""

    name: str
    help: str

    # What it takes.

    # How its usage line names the files. In brackets, they may be left out.
    files = "FILE..."
    # Its options, besides --alpha, --name and those that the families of its topics declare.
    options: Sequence[Option] = ()
    # The columns, besides label and score, that its answer allows for. The others are refused, so
    # that none is passed over in silence.
    honours: Sequence[str] = ()
    # Whether it takes --time. The files are then one log, where a blank label is not known yet.
    takes_time = False
    # Whether scores that are not probabilities are an error.
    needs_probabilities = False
    # Whether --follow-up may come without --horizon, for Harrell's C alone.
    gives_c_without_horizon = False
    # Whether a model that --where leaves without rows is an error, and not an undefined result.
    needs_rows = True

    # What it measures.

    # The topics whose metrics it gives.
    topics: Sequence[str]
    # Topics that it has only when the option beside them is given.
    optional_topics: Mapping[str, str] = MappingProxyType({})
    # Whether the first model is a baseline, from which the others get differences.
    compares = False
    # The examinations of `run/findings/` that it makes.
    findings: Sequence[str] = ()

    # What it shows. The first four serve only the shared tables of `outputs/views/measured.py`.

    # The few metrics that stand for one model. Without them, every topic is shown in full.
    summary: Sequence[str] = ()
    # By title, the tables with a row for each result. NAME_ci is the interval of NAME.
    side_by_side: Mapping[str, Sequence[str]] = MappingProxyType({})
    # More of them, if --threshold is given.
    by_threshold: Mapping[str, Sequence[str]] = MappingProxyType({})
    # Whether those tables say all that the details of each model would.
    side_by_side_suffices = False
    # The table of a result whose rows CSV gives, in place of one row for the result.
    csv_table: str | None = None
    # Whether Markdown folds its findings away under a gate's verdict.
    folds_findings = True
    # The panels of its figure, as far as they suit the data, and those that only --panel gives.
    panels: Sequence[str] = ()
    other_panels: Sequence[str] = ()
    # The panel that it draws in a terminal.
    terminal_panel: str | None = None
    # The metrics of its forest plot and its trend.
    forests: Sequence[str] = ()
    # The metrics that its page opens with.
    key_numbers: Sequence[str] = ()

    def check_usage(self, job: Job) -> None:  # noqa: B027
        """Raise UsageError if the options do not go together. No file has been opened yet."""

    def check_sources(self, job: Job, paths: Sequence[str], sources: Sequence[Source]) -> None:  # noqa: B027
        """Raise UsageError if the models that were found under these paths will not do."""

    def more_metrics(self, job: Job) -> list[Metric]:
        """The metrics that its options ask for, besides those of its topics."""
        return []

    def on_files(self, job: Job, sources: Sequence[Source]) -> Run:
        """Read, answer and judge. Unless a command says otherwise, each model stands alone."""
        from calibcli.run.runner import each_file

        return each_file(job, sources)

    def in_memory(
        self, job: Job, models: Sequence[Cases], stored: StoredModel | None = None
    ) -> Run:
        """The same for Python, whose rows are already read."""
        from calibcli.run.runner import one_model

        return one_model(job, models[0])

    @abstractmethod
    def answer(self, models: Sequence[BinaryCases], job: Job, classes: int) -> list[Result]:
        """The results for one question, from the rows of one model, or of all if it compares.

        `classes` is how many classes are asked about side by side, and so share alpha.
        """

    @abstractmethod
    def tables(self, run: Run, *, full: bool) -> list[Heading | Grid]:
        """What people see between the findings and the notes. `full` is for a page with room."""

    def main_table(self, run: Run) -> Grid | None:
        """The one table that Markdown and a page open with, if it has one."""
        return None

    @abstractmethod
    def methods(self, run: Run) -> list[str]:
        """The paragraphs of a page that say how the numbers were made."""

    def own_panels(self, run: Run) -> Mapping[str, Callable[[], list[Panel]]]:
        """How to make each panel that `outputs/figures/` does not have."""
        return {}

    @property
    def all_panels(self) -> list[str]:
        return [*self.panels, *self.other_panels]

    def is_only_about(self, topic: str) -> bool:
        return tuple(self.topics) == (topic,)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker makes its own, since options hold closures, which cannot be sent.
        return type(self), ()
