"""Markdown for a pull-request comment or a job summary: the verdict first."""

import re
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from calibcli import __version__
from calibcli.base.text import counted, printable
from calibcli.outputs.views import compose as views
from calibcli.outputs.views.checks import check_table, in_order
from calibcli.outputs.views.document import Document, Grid, Heading
from calibcli.outputs.views.notes import without_advice
from calibcli.run.results import Check, Run

# GitHub refuses a comment of over 65,536 characters.
_MOST_BYTES = 65_000
_MOST_PARTS = 60
_CHECKS_UNFOLDED = 10
_LEFT_OUT = "*Left out to fit GitHub's limit: {}. Failures come first, and `--json` has all.*"
_SPECIAL = re.compile(
    r"""[\\`*\[\]|~$#]        # markup anywhere
      | (?<![^\W_])_ | _(?![^\W_])  # emphasis, which cannot start inside a word
      | :(?=//) | (?<=www)\.  # bare links
      | ^[-+>=] | (?<=^\d)[.)](?=\s) | (?<=^\d\d)[.)](?=\s)  # lists and quotes
    """,
    re.VERBOSE,
)


def escape(text: str) -> str:
    r"""The text with all that Markdown or GitHub would act on escaped.

    >>> print(escape("<b>a|b_c_</b>"))
    &lt;b>a\|b_c\_&lt;/b>
    """
    text = _SPECIAL.sub(r"\\\g<0>", printable(text))
    text = re.sub(r"&(?=\\?#|\w+;)", "&amp;", text)
    text = re.sub(r"<(?![= ]|\d[\d.e-]*$)", "&lt;", text)
    # A zero-width space, or a group named @team would notify that team.
    return text.replace("@", "@&#8203;")


class _Section(NamedTuple):
    """A list or table whose `lines` may be cut short, once the `urgent` ones are put first."""

    lines: Sequence[str]
    head: Sequence[str] = ()
    urgent: frozenset[int] = frozenset()

    def text(self) -> str:
        return "\n".join([*self.head, *self.lines]) if self.lines else ""

    def within(self, room: int) -> str:
        if _size(text := self.text()) <= room:
            return text
        order = sorted(range(len(self.lines)), key=lambda i: i not in self.urgent)
        lines = [self.lines[i] for i in order]
        room -= _size("\n".join(self.head)) + len(_LEFT_OUT) + 20
        kept = sum(used <= room for used in accumulate(map(_size, lines)))
        left_out = _LEFT_OUT.format(counted(len(lines) - kept, "line"))
        return f"{self._replace(lines=lines[:kept]).text()}\n\n{left_out}"


def render(run: Run) -> str:
    document, command = views.document(run), run.job.command
    folds = bool(run.checks) and command.folds_findings
    opening = [
        _Section([f"## {escape(document.title)}"]),
        _Section([f"**{escape(document.verdict.text)}**"] if document.verdict else []),
        _bullets([*document.errors, *(line.text for line in document.doubts)]),
    ]
    checks = in_order(run)
    urgent = sum(check.outcome == "fail" or check.unsure for check in checks)
    unfolded = max(urgent, _CHECKS_UNFOLDED)
    opening += _table_of(run, checks[:unfolded])
    findings = [line.text for line in document.findings]
    rest = [
        _bullets(findings, "Findings" if any(part.lines for part in opening[2:]) else ""),
        *(part for block in _tables(run, document) for part in _block(block)),
        _bullets([line.text for line in document.other_findings], "Each model alone"),
        *_table_of(run, checks[unfolded:], "Other checks"),
        _bullets(list(map(without_advice, document.notes)), "Notes"),
    ]
    if run.results and not run.checks:
        methods = " ".join([*command.methods(run), f"Made by calibcli {__version__}."])
        rest.append(_Section([escape(methods)], ["**Methods**", ""]))
    if folds:
        opening.append(_Section([f"<details><summary>{_summary(document)}</summary>"]))
    text = _fitted([part for part in (*opening, *rest) if part.lines])
    return f"{text}\n</details>\n" if folds else text


def _table_of(run: Run, checks: Sequence[Check], title: str = "") -> list[_Section]:
    return _block(views.without_empty_columns(check_table(run, checks, title))) if checks else []


def _tables(run: Run, document: Document) -> list[Heading | Grid]:
    """The main table, and those of the others that say something else."""
    if (main := views.main_table(run)) is None:
        return list(document.body)
    others = [one for one in document.body if isinstance(one, Heading) or not one.is_covered]
    # A heading stays only where it tells one model's tables from another's.
    headed = [
        one
        for one, following in zip_longest(others, others[1:])
        if isinstance(one, Grid) or (isinstance(following, Grid) and len(run.overall) > 1)
    ]
    return [main, *headed]


def _summary(document: Document) -> str:
    """The label of the folded part, which counts problems and notes lest they be missed.

    The faults of a baseline are not the pull request's.
    """
    lines = (*document.findings, *document.other_findings)
    problems = sum(line.tone == "bad" and not line.is_of_baseline for line in lines)
    sizes = {"problem": problems, "note": len(document.notes)}
    held = " and ".join(counted(size, noun) for noun, size in sizes.items() if size)
    return f"Findings and metrics, with {held}" if held else "Findings and metrics"


def _fitted(parts: Sequence[_Section]) -> str:
    """The parts joined within GitHub's limit. Short ones stay whole; long ones share the rest."""
    room = _MOST_BYTES
    texts = dict.fromkeys(range(min(len(parts), _MOST_PARTS)), "")
    if (too_many := len(parts) > _MOST_PARTS) and sum(_size(p.text()) for p in parts) < room:
        too_many, texts = False, dict.fromkeys(range(len(parts)), "")
    for done, i in enumerate(sorted(texts, key=lambda i: _size(parts[i].text()))):
        texts[i] = parts[i].within(room // (len(texts) - done))
        room -= _size(texts[i]) + 1
    left_out = [_LEFT_OUT.format(counted(len(parts) - _MOST_PARTS, "section"))] if too_many else []
    return "\n\n".join([*texts.values(), *left_out]) + "\n"


def _size(line: str) -> int:
    return len(line.encode()) + 1


def _bullets(texts: Sequence[str], title: str = "") -> _Section:
    return _Section([f"- {escape(text)}" for text in texts], [f"**{title}**", ""] if title else [])


def _block(block: Heading | Grid) -> list[_Section]:
    if isinstance(block, Heading):
        detail = [escape(block.detail)] if block.detail else []
        return [_Section([f"### {escape(block.text)}"]), _Section(detail)]
    title = [f"**{escape(block.title.strip())}**", ""] if block.title else []
    lines = table(block).split("\n")
    caption = [escape(block.caption)] if block.caption else []
    return [_Section(lines[2:], [*title, *lines[:2]], block.urgent), _Section(caption)]


def table(grid: Grid) -> str:
    def cells(row: list[str]) -> list[str]:
        return [escape(cell) if i < grid.keys else cell for i, cell in enumerate(row)]

    alignment = [":--"] * grid.keys + ["--:"] * (len(grid.headers) - grid.keys)
    rows = [list(map(escape, grid.headers)), alignment, *(cells(list(row)) for row in grid.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
