"""`calibcli recalibrate`."""

import os
import sys
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from calibcli.base.errors import RunError, demand
from calibcli.base.notes import Note
from calibcli.cli import csv_target
from calibcli.cli import options as flags
from calibcli.cli.console import progress_bars, tell_rendered
from calibcli.cli.input_options import INPUT, OF_CLASSES, input_files, read_options_of
from calibcli.cli.options import FILE, flag_of, own
from calibcli.cli.remedies import CommandWithRemedies
from calibcli.commands.recalibrate.options import BINS, FOLDS, METHOD
from calibcli.inputs.sources import find_sources, would_be_read
from calibcli.options.settings import HORIZON, SEED
from calibcli.outputs.files import check_targets, write_file

if TYPE_CHECKING:
    from calibcli.commands.recalibrate.rescoring import Recalibrated
    from calibcli.inputs.kept_cells import Verbatim

_NO_LABELS = "The file has no outcomes yet, so the effect cannot be measured."


@click.command(cls=CommandWithRemedies, make_params=lambda: [
    click.Argument(["file"], type=FILE),
    flag_of(METHOD),
    own("--fit", "Learn the map from this file; FILE then needs no labels.",
        type=FILE, metavar="TRAIN"),
    own("--save", "Also store the map, fitted on all the rows, as JSON.",
        type=FILE, metavar="MAP.json"),
    own("--map", "Apply a stored map; FILE then needs no labels.", type=FILE, metavar="MAP.json"),
    flag_of(FOLDS), flag_of(BINS), flag_of(SEED),
    own("--threshold", "Flag new scores at or above this, and store it with the map: a number, or "
        "a target such as ppv=0.95.", metavar="X"),
    own("-o --output", "Write a .csv or .parquet file, not CSV to stdout.", type=FILE,
        metavar="FILE"),
    *INPUT, *OF_CLASSES, flag_of(HORIZON, "Study design"), flags.CONFIG,
])  # fmt: skip
def recalibrate(**given: Any) -> None:
    """Write FILE again with recalibrated scores.

    Ids, order and other columns are kept. Whether the map helped goes to stderr.

    \b
    Examples:
      calibcli recalibrate validation.csv --save map.json -o fixed.csv
      calibcli recalibrate tomorrow.csv --map map.json
    """
    from calibcli.commands.recalibrate import rescoring, score_maps
    from calibcli.commands.recalibrate.fitting import Recipe
    from calibcli.commands.usage import check_follow_up
    from calibcli.inputs.long_tables import model_sources

    options, save = read_options_of(given), given["save"]
    recipe = Recipe.read(given, has_classes=bool(options.classes))
    # A map is checked against the horizon alone.
    check_follow_up(options, recipe.horizon if options.follow_up or not given["map"] else None)
    _refuse_conflicts(given)
    demand(len(options.baseline_survival) < 2, "A map is for one --horizon and --baseline-survival")
    paths = [given["file"], *filter(None, [given["fit"]])]
    sources = find_sources(paths, pool=options.pool, pool_each=True)
    inputs = [*input_files(sources, options, given), *filter(None, [given["map"]])]
    demand(len(sources) == len(paths), "recalibrate takes one model: add --pool for a folder")
    sources = model_sources(sources, options, keep_all=True, keep_cells=True)
    demand(
        len(options.models) == 1 and len(sources) == len(paths),
        "recalibrate takes one model: one --score, or a --where that leaves one value of --model",
    )
    target = csv_target.checked(given["output"], inputs, (".csv", ".parquet"))
    for folder in filter(None, [*paths, options.labels_file] if target else []):
        if would_be_read(target or "", folder):
            raise RunError(
                f"{target} is inside the input {folder}, so the next run would read its rows too. "
                "Choose a name outside that folder."
            )
    check_targets([save] if save else [], inputs)
    with progress_bars():
        if given["map"] is not None:
            done = rescoring.by_saved_map(sources[0], given["map"], options, recipe.horizon)
        elif given["fit"]:
            done = rescoring.fitted_on(sources[0], sources[1], options, recipe)
        else:
            done = rescoring.cross_fitted(sources[0], options, recipe, keep_map=bool(save))
    # Before anything is stored, since a column may turn out to have no form in the format.
    chunks, notes = _rendered(done.verbatim, target)
    if save and done.score_map:
        write_file(save, [score_maps.to_json(done.score_map)])
    csv_target.send(chunks, target)
    _explain(done._replace(notes=[*done.notes, *notes]), save)


def _rendered(verbatim: "Verbatim", target: str | None) -> tuple[Iterable[bytes], list[Note]]:
    if str(target).lower().endswith(".parquet"):
        from calibcli.outputs.render.prediction_parquet import as_parquet

        content, notes = as_parquet(verbatim)
        return [content], notes
    from calibcli.outputs.render.prediction_csv import data_lines, header_line

    # Numbers always have a text, so they can wait for the threads that write the lines.
    columns = [
        one.cells if one.is_float else one.texts(verbatim.source) for one in verbatim.columns
    ]
    return chain([header_line(verbatim.names)], data_lines(columns)), []


def _refuse_conflicts(given: Mapping[str, Any]) -> None:
    typed_method = click.get_current_context().get_parameter_source("method")
    if given["map"] is not None:
        demand(not given["fit"], "--map applies a stored map and --fit learns one. Choose one")
        demand(not given["threshold"], "--map has any threshold stored in it. Leave it out")
        demand(not given["save"], "--map applies a stored map, so there is none to --save")
        demand(
            typed_method is not ParameterSource.COMMANDLINE,
            "--map has its method stored in it. Leave out --method",
        )
    if given["save"] is not None:
        demand(given["save"] not in ("", "-"), "--save needs the name of a file, such as map.json")
        same = given["output"] and os.path.realpath(given["output"]) == os.path.realpath(
            given["save"]
        )
        demand(not same, "--save and -o name the same file")


def _explain(done: "Recalibrated", saved: str | None) -> None:
    from calibcli.outputs.render.terminal import render_sections
    from calibcli.outputs.views.document import Line

    maps = [Line(f"Map: {done.description}")]
    if saved and done.score_map:
        maps.append(Line(f"Saved to {saved}, fitted on all rows: {done.score_map.description}"))
    verdict = [done.effect.verdict() if done.effect else Line(_NO_LABELS, "quiet")]
    table = [done.effect.table()] if done.effect else []
    notes = [Line(f"Note: {note.message}", "quiet") for note in done.notes]
    tell_rendered(render_sections([verdict, maps, table, notes], sys.stderr))
