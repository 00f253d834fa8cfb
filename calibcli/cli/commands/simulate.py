"""`calibcli simulate`."""

from collections.abc import Iterator
from typing import Any

import click

from calibcli.cli import csv_target
from calibcli.cli import options as flags
from calibcli.cli.options import choice, own
from calibcli.options.settings import SEED, Scenario


@click.command(cls=flags.LazyCommand, make_params=lambda: [
    click.Argument(["scenario"], type=choice(Scenario), metavar="SCENARIO"),
    own("--rows", "Rows in each repeat.", type=click.IntRange(1, 10**10), default=200, metavar="N"),
    own("--repeats", "Draw this many samples, numbered in a column named repeat.",
        type=click.IntRange(1, 10**8), metavar="R"),
    flags.flag_of(SEED), csv_target.OUTPUT, flags.CONFIG,
])  # fmt: skip
def simulate(**given: Any) -> None:
    """Write predictions of known quality.

    \b
    Scores are uniform on (0, 1). SCENARIO sets the labels:
      perfect         the score is the label
      random          a coin toss
      calibrated      drawn from the score
      underconfident  drawn from the score with its log-odds tripled
      overconfident   drawn from the score with its log-odds halved
      shrunk          calibrated, with every score then divided by ten

    \b
    Example:
      calibcli simulate overconfident --rows 1000 | calibcli report -
    """
    import pyarrow as pa

    from calibcli.commands.simulate import scenarios
    from calibcli.inputs.arrays import from_numpy
    from calibcli.outputs.render.prediction_csv import data_lines, header_line

    chosen = {"rows": given["rows"], "repeats": given["repeats"], "seed": SEED.read(given["seed"])}

    def lines() -> Iterator[bytes]:
        for number, columns in enumerate(scenarios.simulate(given["scenario"], **chosen)):
            if number == 0:
                yield header_line(list(columns))
            yield from data_lines([pa.chunked_array([from_numpy(c)]) for c in columns.values()])

    inputs = [given["config"]] if given["config"] else []
    csv_target.send(lines(), csv_target.checked(given["output"], inputs))
