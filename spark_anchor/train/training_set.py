"""What topics are learned from, and what learning gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_anchor.corpus.counts import Corpus
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.sketch.memory import estimate_memory
from spark_anchor.text.reader import Reader
from spark_anchor.topics.correlations import correlate, round_for_storing
from spark_anchor.topics.document_model import DocumentModel
from spark_anchor.topics.scorecard import Scorecard
from spark_anchor.topics.tables import Table
from spark_anchor.topics.topics import Topics
from spark_anchor.train.heldout import choose_held_share
from spark_anchor.train.spectral.finder import AnchorFinder
from spark_anchor.train.teaching.lesson import Lesson
from spark_anchor.tuning.answers import TRACE_TOKENS


@dataclass(frozen=True)
class TrainingSet:
    """A corpus with its sketch. It serves any k up to the one that it was sketched for."""

    corpus: Corpus
    vocabulary: list[str]
    seeds: Sequence[np.ndarray]  # the seed words of the first topics
    finder: AnchorFinder
    lesson: Lesson | None = None

    @classmethod
    def sketch(
        cls,
        corpus: Corpus,
        reader: Reader,
        settings: FitSettings,
        seeds: Sequence[np.ndarray] = (),
        held_share: float | None = None,
        lesson: Lesson | None = None,
    ) -> "TrainingSet":
        """Sketch a corpus. By default, some of it is held out if the passes will need a judge."""
        corpus.census.require_documents()
        corpus.rows.check_memory(estimate_memory(settings, corpus.width), corpus.width)
        if held_share is None:
            held_share = choose_held_share(corpus.census) if settings.passes is None else 0
        with stage("sketch", "Sketching"):
            finder = AnchorFinder.from_corpus(corpus, reader.keys, settings, held_share, seeds)
        return cls(corpus, reader.vocabulary, seeds, finder, lesson)

    def make_topics(
        self,
        counts: Table,
        document_model: DocumentModel,
        alpha: np.ndarray,
        pairs: Table,
        anchors: list[int],
    ) -> Topics:
        """Return new topics, with their numbers as their ids."""
        return Topics(
            counts=counts.drop_traces(TRACE_TOKENS),
            document_model=document_model,
            alpha=alpha,
            correlations=round_for_storing(correlate(pairs)),
            ids=np.arange(counts.k),
            next_id=counts.k,
            names=[None] * counts.k,
            categories=[None] * counts.k,
            anchors=[self.vocabulary[word] for word in anchors],
        )


class Learned(NamedTuple):
    """Topics with the seeded ones first, and how they came about."""

    topics: Topics
    passes: int
    real_directions: int | None  # the number of topics that the sketch shows, if it does
    stability: np.ndarray | None = None  # of each topic, in the runs of a consensus
    scorecard: Scorecard | None = None  # of the categories, cross-validated
