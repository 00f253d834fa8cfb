"""A file lacks a column: takes the one with a usual name, or refuses and describes the file."""

import re
import shlex
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import zip_longest

from calibcli.base.errors import InputError, Place, Remedy
from calibcli.base.text import counted, quoted
from calibcli.inputs.advice import offers
from calibcli.inputs.advice.offers import Offer
from calibcli.inputs.advice.preview import MOST_COLUMNS, Preview, previews
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import name_key
from calibcli.inputs.columns.usual_names import is_telling, may_name_an_outcome
from calibcli.inputs.formats.byte_stream import ENCODING_ADVICE
from calibcli.inputs.group_forms import forms_advice_message, split_form
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.raw_table import Piece
from calibcli.inputs.roles import BY, ID, LABEL, SCORE, Column

_MOST_SHOWN = 12
_FLAGS = {"id": ("--id",), "label": ("--label",), "score": ("--score", "--classes")}


def find_stand_ins(
    header: Names, first: Piece | None, wanted: Sequence[Column], options: ReadOptions, source: str
) -> dict[str, str]:
    """Maps each lacking name to a column that stands in. Raises if one is lacking even so."""
    taken = [position for at in header.present(*wanted).values() for position in at.positions]
    try:
        columns = previews(header, first, taken, options.missing)
    except InputError:
        # The rows do not fit this header. That is the fault only if it is the true header.
        if taken or any(map(is_telling, header.names)):
            raise
        columns = previews(header, None, taken, ())
    roles = {name_key(one.name): one.role for one in wanted if one.role != BY}
    free = [one for one in columns if name_key(one.name) not in roles]
    label = next((one for one in columns if roles.get(name_key(one.name)) == LABEL), None)
    absent, usual = [one[:2] for one in wanted if not header.find(one)], {}
    if sum(map(is_telling, header.names)) < MOST_COLUMNS:
        if (LABEL, LABEL.name) in absent and (label := offers.usual_label(free, options)):
            usual[LABEL.name] = label.name
        if (SCORE, SCORE.name) in absent and (score := offers.usual_score(free, label, options)):
            usual[SCORE.name] = score.name
    if options.guess_columns and not Names(header.names, usual).lacking(wanted):
        return usual
    lacking = header.lacking(wanted)
    lines = _table(columns, free, label, wanted, {one.role.kind for one in lacking}, options)
    fixes = {
        one: _respelt(one, header, columns, options) or _sole(one, lines, usual) for one in lacking
    }
    raise _refusal(header, fixes, lines, options, Place(source))


def _table(
    columns: Sequence[Preview],
    free: Sequence[Preview],
    label: Preview | None,
    wanted: Sequence[Column],
    lacking: set[str],
    options: ReadOptions,
) -> list[Offer]:
    """A line for each column, with what it could be of the kinds that are `lacking`."""
    free = [one for one in free if not one.has_unlike_twin]
    beside_scores = any(one.role.kind == "score" for one in wanted)
    as_label = {
        one: offers.as_label(one, free, options, beside_scores=beside_scores)
        for one in free
        if "label" in lacking
    }
    plain = [one for one, offer in as_label.items() if offer and offer.is_plain]
    label = label or (plain[0] if len(plain) == 1 else None)
    sets = offers.as_classes(free, label) if "score" in lacking else []
    in_sets = {one for _, members in sets for one in members}
    lines = []
    for column in (one for one in columns if one not in in_sets):
        is_free, is_of_case = column in free, "label" in lacking or "score" in lacking
        offer = (
            as_label.get(column)
            or (is_free and "id" in lacking and offers.as_id(column))
            or (is_free and is_of_case and not options.follow_up and offers.as_follow_up(column))
            or (is_free and "score" in lacking and offers.as_score(column, free, label, options))
        )
        twin = "; another column of this name differs" if column.has_unlike_twin else ""
        lines.append(offer or Offer(column.name, column.summary + twin))
    return lines + [offer for offer, _ in sets]


def _refusal(
    header: Names,
    fixes: Mapping[Column, Remedy | None],
    lines: Sequence[Offer],
    options: ReadOptions,
    place: Place,
) -> InputError:
    """The error for lacking columns. `fixes` has each one's sole remedy, if there is one."""
    lacking = list(fixes)
    problem = f"no column {' or '.join(quoted(column.name) for column in lacking)}."
    for column in lacking:
        if column.role == BY and header.find(Column(BY, column.name.rpartition(":")[0] or "\0")):
            return InputError("missing_column", f"{problem} {forms_advice_message()}", place)
    is_unsplit = len(header.names) == 1 and re.search(r"\w[^\w ]\w", header.names[0])
    if is_unsplit and options.delimiter is None:
        problem += " Is --delimiter needed?"
    if any("\ufffd" in name for name in header.names):
        problem += f" The file is not valid UTF-8. {ENCODING_ADVICE}"
    remedies = []
    has_times = any("--follow-up" in setting for line in lines for setting in line.settings)
    if all(fixes.values()) and not has_times:
        add = [setting for fix in fixes.values() if fix for setting in fix.add]
        drop = [setting for fix in fixes.values() if fix for setting in fix.drop]
        remedies.append(Remedy("If that is meant", list(dict.fromkeys(add)), drop))
    unsettled = {column.role for column, fix in fixes.items() if fix is None}
    if LABEL in unsettled and options.labels_file is None:
        when = "If no column here is the outcome"
        remedies.append(Remedy(when, [("--labels-file", "FILE")], is_complete=False))
    if {LABEL, SCORE} <= unsettled and not any(
        "--score" in s for one in lines for s in one.settings
    ):
        when = "If a column says whether each answer was right"
        remedies.append(Remedy(when, [("--correct", "COL")], is_complete=False))
    if ID in unsettled and options.id is None:
        when = "If the files hold the same cases in order"
        is_all = len(lacking) == 1 and not any(line.settings for line in lines)
        remedies.append(Remedy(when, [("--by-position",)], is_complete=is_all))
        if options.labels_file is None:
            remedies.append(Remedy("If they hold separate samples", [("--unpaired",)]))
    return InputError("missing_column", problem, place, None, remedies, _laid_out(lines, header))


def _sole(column: Column, lines: Sequence[Offer], usual: dict[str, str]) -> Remedy | None:
    """The remedy, if the file allows just one reading of this role."""
    flags = _FLAGS.get(column.role.kind, ())
    offered = [line for line in lines if line.settings and line.settings[0][0] in flags]
    rivals = [line for line in offered if line.is_plain or is_telling(line.name)]
    rivals = [line for line in offered if line.name == usual.get(column.name)] or rivals
    if len(rivals) != 1 or not (rivals[0].is_plain or column.name in usual):
        return None
    return Remedy("", rivals[0].settings, [(column.role.flag, column.name)])


def _respelt(
    column: Column, header: Names, columns: Sequence[Preview], options: ReadOptions
) -> Remedy | None:
    """The remedy, if the typed name is close to that of just one column that could be meant."""
    if column.name == column.role.name and column.role in (ID, LABEL, SCORE):
        return None
    typed = split_form(column.name)[0] if column.role == BY else column.name
    taken = {name_key(name) for role in (ID, LABEL, SCORE) for name in options.names(role)}
    names = {name_key(name): name.strip() for name in header.names[:1000] if len(name) <= 60}
    unfit = {
        name_key(one.name) for one in columns if not offers.would_be_read(one, column.role, options)
    }
    close = get_close_matches(name_key(typed), names.keys() - taken - unfit, n=2, cutoff=0.7)
    if len(close) != 1 or "*" in typed:
        return None
    # It may be one part of a combination.
    given, flag = options.names(column.role), column.role.flag
    whole = column.name if column.name in given else next(t for t in given if column.name in t)
    fixed = whole.replace(column.name, column.name.replace(typed, names[close[0]], 1), 1)
    return Remedy("", [(flag, fixed)], [(flag, whole)])


def _likeliest(lines: Sequence[Offer]) -> list[Offer]:
    """The offers to show, in the file's order. Options take turns, so none crowds out another."""

    def interest(line: Offer) -> tuple[bool, bool]:
        return line.is_plain, is_telling(line.name) or may_name_an_outcome(line.name)

    by_flag: dict[str, list[Offer]] = {}
    for line in sorted(lines, key=interest, reverse=True):
        by_flag.setdefault(line.settings[0][0] if line.settings else "", []).append(line)
    described = by_flag.pop("", [])
    # A column that sounds right but gets no option has its turn too, to show why.
    by_flag[""] = [line for line in described if any(interest(line))]
    in_turns = [line for turn in zip_longest(*by_flag.values()) for line in turn if line]
    rest = described[len(by_flag[""]) :]
    return sorted([*in_turns, *rest][:_MOST_SHOWN], key=lines.index)


def _laid_out(lines: Sequence[Offer], header: Names) -> list[str]:
    shown = _likeliest(lines)
    cells = [(quoted(line.name)[1:-1], line.holds, line.settings) for line in shown]
    widths = [max((len(row[at]) for row in cells), default=0) for at in (0, 1)]
    table = [
        f"{name:{widths[0]}}  {holds:{widths[1]}}  {shlex.join(w for s in settings for w in s)}"
        for name, holds, settings in cells
    ]
    if len(lines) > len(shown):
        table.append(f"and more, of {counted(len(header.names), 'column')} in all")
    return [line.rstrip() for line in table]
