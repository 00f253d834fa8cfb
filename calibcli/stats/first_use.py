"""Values that are computed when first used, and kept with the object that they belong to."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])


class OnFirstUse(Generic[T]):
    """`cached_property` without its lock, which in Python 3.11 makes threads take turns."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, owner: Any, _: type | None = None) -> T:
        if owner is None:
            return self  # type: ignore[return-value]
        value = owner.__dict__[self._compute.__name__] = self._compute(owner)
        return value


def remembered(function: Function) -> Function:
    """Like `cache`, but results live and die with the first argument. All callers share them."""

    @wraps(function)
    def once(owner: Any, *args: Any, **options: Any) -> Any:
        known, key = owner.__dict__.setdefault("_remembered", {}), (once, args, *options.items())
        if (found := known.get(key)) is None:
            found = known[key] = function(owner, *args, **options)
        return found

    return cast(Function, once)
