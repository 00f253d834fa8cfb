"""--config: TOML defaults, a table for each command."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import click

from calibcli.base.errors import UsageError, read_bytes
from calibcli.base.text import suggestion
from calibcli.cli.console import tell

# What --require-overall yields when no rule follows it.
BARE = "\0bare"
CONFIG_RULES, RULES_ELSEWHERE = "config_rules", "rules_elsewhere"
_RULES = ("require", "require_overall")


def load_config(ctx: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> str | None:
    """Runs before the other options are read, and becomes their defaults."""
    if not paths or ctx.resilient_parsing:
        return None
    if len(paths) > 1:
        raise UsageError("--config is given twice. Put all the rules in one file.")
    (path,) = paths
    group = ctx.find_root().command
    assert isinstance(group, click.Group)
    # Every table is checked, so that a typo shows on the first run of any command.
    tables = {
        name: _defaults(path, name, table, group)
        for name, table in _read(path, group.commands).items()
    }
    if ctx.command.name not in tables:
        tell(f"note: {path} has no [{ctx.command.name}] table, so nothing in it applies.")
        ctx.meta[RULES_ELSEWHERE] = [name for name, one in tables.items() if one.keys() & {*_RULES}]
    defaults = tables.get(ctx.command.name or "", {})
    # Rules add to those on the command line, where other values give way.
    ctx.meta[CONFIG_RULES] = {key: defaults.pop(key) for key in _RULES if key in defaults}
    ctx.default_map = defaults
    return path


def _read(path: str, commands: Collection[str]) -> dict[str, Any]:
    import tomllib

    content = read_bytes(path)
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    if Path(path).name != "pyproject.toml" and document.keys() != {"tool"}:
        return document
    tools = document.get("tool")
    ours = tools.get("calibcli") if isinstance(tools, dict) else None
    if not isinstance(ours, dict):
        raise UsageError(f"{path} has no [tool.calibcli] tables, such as [tool.calibcli.report].")
    if stray := next((name for name in document if name in commands), None):
        raise UsageError(f"{path} has a [{stray}] table. Here its name is [tool.calibcli.{stray}].")
    return ours


def _defaults(path: str, name: str, table: Any, group: click.Group) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UsageError(
            f'{path}: "{name}" must stand in the table of a command, such as [report].'
        )
    if name not in group.commands:
        raise UsageError(f'{path}: there is no command "{name}".{suggestion(name, group.commands)}')
    options = {
        flag.removeprefix("--"): option
        for option in group.commands[name].params
        for flag in option.opts
        if isinstance(option, click.Option) and flag.startswith("--") and flag != "--config"
    }
    defaults = {}
    for key, value in table.items():
        option, where = options.get(key.replace("_", "-")), f'{path}: "{key}" in [{name}]'
        if option is None:
            raise UsageError(f"{where} is not an option.{suggestion(key, options)}")
        if option.name in defaults:
            raise UsageError(f"{where} is given twice.")
        defaults[option.name or key] = _as_typed(value, option, where)
    return defaults


def _as_typed(value: Any, option: click.Option, where: str) -> Any:
    """The value as a shell would pass it, so that click checks it and never rounds it."""
    if option.is_flag:
        if not isinstance(value, bool):
            raise UsageError(f"{where} must be true or false.")
        return value
    if option.name == "require_overall" and isinstance(value, bool):
        return [BARE] if value else []
    values = value if option.multiple and isinstance(value, list) else [value]
    if not all(isinstance(one, str | int | float) for one in values):
        raise UsageError(f"{where} must be {'text or a list' if option.multiple else 'one value'}.")
    return [str(one) for one in values] if option.multiple else str(value)
