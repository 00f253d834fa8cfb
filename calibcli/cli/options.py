"""Flags for click, in sections of --help. Those that shape a result follow from their Option."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, get_args

import click

from calibcli.base.errors import UsageError
from calibcli.cli.config import BARE, CONFIG_RULES, RULES_ELSEWHERE, load_config
from calibcli.cli.console import tell
from calibcli.options.option import Option
from calibcli.options.rules import GATE_OPTIONS, Gate, Rule
from calibcli.outputs.figures.choice import RISK_RANGE, SIZE, TITLE
from calibcli.outputs.render.registry import NAMES

FILE = click.Path(readable=False)
_IS_BRIEF = "calibcli.brief_help"
_SECTIONS = (
    *("Start here", "Gate", "Output", "Options", "Input", "Study design"),
    *("Files and formats", "Figures", "Other"),
)
_MOST_NEEDED = {"label", "score", "by", "where", "threshold", "output", "json", "plot", "require"}
_MOST_NEEDED |= {"save", "map", "time"}


class Flag(click.Option):
    """Knows the section of --help that it belongs in."""

    def __init__(self, section: str, flags: str, help: str, **settings: Any) -> None:
        shown = settings.get("default") and not settings.get("is_flag")
        super().__init__(flags.split(), help=help, show_default=bool(shown), **settings)
        self.section = "Start here" if self.name in _MOST_NEEDED else section


def _print_brief_help(ctx: click.Context, flag: click.Parameter, is_given: bool) -> None:
    if is_given and not ctx.resilient_parsing:
        ctx.meta[_IS_BRIEF] = True
        click.echo(ctx.get_help())
        ctx.exit()


_BRIEF_HELP = click.Option(
    ["-h"],
    help="Show only the everyday options and exit.",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_brief_help,
)


class LazyCommand(click.Command):
    """Makes its parameters on first use, since those of the metrics import numpy."""

    def __init__(
        self, name: str, *, make_params: Callable[[], list[click.Parameter]], **settings: Any
    ) -> None:
        super().__init__(name, **settings)
        del self.params
        self._make_params = make_params

    @cached_property
    def params(self) -> list[click.Parameter]:  # type: ignore[override]
        return [*self._make_params(), _BRIEF_HELP]

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            values, _, given = self.make_parser(ctx).parse_args(list(args))
            self._refuse_swallowed_options(ctx, values)
            times = Counter(given)
            for one in self.params:
                if times[one] > 1 and isinstance(one, Flag) and not (one.multiple or one.is_flag):
                    tell(f"note: {one.opts[-1]} is given more than once; only the last is used.")
        return super().parse_args(ctx, args)

    def _refuse_swallowed_options(self, ctx: click.Context, values: Mapping[str, Any]) -> None:
        """With an empty variable, `--name $NAME --require=RULE` would take the rule for a name."""
        options = [one for one in self.params if isinstance(one, Flag)]
        flags = {flag for one in options for flag in one.opts if flag.startswith("--")}
        for one in options:
            given = values.get(str(one.name))
            for value in given if isinstance(given, list) else [given]:
                if isinstance(value, str) and (flag := value.partition("=")[0]) in flags:
                    ctx.fail(f"{one.opts[-1]} needs a value, but the option {flag} follows it.")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _SECTIONS}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", "Other")].append(record)
        is_brief = ctx.meta.get(_IS_BRIEF, False)
        if is_brief:
            sections = {"Everyday options": sections["Start here"]}
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records, col_max=24)
        if is_brief:
            formatter.write_paragraph()
            formatter.write_text(f"`{ctx.command_path} --help` gives all the options.")


def choice(literal: Any) -> click.Choice[str]:
    return click.Choice(get_args(literal), case_sensitive=False)


def flag_of(option: Option, title: str = "Options") -> Flag:
    """The option's flag, which passes on the text as typed for the option itself to check."""
    title = "Start here" if option.is_everyday else title
    if option.metavar is None:
        return Flag(title, option.flag, option.help, is_flag=True)
    kind = click.Choice(option.choices, case_sensitive=False) if option.choices else click.STRING
    settings = {} if option.default is None else {"default": option.default}
    settings |= {"type": kind, "metavar": option.metavar, "multiple": option.repeats}
    return Flag(title, option.flag, option.help, **settings)


own, _output, _gate = (partial(Flag, title) for title in ("Options", "Output", "Gate"))

# fmt: off
OUTPUT = [
    _output("--format", "What goes to stdout.  [default: table]",
            type=click.Choice(NAMES, case_sensitive=False)),
    _output("--json", "The same as --format json.", is_flag=True),
    _output("--get", "Print only this value, unrounded. Repeats.", multiple=True, metavar="NAME"),
    _output("-o --output", "Also write a .json, .csv, .md, .html or .xml file. Repeats.",
            multiple=True, type=FILE, metavar="FILE"),
    _output("--plot", "Save the figure as .png, .svg or .pdf. Repeats.",
            multiple=True, type=FILE, metavar="FILE"),
]
GATE = [
    _gate("--require", "Exit 1 unless the rule, such as 'auc >= 0.8', holds for every result. "
          "Repeats.", multiple=True, metavar="RULE"),
    _gate("--require-overall", "A rule that leaves the groups out. With no rule of its own, it "
          "makes every --require do so.", multiple=True, is_flag=False, flag_value=BARE,
          metavar="RULE"),
    *(flag_of(option, "Gate") for option in GATE_OPTIONS),
]
CONFIG = Flag("Other", "--config", "TOML file of defaults, with a table for each command.",
              type=FILE, metavar="FILE", multiple=True, is_eager=True, callback=load_config)
# fmt: on


def of_figures(panels: Sequence[str]) -> list[Flag]:
    panel = Flag(
        "Figures",
        "--panel",
        f"Draw only this: {', '.join(panels) or 'nothing'}. Repeats.",
        multiple=True,
        metavar="NAME",
        shell_complete=lambda ctx, flag, start: [one for one in panels if one.startswith(start)],
    )
    return [panel, *(flag_of(option, "Figures") for option in (RISK_RANGE, TITLE, SIZE))]


def build_gate(given: Mapping[str, Any]) -> Gate:
    ctx = click.get_current_context()
    rules = _rules(ctx.meta.get(CONFIG_RULES, {})) + _rules(given)
    if not rules and (others := ctx.meta.get(RULES_ELSEWHERE)):
        name = ctx.command.name
        raise UsageError(
            f"{given['config']} has its rules under [{others[0]}], so `{name}` would check "
            f"nothing. Run `{others[0]}`, or give the file a [{name}] table, which may be empty."
        )
    return Gate.read(rules, given)


def _rules(source: Mapping[str, Sequence[str]]) -> list[Rule]:
    """The rules of a config or of the flags. A bare --require-overall affects only its own."""
    everywhere, overall = source.get("require", ()), source.get("require_overall", ())
    switch = BARE in overall
    if switch and not everywhere:
        raise UsageError("--require-overall needs a rule, as in --require-overall 'auc >= 0.8'.")
    rules = [Rule.parse(text, overall_only=switch) for text in everywhere]
    return rules + [Rule.parse(text, overall_only=True) for text in overall if text != BARE]
