import json
from types import SimpleNamespace

import pytest

from spark_anchor.readers.columns import visible
from spark_anchor.readers.inputs import Input
from spark_anchor.readers.table import read_here
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.storage.files import ArrowFiles


@pytest.fixture(scope="session")
def parse_paths():
    """The rows as they are parsed, before any column is chosen or added."""

    def parse(*paths, **options):
        input = Input(ArrowFiles(), list(map(str, paths)), InputSettings(**options))
        (table,) = [read_here(input, *group) for group in input.groups()]
        input._rejects.seek(0)
        return SimpleNamespace(
            format=input.sources[0].format,
            rows=table.select(visible(table.column_names)).to_pylist(),
            rejects=list(map(json.loads, input._rejects)),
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
