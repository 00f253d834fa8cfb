"""The output formats by name. Each renderer is imported only when it is used."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from calibcli.base.errors import UsageError

if TYPE_CHECKING:
    from calibcli.run.results import Run

# By file ending. Each format has a module of its name, which can `render` a Run.
REPORTS = {".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".xml": "junit"}
FIGURES = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
NAMES = ("table", *REPORTS.values())


def render(run: "Run", name: str) -> Iterable[bytes]:
    """The run in this format. A renderer returns text, or yields bytes if it can be long."""
    made = import_module(f"calibcli.outputs.render.{name}").render(run)
    return [made.encode()] if isinstance(made, str) else cast(Iterable[bytes], made)


def by_ending(path: str, endings: dict[str, str], flag: str) -> str:
    if found := endings.get(Path(path).suffix.lower()):
        return found
    raise UsageError(f"{flag} {path}: the file name must end in one of {' '.join(endings)}.")
