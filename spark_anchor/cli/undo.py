"""What an edit in place keeps in the model's folder: the model before it, and what was asked.

Both are parts of the edited model, so they appear in the same step as the edit. Any later save at
that path removes them, and so an undo never throws away an update or a new fit.
"""

import io
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

from spark_anchor.api.topic_model import TopicModel
from spark_anchor.errors import InputError
from spark_anchor.formats.model import MODEL, UNDO, read_model, write_model
from spark_anchor.runtime.progress import noting
from spark_anchor.storage.files import ArrowFiles, Files

_PREVIOUS = f"{UNDO}/model.zip"
_STEPS = f"{UNDO}/steps.json"


def make_undo_parts(previous: TopicModel, steps: list[str]) -> dict[str, bytes]:
    """The model is saved anew and not copied, so it holds no more text than any saved model."""
    with tempfile.TemporaryDirectory() as scratch, noting({}):  # it is no output of the run
        write_model(previous, ArrowFiles(), f"{scratch}/model", overwrite=False)
        archive = shutil.make_archive(f"{scratch}/packed", "zip", f"{scratch}/model")
        return {_PREVIOUS: Path(archive).read_bytes(), _STEPS: json.dumps(steps).encode()}


def read_last_steps(files: Files, path: str) -> list[str] | None:
    """Return the steps of the edit that last wrote this folder, or None if no edit did."""
    _, parts = MODEL.read(files, path)
    try:
        return json.loads(parts[_STEPS])
    except (KeyError, InputError):  # the user may have removed the folder, to save room
        return None


def read_previous_model(files: Files, path: str) -> TopicModel:
    _, parts = MODEL.read(files, path)
    if _PREVIOUS not in parts:
        raise InputError(
            f"There is nothing to undo in {path}. Only the last edit or rename in place can be "
            "undone, once, and only until an update or a fit replaces the model."
        )
    with tempfile.TemporaryDirectory() as scratch:
        zipfile.ZipFile(io.BytesIO(parts[_PREVIOUS])).extractall(scratch)
        return read_model(ArrowFiles(), scratch)[0].cast_to(TopicModel)
