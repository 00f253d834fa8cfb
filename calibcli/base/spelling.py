"""How a message names an option: as a flag on the command line, and as a keyword in Python.

>>> print(f"Check {arg.follow_up}, or add {arg.scale('logit')}.")
Check --follow-up, or add --scale logit.
>>> with in_python():
...     print(f"Check {arg.follow_up}, or add {arg.scale('logit')}.")
Check `follow_up`, or add scale='logit'.

A message is spelt when it is made, so one that names an option cannot be a module's constant.
"""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A flag, and its value if it takes one.
Setting = tuple[str] | tuple[str, str]

_IN_PYTHON = ContextVar("in_python", default=False)
_KEYWORDS = {"label": "labels", "score": "scores"}
# Their flags take the name of a column, where Python takes its values.
_TAKE_COLUMNS = {
    *("labels", "scores", "id", "by", "count", "weight", "cluster", "stratum", "imputation"),
    *("follow_up", "predicted", "correct", "model", "time", "censoring_by"),
}


@contextmanager
def in_python() -> Iterator[None]:
    """The messages that are made meanwhile name keywords."""
    token = _IN_PYTHON.set(True)
    try:
        yield
    finally:
        _IN_PYTHON.reset(token)


class Mention:
    """An option in a message. Called, with a value if it takes one, it gives what to type."""

    def __init__(self, name: str) -> None:
        self.flag = "--" + name.removeprefix("--").replace("_", "-")

    def __str__(self) -> str:
        return f"`{_keyword(self.flag)}`" if _IN_PYTHON.get() else self.flag

    def __call__(self, value: object = None) -> str:
        return to_type((self.flag,) if value is None else (self.flag, str(value)))


class _Mentions:
    def __getattr__(self, name: str) -> Mention:
        if name.startswith("_"):
            raise AttributeError(name)
        return Mention(name)


arg = _Mentions()


def to_type(*settings: Setting) -> str:
    """
    >>> with in_python():
    ...     print(to_type(("--missing", "not sure"), ("--drop-missing",), ("--cluster", "site")))
    missing='not sure', drop_missing=True, cluster=...
    """
    if _IN_PYTHON.get():
        keywords: dict[str, list[str]] = {}
        for flag, *values in settings:
            keywords.setdefault(_keyword(flag), []).extend(values)
        return ", ".join(f"{name}={_python_value(name, own)}" for name, own in keywords.items())
    return shlex.join(word for setting in settings for word in setting)


def _keyword(flag: str) -> str:
    name = flag.removeprefix("--").replace("-", "_")
    return _KEYWORDS.get(name, name)


def _python_value(keyword: str, values: list[str]) -> str:
    if keyword == "classes":
        return "model.classes_"
    if keyword in _TAKE_COLUMNS or keyword == "horizon":
        return "..."
    return repr(values if len(values) > 1 else values[0] if values else True)
