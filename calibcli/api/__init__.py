"""The Python interface: the command line's checks, numbers and names, on data in memory."""

from calibcli.api.evaluating import compare, evaluate, monitor, plan, scan
from calibcli.api.maps import Map, fit_map, load_map
from calibcli.api.results import Comparison, Evaluation, Scan

__all__ = [
    "Comparison",
    "Evaluation",
    "Map",
    "Scan",
    "compare",
    "evaluate",
    "fit_map",
    "load_map",
    "monitor",
    "plan",
    "scan",
]
