"""The functions that make and merge sketches."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from spark_anchor.api.corpus_sketch import CorpusSketch, SketchLike, open_sketch
from spark_anchor.api.topic_model import ModelLike, open_model
from spark_anchor.corpus.documents import DocumentsLike, as_documents
from spark_anchor.errors import InputError
from spark_anchor.formats.model import MODEL
from spark_anchor.formats.sketch import SKETCH
from spark_anchor.settings.base import Options, checked, switch
from spark_anchor.settings.fitting import MergeSettings, StoredSketchSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.sketch.agreement import FILTERS
from spark_anchor.sketch.making import SketchPlan, Template
from spark_anchor.sketch.merging import NamedSketch, merge_named_sketches
from spark_anchor.storage.files import files_for
from spark_anchor.text.reader import Reader

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

_UNKNOWN_CAP = 10_000  # for sketches like a model that does not record its own


@takes(StoredSketchSettings)
def sketch_documents(
    documents: DocumentsLike,
    vocabulary: Iterable[str] | None = None,
    *,
    like: SketchLike | ModelLike | None = None,
    same_vocabulary: bool = False,
    **options: "Unpack[keywords.Sketch]",
) -> CorpusSketch:
    """Sketch documents in this process, with no JVM.

    Args:
        documents: As for `fit_topics`.
        vocabulary: As for `fit_topics`.
        like: A sketch, a model or a path, whose tokeniser and projection are copied.
        same_vocabulary: Whether to count only its words.

    Returns:
        A sketch to merge, fit or update with.
    """
    plan = plan_sketch(like, same_vocabulary, dict(options))
    return CorpusSketch(**vars(plan.run(as_documents(documents, vocabulary))))


@takes(MergeSettings)
def merge_sketches(
    sketches: Iterable[SketchLike], **options: "Unpack[keywords.Merge]"
) -> CorpusSketch:
    """Add sketches up.

    Args:
        sketches: The sketches. Those given as paths are read a part at a time.

    Returns:
        One sketch of all their documents.
    """
    vocab_size = MergeSettings.from_keywords(options).vocab_size
    given = list(sketches) if isinstance(sketches, Iterable) else []
    if isinstance(sketches, str) or not given:
        raise InputError("There is nothing to merge. Give a list of sketches, or of their paths.")
    named = []
    for number, each in enumerate(given, 1):
        name = f"sketch {number}" if isinstance(each, CorpusSketch) else str(each)
        named.append(NamedSketch(name, open_sketch(each)))
    return CorpusSketch(**vars(merge_named_sketches(named, vocab_size)))


def plan_sketch(
    like: SketchLike | ModelLike | None, same_vocabulary: bool, options: Options
) -> SketchPlan:
    """Check the arguments of `sketch_documents`, before any document is read."""
    settings = StoredSketchSettings.from_keywords(options)
    same_vocabulary = checked("same_vocabulary", switch, same_vocabulary)
    if like is not None:
        template = _open_template(like, same_vocabulary)
        return SketchPlan.from_template(template, same_vocabulary, options)
    if same_vocabulary:
        raise InputError("--same-vocabulary has no vocabulary to copy. Add --like SKETCH_OR_MODEL.")
    return SketchPlan(settings)


def _open_template(like: SketchLike | ModelLike, same_vocabulary: bool) -> Template:
    if not _is_sketch(like):
        model = open_model(like)  # type: ignore[arg-type]
        cap = model.summary.get("length_cap", _UNKNOWN_CAP)
        return Template(model.settings, model.reader, cap, is_fixed=True, defaults={})
    sketch = open_sketch(like)  # type: ignore[arg-type]
    inherited = ("sample_memory", *FILTERS) if same_vocabulary else ("sample_memory",)
    defaults = {name: sketch.settings[name] for name in inherited}
    reader = Reader(sketch.tokenizer, sketch.vocabulary)
    return Template(sketch.settings, reader, sketch.weighting.cap, sketch.is_fixed, defaults)


def _is_sketch(like: SketchLike | ModelLike) -> bool:
    if not isinstance(like, str | os.PathLike):
        return isinstance(like, CorpusSketch)
    path = str(os.fspath(like))
    files = files_for(path)
    if files.kind(path) != "folder":
        raise InputError(f"--like {path} is no sketch or model. Give the folder of one.")
    only_in_sketches = {SKETCH.manifest_name, *SKETCH.entries}.difference(MODEL.entries)
    return not only_in_sketches.isdisjoint(files.names(path))
