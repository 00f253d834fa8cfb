"""The choices that say how to read, validated once for the command line and Python alike."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple, get_args

from calibcli.base.errors import UsageError, demand
from calibcli.base.spelling import Mention, arg
from calibcli.inputs.columns.spellings import USUAL_EVENTS, label_key, name_key
from calibcli.inputs.filters import Filter, parse_filter
from calibcli.inputs.group_forms import PERIODS, Edges, Period, Quantiles, split_form
from calibcli.inputs.roles import (
    BY,
    CLASSES,
    CLUSTER,
    CORRECT,
    COUNT,
    FOLLOW_UP,
    ID,
    LABEL,
    PREDICTED,
    SCORE,
    WEIGHT,
    ColumnNames,
)
from calibcli.options.option import Option, number
from calibcli.options.settings import Scale

# The fields that mean nothing for data in memory.
FOR_FILES_ONLY = (
    "labels",
    "competings",
    "labels_file",
    "pool",
    "delimiter",
    "encoding",
    "columns",
    "by_position",
    "guess_columns",
    "label_is_named",
)
# The forms of --date-format that count from 1970, with their ticks in a second.
EPOCH_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
MADE_OF_THE_OUTCOME = (
    "The groups of {option} are made of the label or the time, which would give a wrong risk. "
    "Name something that was known at the start"
)
BASELINE_SURVIVAL = Option(
    "baseline_survival",
    "With --scale cox: the chance of no event by the horizon at a predictor of 0. Give it once, or "
    "once for each such model, or for one model once for each --horizon.",
    number("a chance between 0 and 1, such as 0.8", lambda chance: 0 < chance < 1),
    "S0",
    is_list=True,
)


class Stated(NamedTuple):
    """What the user says of one model's scores."""

    scale: Scale | None = None
    baseline_survival: float | None = None


class ReadOptions(ColumnNames, frozen=True, kw_only=True):
    """Which columns to read, and how."""

    labels_file: str | None = None
    positive: str | None = None
    competing: str | None = None
    # If there are several. `competing` is then the last.
    competings: tuple[str, ...] = ()
    # None, one for all the models, or one for each.
    scale: tuple[Scale, ...] = ()
    # None, one for all the models on the Cox scale, or one for each.
    baseline_survival: tuple[float, ...] = ()
    pool: bool = False
    drop_missing: bool = False
    common_ids: bool = False
    delimiter: str | None = None
    encoding: str | None = None
    # The names in a file that has no header.
    columns: tuple[str, ...] = ()
    by_position: bool = False
    # Further spellings of "no value".
    missing: tuple[str, ...] = ()
    # Whether a column with a usual name may stand in for a lacking "label" or "score".
    guess_columns: bool = False
    # Whether --label was given, so that even the default name is meant.
    label_is_named: bool = False
    where: tuple[str, ...] = ()
    # In long format, the column whose values are the models.
    model: str | None = None
    date_format: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        checks = (
            self._column_faults,
            self._design_faults,
            self._label_faults,
            self._form_faults,
            self._date_faults,
        )
        for faults in checks:
            for fault in faults():
                raise UsageError(f"{fault}.")

    @staticmethod
    def from_repeats(competing: Sequence[str], baseline_survival: Sequence[str]) -> dict[str, Any]:
        """The fields for two options that repeat."""
        return {
            "competing": competing[-1] if competing else None,
            "competings": tuple(competing) if len(competing) > 1 else (),
            "baseline_survival": BASELINE_SURVIVAL.read(baseline_survival),
        }

    @property
    def competing_labels(self) -> tuple[str, ...]:
        return self.competings or (() if self.competing is None else (self.competing,))

    @property
    def takes_any_labels(self) -> bool:
        """Otherwise there are two: the event, and the other."""
        return bool(self.classes or self.predicted)

    @property
    def has_answers(self) -> bool:
        """Whether each row has an answer of the model's, which is right or wrong."""
        return self.takes_any_labels or bool(self.correct)

    @property
    def awaits_labels(self) -> bool:
        """Whether a blank label is one that is not known yet."""
        return self.time is not None

    @property
    def filters(self) -> list[Filter]:
        return list(map(parse_filter, dict.fromkeys(self.where)))

    @property
    def quantile_groups(self) -> set[str]:
        parts = (part.strip() for text in self.by for part in text.split("+"))
        return {part for part in parts if isinstance(split_form(part)[1], Quantiles)}

    def shared_edges(self, edges: Mapping[str, Edges]) -> dict[str, Edges]:
        """Between separate samples, those of --by. Bands for censoring must fit their own rows."""
        shared = {name: own for name, own in edges.items() if name in self.quantile_groups}
        demand(
            self.censoring_by not in shared
            or split_form(str(self.censoring_by))[0] not in self.score,
            f"{arg.by} {self.censoring_by} has the first model's bands for all, but "
            f"{arg.censoring_by} needs each model's own. Give {arg.by} its edges, or another "
            "number of bands",
        )
        return shared

    def _column_faults(self) -> Iterator[str]:
        for role in (SCORE, CLASSES, CORRECT, BY):
            names = [name.strip().casefold() for name in self.names(role)]
            if len(set(names)) < len(names):
                yield f"{Mention(role.name)} names the same column twice"
        if self.correct:
            yield from self._grading_faults()
        for role in (LABEL, PREDICTED):
            if (times := len(self.names(role))) not in (0, 1, len(self.models)):
                yield (
                    f"{Mention(role.name)} is given {times} times. Give it once, or once for each "
                    f"{arg.score}"
                )
        clashes = {
            arg.score: self.score != (SCORE.name,),
            arg.predicted: self.predicted,
            arg.positive: self.positive is not None,
            arg.follow_up: self.follow_up is not None,
        }
        for flag, is_given in clashes.items():
            if self.classes and is_given:
                yield (
                    f"{arg.classes} makes each class in turn the event, so it cannot go with {flag}"
                )
        if not all(self.filters) or self.model == "":
            yield f"{arg.model} needs the name of a column"
        if self.censoring_by is not None and self.follow_up is None:
            yield f"{arg.censoring_by} needs {arg.follow_up}"
        outcome = {name_key(name) for role in (LABEL, FOLLOW_UP) for name in self.names(role)}
        parts = (split_form(part)[0] for part in (self.censoring_by or "").split("+"))
        if not outcome.isdisjoint(map(name_key, parts)):
            yield MADE_OF_THE_OUTCOME.format(option=arg.censoring_by)
        if self.by_position and self.common_ids:
            yield f"{arg.by_position} pairs every row, so it cannot go with {arg.common_ids}"
        if self.time is not None:
            yield from self._monitoring_faults(self.time)

    def _design_faults(self) -> Iterator[str]:
        """Some columns can play two roles: cases and controls are strata, and an id a cluster."""
        clashes = {
            WEIGHT: (LABEL, CORRECT, SCORE, ID, COUNT),
            COUNT: (SCORE, ID),
            # Among many classes, each may be a person with several rows.
            CLUSTER: () if self.takes_any_labels else (LABEL, CORRECT),
        }
        for role, others in clashes.items():
            own = set(map(name_key, self.names(role)))
            for other in others:
                its = [self.id or ID.name] if other == ID else self.names(other)
                if not own.isdisjoint(map(name_key, its)):
                    yield f"{Mention(role.name)} needs its own column, not the {other.name}"

    def _grading_faults(self) -> Iterator[str]:
        if len(self.correct) != len(self.models):
            yield f"Give {arg.correct} once for each {arg.score}, as each model has its own grades"
        clashes = {
            arg.label: self.label_is_named,
            arg.labels_file: self.labels_file,
            arg.positive: self.positive is not None,
            arg.classes: self.classes,
            arg.predicted: self.predicted,
            arg.follow_up: self.follow_up,
        }
        for flag in (flag for flag, is_given in clashes.items() if is_given):
            yield f"{arg.correct} takes the place of the outcomes, so it cannot go with {flag}"

    def _monitoring_faults(self, time: str) -> Iterator[str]:
        if not isinstance(split_form(time)[1], Period):
            periods = ", ".join(PERIODS)
            yield f"{arg.time} needs a column and a period, as in ts:day; there are {periods}"
        if self.takes_any_labels or self.follow_up or self.imputation:
            yield (
                f"monitor takes one score for each row and a plain outcome, so not {arg.classes}, "
                f"{arg.predicted}, {arg.follow_up} or {arg.imputation}"
            )
        if self.quantile_groups:
            yield "Quantile bands would move with each new row. Give the edges, as in age:50,65"

    def _label_faults(self) -> Iterator[str]:
        """Faults in the options on labels, and in the scale, which says what the scores mean."""
        if self.predicted and self.competing is not None:
            yield (
                f"{arg.predicted} cannot go with {arg.competing}, which needs the risk of the event"
            )
        positive = set() if self.positive is None else {label_key(self.positive)}
        competing = set(map(label_key, self.competing_labels))
        if (positive | competing) & set(map(label_key, self.missing)):
            yield f"{arg.missing} must differ from {arg.positive} and {arg.competing}"
        if positive & competing:
            yield f"{arg.competing} must differ from {arg.positive}"
        for one in self.competing_labels:
            if not positive and label_key(one) in USUAL_EVENTS:
                yield (
                    f'{arg.competing} "{one}" is the label of the event. Name another with '
                    f"{arg.positive}"
                )
        if not all(scale in get_args(Scale) for scale in self.scale):
            yield f"{arg.scale} must be one of {get_args(Scale)}"
        if self.baseline_survival and "cox" not in self.scale:
            yield f"{arg.baseline_survival} needs {arg.scale('cox')}"
        if self.has_answers and {"cox", "survival", "reversed"} & {*self.scale}:
            yield (
                f"{arg.scale('survival')}, cox and reversed are of one event, so not for "
                f"{arg.classes}, {arg.predicted} or {arg.correct}"
            )

    def _form_faults(self) -> Iterator[str]:
        """Faults in the options that say how the cells are written."""
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            yield f'{arg.delimiter} must be one ASCII character other than a quote, or "tab"'
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, ValueError):
                yield f'{arg.encoding} "{self.encoding}" is unknown. Try cp1252, latin-1 or utf-16'

    def _date_faults(self) -> Iterator[str]:
        """The modules that check these are heavy, so they load only if an option is given."""
        if self.date_format is not None and self.date_format not in EPOCH_UNITS:
            from calibcli.inputs.columns.written_dates import format_unit

            # It raises for a format that cannot be right.
            format_unit(self.date_format)
        if self.timezone is not None:
            from zoneinfo import available_timezones

            from calibcli.inputs.columns.zones import zone_named

            if zone_named(self.timezone) is None:
                zones = sorted(available_timezones(), key=str.lower)
                close = (zone for zone in zones if self.timezone.lower() in zone.lower())
                yield (
                    f'{arg.timezone} "{self.timezone}" is unknown. Give a name such as '
                    f"{next(close, 'Europe/Paris')}, or an offset such as +02:00"
                )

    def scales(self, sources: int) -> list[dict[str, Stated]]:
        """The stated scale of each score column, for each of so many sources."""
        models = sources * len(self.models)
        demand(
            len(self.scale) in (0, 1, models),
            f"{arg.scale} is given {len(self.scale)} times. Give it once, or once for each model",
        )
        each = [one for one, _ in zip(cycle(self.scale), range(models), strict=False)]
        demand(
            # One model is read at its first horizon, and `run/each_model.py` gives the others.
            len(self.baseline_survival) in (0, 1, each.count("cox")) or models == 1,
            f"Give {arg.baseline_survival} once, or once for each model on the Cox scale",
        )
        survivals = cycle(self.baseline_survival or [None])
        stated = (Stated(one, next(survivals) if one == "cox" else None) for one in each)
        return [dict(zip(self.models, stated, strict=False)) for _ in range(sources)]
