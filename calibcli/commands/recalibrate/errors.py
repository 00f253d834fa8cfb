"""The failure that every kind of fit shares."""


class NoMapError(Exception):
    """These rows determine no map: why, and what to do about it."""

    def __init__(self, reason: str, advice: str) -> None:
        self.reason, self.advice = reason, advice
