"""The starts that come from studying a lesson: with cues, with an encoder, or with categories."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_anchor.settings.fitting import FitSettings
from spark_anchor.topics.anchors import NO_ANCHOR
from spark_anchor.topics.categories import choose_categories, group_by_category
from spark_anchor.topics.document_model import (
    MIXTURES,
    ONE_TOPIC,
    ONE_TOPIC_IF_SHORT,
    DocumentModel,
)
from spark_anchor.topics.meaning import measure_idf, weigh_by_idf
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.tables import DenseTable
from spark_anchor.train.passes import Start, Taxonomy
from spark_anchor.train.study import Draft, Hints, Study
from spark_anchor.train.teaching.clusters import analyze_latent_semantics, cluster_vectors
from spark_anchor.train.teaching.lesson import Lesson
from spark_anchor.train.teaching.sorting import Sorter
from spark_anchor.train.teaching.validation import Predictions, cross_validate
from spark_anchor.tuning import teaching as tuning
from spark_anchor.tuning.fit import NEARLY_ALL_DOCUMENTS, START_UNIGRAM_SHARE


@dataclass(frozen=True)
class Teacher:
    """Makes starts from one lesson."""

    lesson: Lesson
    settings: FitSettings
    tokens: np.ndarray  # of each word, in the whole corpus
    seeds: Sequence[np.ndarray]

    def refine_with_cues(self, start: Start) -> Start:
        """Return a start whose documents have been dealt out again, by their terms and cues."""
        sample = self.lesson.sample
        study = Study.prepare(sample.counts, tuning.WITH_CUES)
        draft = study.run(study.adopt(start.counts), tuning.CUE_PASSES)
        refined = self._make_start(study, draft, start.document_model, start.anchors)
        # Where much of the corpus is still unread, its passes have more to add than to undo.
        share = sample.counts[:, : sample.terms].sum() / self.tokens.sum()
        is_final = share > NEARLY_ALL_DOCUMENTS and self.settings.passes is None
        return refined if is_final else refined._replace(taught=None)

    def start_from_meaning(self, start: Start, has_short_documents: bool) -> Start:
        """Let the anchors' topics compete with clusters of the documents' vectors, and keep k.

        The anchors find subjects that a few words mark, such as a product's name. The vectors find
        those that are said in many ways, or in many languages.
        """
        k = self.settings.k
        study = self._study_meaning()
        members = cluster_vectors(study.vectors, k, self._make_random())
        clustered = study.run(study.gather(members), tuning.CANDIDATE_PASSES)
        hints = self._hint_at_seeds(start.counts.k)
        anchored = study.run(study.adopt(start.counts), tuning.CANDIDATE_PASSES, hints)
        pool = anchored.join(clustered)
        draft, kept = study.prune(pool, k, len(self.seeds), self._hint_at_seeds(pool.k))
        draft = study.run(draft, tuning.MEANING_PASSES, self._hint_at_seeds(k))

        anchors = start.anchors + [NO_ANCHOR] * k
        # Long documents are mixtures, which only the corpus's passes can part. But those would
        # also part the languages, or make every topic dense.
        is_final = has_short_documents or self._is_multilingual or self.settings.has_many_topics
        document_model = self._choose_document_model() if is_final else MIXTURES
        taught = self._make_start(study, draft, document_model, [anchors[topic] for topic in kept])
        return taught if is_final else taught._replace(taught=None)

    def start_from_categories(self) -> Start:
        """Return topics that sort the documents as the tags do, and how well they do it."""
        tags = self.lesson.tags
        assert tags is not None
        sorter = self._prepare_sorter(int(np.count_nonzero(tags >= 0)))
        names = [*self.lesson.categories, None]  # NO_CATEGORY is the last.

        def learn(shown: np.ndarray, held: np.ndarray) -> Predictions:
            draft, owners = sorter.sort(shown)
            scores = OneTopicScores.from_counts(DenseTable(draft.counts), ONE_TOPIC)
            groups = group_by_category([names[owner] for owner in owners])
            choice = choose_categories(scores, sorter.study.counts[held], groups)
            return Predictions(owners[choice.topics], choice.log_odds)

        calibration, scorecard = cross_validate(learn, tags, self.lesson.categories)
        draft, owners = sorter.sort(tags)
        anchors = [NO_ANCHOR] * self.settings.k
        start = self._make_start(sorter.study, draft, self._choose_document_model(), anchors)
        taxonomy = Taxonomy([names[owner] for owner in owners], calibration, scorecard)
        return start._replace(taxonomy=taxonomy)

    @property
    def _is_multilingual(self) -> bool:
        return bool(self.lesson.word_vectors and self.lesson.word_vectors.languages)

    def _study_meaning(self) -> Study:
        balance = tuning.ACROSS_LANGUAGES if self._is_multilingual else tuning.WITH_MEANING
        return Study.prepare(self.lesson.sample.counts, balance, self.lesson.document_vectors)

    def _choose_document_model(self) -> DocumentModel:
        asked = self.settings.topics_per_document
        return {"one": ONE_TOPIC, "several": MIXTURES, None: ONE_TOPIC_IF_SHORT}[asked]

    def _prepare_sorter(self, tagged: int) -> Sorter:
        lesson = self.lesson
        counts = lesson.sample.counts
        if lesson.document_vectors is None:
            latent = analyze_latent_semantics(counts, self._make_random())
            study = Study.prepare(counts, tuning.WITH_CUES, latent)
            used = counts[:, study.words]
            features = weigh_by_idf(used, measure_idf(used))
        else:
            study = self._study_meaning()
            features = study.vectors
        small_clusters = min(tagged // tuning.TAGS_PER_CLUSTER, tuning.MOST_SMALL_CLUSTERS)
        return Sorter(
            study=study,
            balance=study.balance if self._is_multilingual else tuning.WITH_TAGS,
            features=features,
            is_random=lesson.sample.rows["is_random"].to_numpy(),
            categories=len(lesson.categories),
            k=self.settings.k,
            small_clusters=max(small_clusters, self.settings.k),
            seed=self.settings.seed % 2**64,
        )

    def _hint_at_seeds(self, k: int) -> Hints | None:
        """Return hints that draw each document with a seed word to that seed's topic, of k."""
        if not self.seeds:
            return None
        counts = self.lesson.sample.counts
        has_seed = np.column_stack([counts[:, words].getnnz(axis=1) > 0 for words in self.seeds])

        def hint(rows: slice) -> np.ndarray:
            hints = np.zeros((rows.stop - rows.start, k), np.float32)
            hints[:, : len(self.seeds)][has_seed[rows]] = tuning.SEED_HINT
            return hints

        return hint

    def _make_start(
        self, study: Study, draft: Draft, document_model: DocumentModel, anchors: list[int]
    ) -> Start:
        sample = self.lesson.sample
        taught = DenseTable(study.expand(draft, sample.counts.shape[1])[: sample.terms])
        # A word that the sample lacks, or has once, is dealt mostly by the topics' sizes.
        shares = taught.spread(np.full(sample.terms, START_UNIGRAM_SHARE))
        counts = shares.scale(by_word=self.tokens / shares.sum_words())
        return Start(counts, document_model, anchors, taught)

    def _make_random(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed % 2**64)
