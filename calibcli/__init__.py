"""Discrimination and calibration of probabilistic classifiers."""

# Not from typing, whose import would leave Ctrl-C unanswered for longer.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from calibcli.api import (
        Comparison,
        Evaluation,
        Map,
        Scan,
        compare,
        evaluate,
        fit_map,
        load_map,
        monitor,
        plan,
        scan,
    )
    from calibcli.base.errors import InputError, UsageError

__version__ = "0.4.0"
__all__ = [
    "Comparison",
    "Evaluation",
    "InputError",
    "Map",
    "Scan",
    "UsageError",
    "compare",
    "evaluate",
    "fit_map",
    "load_map",
    "monitor",
    "plan",
    "scan",
]


def __getattr__(name: str) -> object:
    # On first use, so that the command line starts without numpy.
    if name in __all__:
        from importlib import import_module

        return getattr(
            import_module(".base.errors" if name.endswith("Error") else ".api", __name__), name
        )
    raise AttributeError(f"module 'calibcli' has no attribute {name!r}")
