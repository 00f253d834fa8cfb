"""Opens the JSON that calibcli itself wrote, and refuses it with the cause if it is not sound."""

import json
import math
from typing import Any, NamedTuple

from calibcli.base.errors import InputError, Place
from calibcli.base.text import quoted


class StoredFormat(NamedTuple):
    """A kind of JSON file that users keep. `schema` names a file of this package."""

    noun: str
    version_key: str
    version: int
    schema: str

    def parse(self, content: bytes, source: str) -> dict[str, Any]:
        try:
            document = json.loads(
                content, parse_constant=_finite, parse_float=_finite, parse_int=_whole
            )
        except (ValueError, RecursionError) as error:
            raise self.damaged(f"it is not valid JSON ({error})", source) from None
        if not isinstance(document, dict) or self.version_key not in document:
            raise self.damaged(f'it has no "{self.version_key}"', source)
        found = document[self.version_key]
        if type(found) is int and found > self.version:
            problem = (
                f"is a {self.noun} of version {found}, and this calibcli reads version "
                f"{self.version}. Upgrade calibcli."
            )
            raise InputError("later_version", problem, Place(source))
        return document

    def validate(self, document: dict[str, Any], source: str) -> None:
        from importlib.resources import files

        from jsonschema import Draft202012Validator
        from jsonschema.exceptions import best_match

        schema = json.loads(files("calibcli").joinpath(self.schema).read_bytes())
        if fault := best_match(Draft202012Validator(schema).iter_errors(document)):
            raise self.damaged(f"at {fault.json_path}, {fault.message[:200]}", source)

    def damaged(self, reason: str, source: str) -> InputError:
        problem = f"is not a sound {self.noun}: {reason}. Write it again."
        return InputError("damaged_file", problem, Place(source))


RESULT = StoredFormat("stored result", "schema_version", 1, "schema.json")
MAP = StoredFormat("saved map", "map_version", 1, "map_schema.json")


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{quoted(text)} is not a finite number")
    return value


def _whole(text: str) -> int:
    _finite(text)
    return int(text)
