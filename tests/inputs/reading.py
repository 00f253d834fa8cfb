"""Reads one model as a run would, and stops short of the statistics."""

import pytest

from calibcli.base.errors import InputError
from calibcli.inputs.loader import Loader
from calibcli.inputs.options import ReadOptions
from calibcli.inputs.sources import find_sources
from calibcli.run.questions import as_binary, questions_of


def saved(folder, text, name="data.csv"):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path


def read(path, **options):
    sources = find_sources([str(path)], pool=True)
    (cases,) = Loader(ReadOptions(**options), sources).separately(sources[0])
    (model,) = binary([cases])
    return model


def failure(path, **options):
    with pytest.raises(InputError) as caught:
        read(path, **options)
    return caught.value


def codes(model):
    return [note.code for note in model.notes]


def binary(models):
    """Each model on each of its questions."""
    return [as_binary(cases, one) for cases in models for one in questions_of([cases])]
