"""The options of recalibration, for the command line and Python alike."""

from typing import get_args

from calibcli.base.limits import MAX_BINS, MAX_FOLDS
from calibcli.options.option import Option, choice, whole
from calibcli.options.settings import Method

METHOD = choice(
    "method", "The kind of map.  [default: platt, or with --classes temperature]", get_args(Method)
)
BINS = Option("bins", "Bins, for --method binning.", whole(1, MAX_BINS), "N", default=10)
FOLDS = Option(
    "folds", "Without --fit, cross-fit over this many folds.", whole(2, MAX_FOLDS), "N", default=5
)
