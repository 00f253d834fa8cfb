"""Explains that a file lacks a column, with the options that would read it."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import islice, product

from msgspec import Struct

from calibcli.errors import InputError, Place, Remedy, Setting
from calibcli.inputs.advice import candidates
from calibcli.inputs.advice.candidates import Candidate, Fit
from calibcli.inputs.advice.many_labels import class_remedies
from calibcli.inputs.advice.sample import Sampled
from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import USUAL_PAIRS, name_key
from calibcli.inputs.columns.usual_names import (
    PROBABILITY,
    RAW_OUTPUT,
    is_telling,
    names_predicted_class,
    words_of,
)
from calibcli.inputs.formats.byte_stream import ENCODING_ADVICE
from calibcli.inputs.group_forms import FORMS_ADVICE, split_form
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.roles import BY, CLASSES, ID, LABEL, SCORE, Column
from calibcli.notes import listed, quoted

_MOST_REMEDIES, _MOST_MODELS, _MOST_LISTED = 3, 6, 20
_NOTHING = Remedy("", [])


class Evidence(Struct, frozen=True, dict=True):
    header: Names
    sample: Sequence[Sampled]
    wanted: Sequence[Column]
    options: ReadOptions

    @cached_property
    def free(self) -> list[Sampled]:
        """The columns that play no part yet, except as groups."""
        taken = {name_key(column.name) for column in self.wanted if column.role != BY}
        return [one for one in self.sample if name_key(one.name) not in taken]

    @cached_property
    def label(self) -> Sampled | None:
        names = [name_key(column.name) for column in self.wanted if column.role == LABEL]
        return next((one for one in self.sample if name_key(one.name) in names), None)


def missing_error(evidence: Evidence, source: str, *, one_model: bool) -> InputError:
    header, lacking = evidence.header, evidence.header.lacking(evidence.wanted)
    for column in lacking:
        if column.role == BY and header.find(Column(BY, column.name.rpartition(":")[0] or "\0")):
            problem = f"no column {quoted(column.name)}. {FORMS_ADVICE}"
            return InputError("missing_column", problem, Place(source))
    remedies = list(islice(_remedies(evidence, lacking, one_model), _MOST_REMEDIES))
    remedies = [remedy for remedy in remedies if remedy.is_complete] or remedies
    absent = " or ".join(quoted(column.name) for column in lacking)
    problem = f"no column {absent}. The columns are {_listed_names(header, remedies)}."
    if not any(remedy.is_complete for remedy in remedies) and SCORE in {c.role for c in lacking}:
        problem += _only_classes(evidence.free)
    is_unsplit = len(header.names) == 1 and re.search(r"\w[^\w ]\w", header.names[0])
    if is_unsplit and evidence.options.delimiter is None:
        problem += " Is --delimiter needed?"
    if any("\ufffd" in name for name in header.names):
        problem += f" The file is not valid UTF-8. {ENCODING_ADVICE}"
    return InputError("missing_column", problem, Place(source), None, remedies)


def _only_classes(columns: Sequence[Sampled]) -> str:
    predicted = next((one.name for one in columns if names_predicted_class(one.name)), None)
    if predicted is None or any(c.has_fractions or PROBABILITY.search(c.words) for c in columns):
        return ""
    return (
        f" {quoted(predicted)} seems to hold predicted classes. Save the probabilities too, as "
        'from predict_proba or type = "response".'
    )


def _listed_names(header: Names, remedies: Sequence[Remedy]) -> str:
    names = [name.strip() for name in header.names if name.strip()]
    advised = {setting[-1] for remedy in remedies for setting in remedy.add}
    if len(names) > _MOST_LISTED:
        names.sort(key=lambda name: (name not in advised, not is_telling(name)))
    return listed(names, most=_MOST_LISTED if len(names) <= _MOST_LISTED else 10) or "unnamed"


def _remedies(evidence: Evidence, lacking: list[Column], one_model: bool) -> Iterator[Remedy]:
    """Each puts all the lacking columns right at once."""
    respelt = {column: _respelt(column, evidence) for column in lacking}
    unknown = [column for column in lacking if respelt[column] is None]
    label, score = (
        next((c for c in unknown if c.role.kind == kind), None) for kind in ("label", "score")
    )
    rest = [
        _ids(column, evidence)
        if column.role == ID and remedy is None
        else [remedy or _named(column)]
        for column, remedy in respelt.items()
        if column not in (label, score)
    ]
    outcomes = list(_outcomes(label, evidence))
    pairs = candidates.named_pairs(evidence.free)
    if label and score and len(pairs) > 1 and not one_model:
        yield from (
            _joint([_each_its_label(label, score, pairs), *more]) for more in product(*rest)
        )
        return
    for (outcome, its_remedy), others in product(outcomes, product(*rest)):
        if score is None:
            scores = _events(outcome, evidence.options) or [_NOTHING]
        else:
            scores = _scores(score, outcome, evidence, one_model)
        for own in scores[: 1 if len(outcomes) > 1 else None]:
            yield _joint([its_remedy, own, *others])


def _joint(parts: Sequence[Remedy]) -> Remedy:
    conditions = " and ".join(part.when for part in parts if part.when)
    return Remedy(
        f"If {conditions}" if conditions else "To name the column",
        [setting for part in parts for setting in part.add],
        [setting for part in parts for setting in part.drop],
        all(part.is_complete for part in parts),
    )


def _each_its_label(label: Column, score: Column, pairs: Sequence[tuple[str, str]]) -> Remedy:
    add: list[Setting] = []
    for outcome, own in pairs:
        add += [(LABEL.flag, outcome), (SCORE.flag, own)]
    drop = [*_instead(label, "").drop, *_instead(score, "").drop]
    return Remedy("each score has an outcome of its own", add, drop)


def _instead(column: Column, when: str, *add: Setting) -> Remedy:
    return Remedy(when, add, [(column.role.flag, column.name)])


def _named(column: Column) -> Remedy:
    return _instead(column, "", (column.role.flag, "NAME"))._replace(is_complete=False)


def _respelt(column: Column, evidence: Evidence) -> Remedy | None:
    """If the name that was typed is close to one in the file."""
    if column.name == column.role.name and column.role in (ID, LABEL, SCORE):
        return None
    typed = split_form(column.name)[0] if column.role == BY else column.name
    taken = {name_key(one.name) for one in evidence.wanted if one.role != BY}
    names = {
        name_key(name): name.strip() for name in evidence.header.names[:1000] if len(name) <= 60
    }
    close = get_close_matches(name_key(typed), names.keys() - taken, n=1)
    if not close or "*" in typed:
        return None
    # It may be one part of a combination.
    given = evidence.options.names(column.role)
    whole = column.name if column.name in given else next(t for t in given if column.name in t)
    fixed = whole.replace(column.name, column.name.replace(typed, names[close[0]], 1), 1)
    flag = column.role.flag
    return Remedy(f"you meant {quoted(names[close[0]])}", [(flag, fixed)], [(flag, whole)])


def _ids(column: Column, evidence: Evidence) -> list[Remedy]:
    named = [
        _instead(column, f"{quoted(one.name)} identifies the rows", (ID.flag, one.name))
        for one in candidates.id_candidates(evidence.free)[:1]
    ]
    if column.name != ID.name:
        return named or [_named(column)]
    in_order = Remedy("the files hold the same cases in the same order", [("--by-position",)])
    apart = Remedy("they hold separate samples", [("--unpaired",)])
    return [*named, in_order, *([] if evidence.options.labels_file else [apart])]


def _outcomes(column: Column | None, evidence: Evidence) -> Iterator[tuple[Sampled | None, Remedy]]:
    if column is None:
        yield evidence.label, _NOTHING
        return
    found = candidates.best(candidates.label_candidates(evidence.free, evidence.options))
    for one, _, _ in found[:_MOST_REMEDIES]:
        yield one, _instead(column, f"{quoted(one.name)} is the outcome", (LABEL.flag, one.name))
    if not found and evidence.options.labels_file is None:
        has_ids = evidence.header.find(Column(ID, ID.name)) or candidates.id_candidates(
            evidence.free
        )
        add: list[Setting] = [("--labels-file", "FILE"), *([] if has_ids else [("--by-position",)])]
        order = "" if has_ids else ", in the same order"
        yield None, Remedy(f"the outcomes are in another file{order}", add, is_complete=False)
    if not found:
        yield None, _named(column)._replace(when="a column here is the outcome")


def _events(label: Sampled | None, options: ReadOptions) -> list[Remedy]:
    events = [] if label is None else candidates.possible_events(label, options)
    return [Remedy(f"{quoted(one)} is the event", [("--positive", one)]) for one in events]


def _scores(
    column: Column, label: Sampled | None, evidence: Evidence, one_model: bool
) -> list[Remedy]:
    options = evidence.options
    if label is not None and (len(label.values) > 2 or column.role == CLASSES):
        names = [*evidence.header.names, *(one.name for one in evidence.free if one.parent)]
        for remedy in class_remedies(label.values, names, options, by_confidence=False):
            when = remedy.when.removeprefix("If ")
            return [_instead(column, when, *remedy.add, *_softmax(remedy.add[0][-1]))]
    found = candidates.best(candidates.score_candidates(evidence.free, label, options))
    if not found or column.role == CLASSES:
        return [_named(column)]
    found = _events_first(found, label)
    remedies = [remedy for one in found for remedy in _as_score(column, one, label, options)]
    if len(found) == 1 and options.positive is None:
        remedies = [*_of_non_event(column, found[0].column, label), *remedies]
    are_models = all(len(remedy.add) == 1 for remedy in remedies) and found[0].fit == Fit.USUAL
    if 1 < len(found) <= _MOST_MODELS and are_models and not one_model and len(options.score) == 1:
        models = listed([one.column.name for one in found], most=_MOST_MODELS)
        when = f"each of {models} is a model's score"
        return [_instead(column, when, *(remedy.add[0] for remedy in remedies))]
    return remedies


def _events_first(found: list[Candidate], label: Sampled | None) -> list[Candidate]:
    """Of two logits, only that of the event. Of the rest, those named like a score first."""
    zeros = [one for one in found if candidates.ends_with(one.column, "0")]
    of_zero = [one for one in zeros if one.column.parent or RAW_OUTPUT.search(one.column.words)]
    kept = [one for one in found if one not in of_zero] or found
    kept.sort(key=lambda one: (one in zeros, not is_telling(one.column.name)))
    if (
        len(kept) == 2
        and label
        and candidates.is_of_non_event(kept[0].column, kept[1].column, label)
    ):
        kept.reverse()
    return kept


def _of_non_event(column: Column, score: Sampled, label: Sampled | None) -> Iterator[Remedy]:
    for other, event in USUAL_PAIRS:
        if label and label.values == {other, event} and candidates.ends_with(score, other):
            when = f"{quoted(score.name)} is the chance of {quoted(other)}"
            yield _instead(column, when, (SCORE.flag, score.name), ("--positive", other))


def _softmax(name: str) -> list[Setting]:
    return [("--scale", "softmax")] if RAW_OUTPUT.search(words_of(name)) else []


def _named_scale(score: Sampled) -> list[Setting]:
    """If the name states one, and the content fits it."""
    if re.search("log_?prob", score.words) and score.known.max(initial=0) <= 1e-4:
        return [("--scale", "log")]
    if score.parent or candidates.ends_with(score, "1"):
        return _softmax(score.name)
    return [("--scale", "logit")] if score.words in ("logit", "log_odds") else []


def _as_score(
    column: Column, found: Candidate, label: Sampled | None, options: ReadOptions
) -> Iterator[Remedy]:
    name = found.column.name
    add: list[Setting] = [(SCORE.flag, name)]
    when = f"{quoted(name)} is the score"
    if found.predicted is not None:
        add.append(("--predicted", found.predicted))
        when = f"{quoted(name)} is the confidence in {quoted(found.predicted)}"
    if not options.scale and not found.column.holds_probabilities:
        add += _named_scale(found.column)
    events = [] if label is None else candidates.possible_events(label, options)
    if not events:
        yield _instead(column, when, *add)
        return
    named = [
        one for one in events if candidates.ends_with(found.column, one) and not one.isdecimal()
    ]
    for event in sorted(named, key=len)[-1:] or events:
        yield _instead(
            column, f"{when}, for the event {quoted(event)}", *add, ("--positive", event)
        )
