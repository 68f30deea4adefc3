"""The functions that fit topics and choose their number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from spark_anchor.api.annotating import EmbeddingsLike, annotate
from spark_anchor.api.corpus_sketch import SketchLike, open_sketch
from spark_anchor.api.curves import render_curves, render_page
from spark_anchor.api.topic_model import ModelLike, TopicModel, issue_warnings, open_model
from spark_anchor.corpus.documents import DocumentsLike, as_documents
from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked
from spark_anchor.settings.fitting import FitSettings, topic_counts
from spark_anchor.settings.signatures import takes
from spark_anchor.settings.teaching import ENCODER_OPTIONS
from spark_anchor.train.fit import fit_model
from spark_anchor.train.sweep import SweepPlan, score_sizes

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords


@takes(FitSettings)
def fit_topics(
    documents: DocumentsLike | None = None,
    vocabulary: Iterable[str] | None = None,
    *,
    k: int,
    sketch: SketchLike | None = None,
    align_to: ModelLike | Sequence[ModelLike] | None = None,
    categories: Iterable[object] | None = None,
    embeddings: EmbeddingsLike | None = None,
    **options: "Unpack[keywords.Fit]",
) -> TopicModel:
    """Fit topics in this process, with no JVM.

    Args:
        documents: Strings, lists of tokens, or a matrix of counts with a row for each document.
        vocabulary: The word of each column of counts, or the only words to count in text.
        k: The number of topics.
        sketch: A sketch to fit, or its path. The documents then only refine its topics, and may be
            left out.
        align_to: A model, its path, or a list of those, whose ids and names are carried over.
        categories: A tag for some documents, and None, NaN or "" for the rest. The model learns
            to sort all documents so, and k must be at least the number of categories.
        embeddings: A vector for each document, or None or NaNs for those that have none. They
            teach what an `encoder` would.

    Returns:
        The model.
    """
    given = {"k": k, **options}
    settings = FitSettings.from_keywords(given)
    listed = align_to if isinstance(align_to, list | tuple) else [align_to]
    earlier = [open_model(each) for each in listed if each is not None]  # type: ignore[arg-type]
    if documents is None and (sketch is None or vocabulary is not None):
        raise InputError("There are no documents. Give some, or give sketch= and no vocabulary.")
    if sketch is not None and settings.runs > 1:
        raise InputError("A sketch has one seed, and --runs needs several. Leave out --sketch.")
    corpus = None if documents is None else as_documents(documents, vocabulary)
    corpus = annotate(corpus, categories, embeddings)
    stored = None if sketch is None else open_sketch(sketch)
    model = fit_model(corpus, stored, given, earlier)
    issue_warnings(model)
    return model.cast_to(TopicModel)


@dataclass(frozen=True)
class Sweep:
    """The scores of several values of k, and the one to use."""

    scores: pa.Table  # k, perplexity, npmi, diversity, near_duplicates, stability
    recommended_k: int
    reason: str

    def to_dict(self) -> dict[str, object]:
        """Return the sweep as plain values that JSON can hold."""
        return {**vars(self), "scores": self.scores.to_pylist()}

    def to_html(self) -> str:
        """Return a page with the curves of perplexity, coherence and stability."""
        return render_page(self._repr_html_())

    def _repr_html_(self) -> str:
        advice = f"Recommended: k = {self.recommended_k}, since {self.reason}."
        return render_curves(self.scores, self.recommended_k, advice)


@takes(FitSettings, without=ENCODER_OPTIONS)
def sweep_topics(
    documents: DocumentsLike,
    vocabulary: Iterable[str] | None = None,
    *,
    k: Iterable[int],
    **options: "Unpack[keywords.Sweep]",
) -> Sweep:
    """Score several numbers of topics on held-out documents, with the options of `fit_topics`.

    Stability is measured on two resamples, or on as many as `runs` says if that is more.

    Args:
        documents: As for `fit_topics`.
        vocabulary: As for `fit_topics`.
        k: The numbers to try.

    Returns:
        The `scores` of each, with the `recommended_k` and the `reason` for it.
    """
    plan = SweepPlan.from_options(checked("k", topic_counts, k), dict(options))
    scores, recommendation = score_sizes(as_documents(documents, vocabulary), plan)
    return Sweep(scores, *recommendation)
