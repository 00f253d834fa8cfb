"""The choices that say how to read, validated once for the command line and Python alike."""

import codecs
import re
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple, get_args

from calibcli.errors import UsageError, demand
from calibcli.inputs.columns.spellings import USUAL_EVENTS, label_key
from calibcli.inputs.filters import Filter, parse_filter
from calibcli.inputs.group_forms import PERIODS, Period, Quantiles, split_form
from calibcli.inputs.roles import BY, CLASSES, LABEL, PREDICTED, SCORE, ColumnNames
from calibcli.options import Option, number
from calibcli.settings import Scale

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
)
# The forms of --date-format that count from 1970, with their ticks in a second.
EPOCH_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
FIXED_OFFSET = re.compile(r"([+-])([01]\d):?([0-5]\d)")
BASELINE_SURVIVAL = Option(
    "baseline_survival",
    "With --scale cox: the chance of no event by the horizon at a predictor of 0. Give it once, or "
    "once for each such model.",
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
    where: tuple[str, ...] = ()
    # In long format, the column whose values are the models.
    model: str | None = None
    date_format: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        demand(
            all(scale in get_args(Scale) for scale in self.scale),
            f"--scale must be one of {get_args(Scale)}",
        )
        for role in (SCORE, CLASSES, BY):
            names = [name.strip().casefold() for name in self.names(role)]
            demand(len(set(names)) == len(names), f"{role.flag} names the same column twice")
        for role in (LABEL, PREDICTED):
            times = len(self.names(role))
            demand(
                times in (0, 1, len(self.models)),
                f"{role.flag} is given {times} times. Give it once, or once for each --score",
            )
        self._check_classes()
        self._check_choice_and_dates()
        if self.time is not None:
            self._check_monitoring()
        demand(
            not (self.by_position and self.common_ids),
            "--by-position pairs every row, so it cannot go with --common-ids",
        )
        meant = {
            label_key(one) for one in (self.positive, *self.competing_labels) if one is not None
        }
        demand(
            not meant & set(map(label_key, self.missing)),
            "--missing must differ from --positive and --competing",
        )
        for label in self.competing_labels:
            self._check_competing(label)
        self._check_survival()
        if self.delimiter is not None:
            demand(
                len(self.delimiter) == 1
                and self.delimiter.isascii()
                and self.delimiter not in '"\r\n\0',
                '--delimiter must be one ASCII character other than a quote, or "tab"',
            )
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)
            except (LookupError, ValueError):
                raise UsageError(
                    f'--encoding "{self.encoding}" is unknown. Try cp1252, latin-1 or utf-16.'
                ) from None

    @property
    def takes_any_labels(self) -> bool:
        """Otherwise there are two: the event, and the other."""
        return bool(self.classes or self.predicted)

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

    def _check_survival(self) -> None:
        demand(
            "cox" in self.scale or not self.baseline_survival,
            "--baseline-survival needs --scale cox",
        )
        demand(
            not (self.takes_any_labels and {"cox", "survival"} & {*self.scale}),
            "--scale survival and cox are of one event, so not for --classes or --predicted",
        )
        demand(
            self.censoring_by is None or self.follow_up is not None,
            "--censoring-by needs --follow-up",
        )

    @property
    def awaits_labels(self) -> bool:
        """Whether a blank label is one that is not known yet."""
        return self.time is not None

    @property
    def filters(self) -> list[Filter]:
        return list(map(parse_filter, dict.fromkeys(self.where)))

    def _check_choice_and_dates(self) -> None:
        demand(all(self.filters) and self.model != "", "--model needs the name of a column")
        stated = self.date_format
        if stated is not None and stated not in EPOCH_UNITS:
            codes = set(re.findall("%(.?)", stated))
            demand(
                bool(codes & set("YyG")) and codes <= set("aAbBdfGHIjmMpSuUVwWyYz%"),
                "--date-format must be s, ms, us or ns, or have strptime's codes and a year, as "
                "'%d/%m/%Y' has",
            )
        if self.timezone is not None and not FIXED_OFFSET.fullmatch(self.timezone):
            from zoneinfo import available_timezones

            zones = {zone.lower(): zone for zone in available_timezones()}
            if self.timezone not in zones.values():
                close = (z for key, z in sorted(zones.items()) if self.timezone.lower() in key)
                raise UsageError(
                    f'--timezone "{self.timezone}" is unknown. Give a name such as '
                    f"{next(close, 'Europe/Paris')}, or an offset such as +02:00."
                )

    def _check_monitoring(self) -> None:
        demand(
            isinstance(split_form(str(self.time))[1], Period),
            f"--time needs a column and a period, as in ts:day; there are {', '.join(PERIODS)}",
        )
        demand(
            not (self.takes_any_labels or self.follow_up or self.imputation),
            "monitor takes one score for each row and a plain outcome, so not --classes, "
            "--predicted, --follow-up or --imputation",
        )
        forms = (split_form(part)[1] for text in self.by for part in text.split("+"))
        demand(
            not any(isinstance(form, Quantiles) for form in forms),
            "Quantile bands would move with each new row. Give the edges, as in age:50,65",
        )

    def _check_classes(self) -> None:
        demand(
            not self.predicted or self.competing is None,
            "--predicted cannot go with --competing, which needs the risk of the event",
        )
        clashes = {
            "--score": self.score != (SCORE.name,),
            "--predicted": self.predicted,
            "--positive": self.positive is not None,
            "--follow-up": self.follow_up is not None,
        }
        for flag, is_given in clashes.items():
            demand(
                not (self.classes and is_given),
                f"--classes takes each class in turn as the event, so it cannot go with {flag}",
            )

    def _check_competing(self, competing: str) -> None:
        if self.positive is None:
            demand(
                label_key(competing) not in USUAL_EVENTS,
                f'--competing "{competing}" is the label of the event, unless --positive '
                "names another",
            )
        else:
            demand(
                label_key(competing) != label_key(self.positive),
                "--competing must differ from --positive",
            )

    def scales(self, sources: int) -> list[dict[str, Stated]]:
        """For each of so many sources, the stated scale of each score column."""
        models = sources * len(self.models)
        demand(
            len(self.scale) in (0, 1, models),
            f"--scale is given {len(self.scale)} times. Give it once, or once for each model",
        )
        each = [one for one, _ in zip(cycle(self.scale), range(models), strict=False)]
        demand(
            len(self.baseline_survival) in (0, 1, each.count("cox")),
            "Give --baseline-survival once, or once for each model on the Cox scale",
        )
        survivals = cycle(self.baseline_survival or [None])
        stated = (Stated(one, next(survivals) if one == "cox" else None) for one in each)
        return [dict(zip(self.models, stated, strict=False)) for _ in range(sources)]
