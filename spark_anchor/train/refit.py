"""Prepare a stored sketch for a fit: settle the options, and filter its words in full."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.census import Census
from spark_anchor.corpus.counting import count_documents, lift_filters
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.corpus.vocabulary import Selection, select_columns, select_words
from spark_anchor.errors import InputError
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.base import Options
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.sketch.agreement import FILTERS, add_stop_words, inherit_options
from spark_anchor.sketch.memory import estimate_memory
from spark_anchor.sketch.mergeable import SUMS, MergeableSketch
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Sketch
from spark_anchor.text.arrays import as_list, as_strings, find_places
from spark_anchor.text.bags import Bags, move_columns
from spark_anchor.text.reader import Reader
from spark_anchor.topics.probabilities import DenseProbabilities
from spark_anchor.topics.tables import DenseTable
from spark_anchor.topics.topics import Topics
from spark_anchor.train.completion import ReadDocuments, complete_counts
from spark_anchor.train.heldout import HeldOut, choose_held_share
from spark_anchor.train.spectral.finder import AnchorFinder
from spark_anchor.train.training_set import Learned, TrainingSet
from spark_anchor.tuning import fit as tuning
from spark_anchor.tuning.answers import TRACE_TOKENS


class Refit:
    """A fit from a stored sketch. Its passes read the given documents, or else the sample."""

    def __init__(self, stored: MergeableSketch, documents: Documents | None, options: Options):
        made_with = stored.settings
        self._given = documents
        self._body = stored.body.load()
        agreed = inherit_options(options, made_with, stored.tokenizer, "The sketch")
        self.settings = FitSettings(**{name: made_with[name] for name in FILTERS} | agreed)
        is_auto = self.settings.passes is None and not self.settings.has_many_topics
        if documents is None and is_auto and not self._body.sample.is_whole:
            self.settings = replace(self.settings, refine_passes=tuning.SAMPLE_PASSES)

        selection, self._is_counted = self._select_words(stored, options)
        reader = Reader.for_vocabulary(selection.tokenizer, selection.words)
        self.lexicon = Lexicon(reader, stored.is_fixed, selection.filters, seen=stored.seen)
        self._stored_keys = stored.tokenizer.find_keys(self._body.words["word"])
        self._rows = find_places(reader.terms, as_strings(self._body.words["word"]))
        sums = np.column_stack([self._body.words[name].to_numpy()[self._rows] for name in SUMS])
        sums[~self._is_counted] = 0
        self._tokens = sums[:, -1]
        self._sketch = Sketch(
            Projection(made_with["projection"], made_with["dimensions"], made_with["density"]),
            stored.weighting,
            hash_words(reader.keys, self.settings.seed),
            self._body.products,
            sums[:, :-1],
            middle=self._body.middle,
            places=self._rows,
        )
        self.summary = stored.summary | {"words": len(sums), "tokens": int(self._tokens.sum())}
        del self.summary["sample_documents"]

    @contextmanager
    def open_training_set(self, seeds: Sequence[np.ndarray]) -> Iterator[TrainingSet]:
        """Count the documents that the passes will read, and pair them with the stored sketch."""
        reader = self.lexicon.reader
        with self._open_corpus() as corpus:
            documents = self.summary["documents"]
            share = choose_held_share(corpus.census) if self.settings.passes is None else 0
            if held := HeldOut.collect(corpus, share, self._sketch.keys):
                # These are in the sketch already, and the finder counts them in again.
                self._sketch.frequencies[:] -= np.bincount(held.counts.indices, None, corpus.width)
                documents -= held.counts.shape[0]
            finder = AnchorFinder(self._sketch, documents, reader.keys, held)
            yield TrainingSet(corpus, reader.vocabulary, seeds, finder)

    def complete(self, learned: Learned, read: Census) -> Topics:
        """Add what the sketch knows of the documents that the passes have not read."""
        topics = learned.topics
        tokens = self.summary["tokens"]
        if learned.passes == 0:
            return replace(topics, counts=topics.counts * (tokens / topics.counts.sum()))
        sample = self._body.sample
        is_on_sample = self._given is None
        if read.tokens > tuning.NEARLY_ALL_TOKENS * tokens or (is_on_sample and sample.is_whole):
            return topics
        if self.settings.has_many_topics:  # The sketch cannot tell so many topics apart.
            scales = self._tokens / topics.counts.sum_words().clip(0.5)
            return replace(topics, counts=topics.counts.scale(by_word=scales))

        known = None
        if is_on_sample:
            keys = hash_words(as_list(self._stored_keys), self.settings.seed)
            known = ReadDocuments(sample.counts, sample.weights, keys)
        counts = topics.counts * (read.tokens / topics.counts.sum())
        with single_threaded_blas():
            completed = complete_counts(counts.to_dense(), self._sketch, tokens, known)
        topics = replace(topics, counts=DenseTable(completed).drop_traces(TRACE_TOKENS))
        if topics.document_model.uses_one_topic:
            return topics
        # These counts are smooth already.
        return replace(topics, pinned_probabilities=DenseProbabilities.from_weights(completed))

    def _select_words(
        self, stored: MergeableSketch, options: Options
    ) -> tuple[Selection, np.ndarray]:
        """Return the vocabulary, and which of it is counted: a fixed one keeps its other words."""
        tokenizer = add_stop_words(stored.tokenizer, options)
        words = as_strings(self._body.words["word"])
        frequencies = pa.table({"word": words, "df": stored.document_frequencies})
        documents = stored.summary["documents"]
        if stored.is_fixed:
            tokenizer, passes = select_columns(frequencies, tokenizer, documents, self.settings)
            return Selection(tokenizer, as_list(words), {}), passes
        used = frequencies.filter(stored.document_frequencies > 0)
        sample = Bags(words, self._body.sample.counts)
        selection = select_words(used, tokenizer, documents, self.settings, lambda: sample)
        return selection, np.ones(len(selection.words), bool)

    @contextmanager
    def _open_corpus(self) -> Iterator[Corpus]:
        if self._given is None:
            yield self._convert_sample()
            return
        reader = self.lexicon.reader
        emptied = (reader.vocabulary[word] for word in np.flatnonzero(~self._is_counted))
        tokenizer = replace(reader.tokenizer, stop_words=(*reader.tokenizer.stop_words, *emptied))
        settings = lift_filters(self.settings, has_tokenizer=True, has_words=True)
        with count_documents(self._given, settings, tokenizer, reader.vocabulary) as (_, corpus):
            corpus.census.require_documents()
            corpus.rows.check_memory(estimate_memory(self.settings, corpus.width), corpus.width)
            yield corpus

    def _convert_sample(self) -> Corpus:
        counts = self._body.sample.counts
        columns = np.full(counts.shape[1], -1)
        columns[self._rows[self._is_counted]] = np.flatnonzero(self._is_counted)
        counts = move_columns(counts, columns, len(self._rows)).sorted_indices()
        corpus = Corpus.from_counts(counts, self._sketch.keys, self.settings.drop_duplicates)
        if corpus.census.documents == 0 and self.settings.passes != 0:
            raise InputError(
                "The sketch's sample has no document to refine on. Give INPUT as well, or "
                "--refine-passes 0, or sketch with a larger --sample-memory."
            )
        return corpus
