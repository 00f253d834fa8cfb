"""Turns the remedies of an error into whole commands, ready to be copied."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import click
from click.core import ParameterSource

from calibcli.base.errors import InputError, Remedy
from calibcli.cli.options import LazyCommand

_TYPED = "typed_words"


class CommandWithRemedies(LazyCommand):
    """Remembers how it was typed, so that it can be suggested again with other options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_TYPED] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            keep_usable_remedies(error, ctx)
            for line in commands_to_copy([error], ctx):
                error.add_note(line)
            raise


def keep_usable_remedies(error: InputError, ctx: click.Context) -> None:
    """Keeps the remedies that this command has options for, less what was already given."""
    options, given = _options(ctx), [tuple(words) for words in _typed(ctx)]
    fresh = (
        remedy._replace(add=[one for one in remedy.add if one not in given or _drops(remedy, one)])
        for remedy in error.remedies
        if all(flag in options for flag, *_ in remedy.add)
    )
    error.remedies = [remedy for remedy in fresh if remedy.add]


def commands_to_copy(errors: Sequence[InputError], ctx: click.Context) -> list[str]:
    """The one command, if every file allows only the same one reading."""
    remedies = errors[0].remedies
    if len(remedies) != 1 or any(error.remedies != remedies for error in errors):
        return []
    is_whole = remedies[0].is_complete and not _needs_another_config(remedies[0], ctx)
    words = shlex.join(_amended(remedies[0], ctx))
    return [f"  calibcli {ctx.info_name} {words}"] if is_whole else []


def _needs_another_config(remedy: Remedy, ctx: click.Context) -> bool:
    """A flag replaces all the values that a config file gives it, and cannot unset them."""
    options, added = _options(ctx), {flag for flag, *_ in remedy.add}
    for flag in added.union(flag for flag, *_ in remedy.drop) & options.keys():
        name = options[flag].name or ""
        if ctx.get_parameter_source(name) is ParameterSource.DEFAULT_MAP and (
            flag not in added or (options[flag].multiple and len(ctx.params[name]) > 1)
        ):
            return True
    return False


def _amended(remedy: Remedy, ctx: click.Context) -> list[str]:
    """A new value takes the place of the old one, since the order pairs scores with labels."""
    settings: list[Sequence[str]] = []
    unplaced = list(remedy.add)
    for setting in _typed(ctx):
        if setting[0] == "--":
            settings += [*unplaced, setting]
            unplaced = []
        elif _drops(remedy, setting):
            settings += [one for one in unplaced if one[0] == setting[0]]
            unplaced = [one for one in unplaced if one[0] != setting[0]]
        else:
            settings.append(setting)
    return [word for setting in (*settings, *unplaced) for word in setting]


def _drops(remedy: Remedy, setting: Sequence[str]) -> bool:
    return any(tuple(setting[: len(dropped)]) == dropped for dropped in remedy.drop)


def _typed(ctx: click.Context) -> Iterator[list[str]]:
    """The words after the command's name, each flag together with its value."""
    options, words = _options(ctx), list(ctx.meta[_TYPED])
    while words:
        word = words.pop(0)
        flag, has_value, value = word.partition("=")
        if word == "--":
            yield [word, *words]
            return
        if flag not in options or options[flag].is_flag:
            yield [word]
        elif has_value:
            yield [flag, value]
        elif words and words[0].partition("=")[0] not in options:
            yield [flag, words.pop(0)]
        else:
            yield [flag]


def _options(ctx: click.Context) -> dict[str, click.Option]:
    options = (one for one in ctx.command.params if isinstance(one, click.Option))
    return {flag: option for option in options for flag in option.opts}
