"""Read a stored model, change it and store it again, as `edit`, `rename` and `name` do."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from spark_anchor.api.topic_model import TopicModel
from spark_anchor.cli.run import Run
from spark_anchor.cli.undo import make_undo_parts, read_last_steps, read_previous_model
from spark_anchor.errors import InputError
from spark_anchor.formats.model import MODEL, read_model, write_model
from spark_anchor.report.terminal import topics_text
from spark_anchor.storage.files import local_path, overlapping
from spark_anchor.storage.staging import exclusive


class ModelChange:
    """A change of MODEL, which is stored at --output or else in place."""

    def __init__(self, run: Run):
        self._run = run
        self._source: str = run.values["model"]
        self.output: str = run.values["output"] or self._source
        self._overwrite = not run.values["output"] or bool(run.values["overwrite"])
        self._files = run.files(self._source)
        self._output_files = run.files(self.output)
        MODEL.read_manifest(self._files, self._source)  # nothing is written to what is no model
        MODEL.check_target(self._output_files, self.output, self._overwrite)
        self.is_in_place = _is_same_folder(run, self._source, self.output)

    def apply(
        self, change: Callable[[TopicModel], TopicModel], steps: list[str], may_repeat: bool
    ) -> None:
        """`steps` spell out the change, so that the next one can tell whether it repeats it."""
        with self._others_kept_out():
            last_steps = read_last_steps(self._files, self._source) if self.is_in_place else None
            if last_steps and not may_repeat:
                self._refuse_repeats(steps, last_steps)
            stored, parts = read_model(self._files, self._source)
            previous = stored.cast_to(TopicModel)
            model = change(previous)
            if self.is_in_place:
                parts = {**parts, **make_undo_parts(previous, steps)}
            # A change that does nothing must not use up the undo of the one before it.
            if last_steps is None or not _is_unchanged(previous, model):
                write_model(model, self._output_files, self.output, self._overwrite, parts)
        self._run.console.result(topics_text(model))

    def undo(self) -> None:
        with self._others_kept_out():
            model = read_previous_model(self._files, self._source)
            _, parts = MODEL.read_whole(self._files, self._source)  # for a Pipeline's metadata
            write_model(model, self._output_files, self.output, self._overwrite, parts)
        self._run.console.result(topics_text(model))

    def _others_kept_out(self) -> AbstractContextManager[None]:
        if overlapping(self._files, self.output, [self._source]):
            return exclusive(self._files, self._source)
        return nullcontext()

    def _refuse_repeats(self, steps: list[str], last_steps: list[str]) -> None:
        if repeated := [step for step in steps if step in last_steps]:
            raise InputError(
                f"The last edit of {self._source} already did {repeated[0]!r}, and topics' numbers "
                "can change with each edit. To do it on purpose to the model as it is now, add "
                "--again. To take the last edit back, use --undo."
            )


def _is_same_folder(run: Run, one: str, other: str) -> bool:
    def address(path: str) -> str:
        files = run.files(path)
        return local_path(files, path) or files.qualified(path).rstrip("/")

    return address(one) == address(other)


def _is_unchanged(previous: TopicModel, model: TopicModel) -> bool:
    before = previous.edits, previous.topics.names, previous.captions
    return before == (model.edits, model.topics.names, model.captions)
