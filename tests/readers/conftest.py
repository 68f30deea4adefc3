import json
from types import SimpleNamespace

import pytest

from spark_anchor.errors import InputError
from spark_anchor.readers.formats import assign_formats
from spark_anchor.readers.pieces import Piece, Plan
from spark_anchor.readers.sources import list_sources
from spark_anchor.readers.storage import Storage
from spark_anchor.readers.survey import NUMBER, SOURCE, described, rejects_of, rows_of, take_survey
from spark_anchor.settings.inputs import InputSettings


@pytest.fixture(scope="session")
def parse_paths():
    """Both passes of the parsed formats, as the executors run them, with no JVM."""

    def parse(*paths, **options):
        storage, settings = Storage(), InputSettings(**options)
        sources = list_sources(storage, list(map(str, paths)))
        plan = Plan(assign_formats(storage, sources, settings), settings)
        pieces = list(map(Piece, range(len(plan.sources))))
        survey = take_survey(plan, plan.streams(pieces))
        if survey.first_fault and not settings.rejects:
            raise InputError(described(plan, survey))
        batches = rows_of(plan, plan.streams(pieces), survey.schema("id"), {})
        return SimpleNamespace(
            format=plan.sources[0].format,
            rows=[row for b in batches for row in b.drop_columns([SOURCE, NUMBER]).to_pylist()],
            rejects=list(map(json.loads, rejects_of(plan, plan.streams(pieces), {}))),
        )

    return parse


@pytest.fixture(scope="session")
def parse(parse_paths, tmp_path_factory):
    """Save some content under a name, and parse it."""
    folder = tmp_path_factory.mktemp("parsed")

    def parse(name, content, **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return parse_paths(folder / name, **options)

    return parse
