"""What a view hands to a renderer: plain text in a few shapes, with no markup."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

# A line of a drawing is cut, not folded, where it is too long.
Tone = Literal["plain", "good", "bad", "quiet", "drawn"]


class Heading(NamedTuple):
    text: str
    # A plain line below it.
    detail: str = ""


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"
    # Whether it is about the baseline of a comparison, and not about a candidate.
    is_of_baseline: bool = False


class Grid(NamedTuple):
    """The first `keys` columns name the row; the others hold numbers and are never cut."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 1
    caption: str = ""
    # The rows to keep first, where not all fit.
    urgent: frozenset[int] = frozenset()
    # Whether the main table says the same, so that a format which has that needs this no more.
    is_covered: bool = False


Block = Heading | Line | Grid


class Document(Struct, frozen=True, kw_only=True):
    """The sections in the order in which every format gives them: the answer first."""

    title: str
    verdict: Line | None
    errors: Sequence[str]
    doubts: Sequence[Line]
    # Those that failed, or passed though unsure.
    leading_checks: Sequence[Line]
    findings: Sequence[Line]
    body: Sequence[Heading | Grid]
    # In a comparison, what is found of each model alone.
    other_findings: Sequence[Line]
    other_checks: Sequence[Line]
    notes: Sequence[str]

    def sections(self, drawing: Sequence[Line] = ()) -> list[Sequence[Block]]:
        """The parts in order, for a format that has no titles for them."""
        return [
            [*filter(None, [self.verdict]), *self.doubts, *self.leading_checks],
            self.findings,
            self.body,
            drawing,
            self.other_findings,
            self.other_checks,
            [Line(f"Note: {note}", "quiet") for note in self.notes],
        ]
