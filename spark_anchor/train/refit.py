"""Prepare a stored sketch for a fit: settle the options, and filter its words in full."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.counting import counted, unfiltered
from spark_anchor.corpus.counts import Census, Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.corpus.lexicon import Lexicon, chosen_lexicon, kept_columns
from spark_anchor.errors import InputError
from spark_anchor.infer.tables import scaled, word_sums
from spark_anchor.learn.completion import Seen, completed
from spark_anchor.learn.fit import joint_of
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.memory import memory_needs
from spark_anchor.learn.plan import held_out_share, require_documents
from spark_anchor.learn.projection import Projection
from spark_anchor.learn.sketch import Sketch
from spark_anchor.learn.start import AnchorFinder
from spark_anchor.learn.topics import Topics
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.sketches.agreement import FILTERS, inherited, with_stop_words
from spark_anchor.sketches.corpus_sketch import CorpusSketch
from spark_anchor.sketches.stored import SUMS
from spark_anchor.storage.files import read_file
from spark_anchor.text.bags import Bags, moved
from spark_anchor.text.pruning import prune_tokenizer
from spark_anchor.text.stop_words import TokenizerChoice

_NEARLY_ALL = 0.98
# A held-out slice would stop the passes once they overfit the sample, which completion repairs.
_SAMPLE_PASSES = 12


class Refit:
    def __init__(self, sketch: CorpusSketch, given: Documents | None, options: Mapping[str, Any]):
        """Refinement will read the `given` documents, or else the sketch's sample."""
        made_with = sketch.settings
        filters = {name: made_with[name] for name in FILTERS}
        agreed = inherited(options, made_with, sketch._tokenizer, "The sketch")
        settings = FitSettings(**filters | agreed)
        tokenizer = with_stop_words(sketch._tokenizer, options)
        self._documents = documents = sketch.summary["documents"]
        self._body = body = sketch._body.loaded()
        is_auto = settings.passes is None and not settings.is_sparse
        if given is None and is_auto and not body.sample.is_whole:
            settings = replace(settings, refine_passes=_SAMPLE_PASSES)
        self.settings, self._given = settings, given

        words, frequencies = body.words["word"].combine_chunks(), sketch.document_frequencies
        if sketch._fixed_vocabulary:
            choice = TokenizerChoice(
                replace(settings, stop_words=None), False, read_file, tokenizer
            )
            tokenizer, self._live = kept_columns(
                choice, sketch.vocabulary, frequencies, documents, settings
            )
            rows, self.lexicon = np.arange(len(words)), Lexicon(tokenizer, sketch.vocabulary)
        else:
            table = pa.table({"word": words, "df": frequencies}).filter(frequencies > 0)
            self.lexicon = chosen_lexicon(
                table, tokenizer, documents, settings, lambda: Bags(words, body.sample.counts)
            )
            rows = pc.index_in(pa.array(self.lexicon.words, words.type), words).to_numpy()
            self._live = np.ones(len(rows), bool)
        pruned = prune_tokenizer(self.lexicon.tokenizer, self.lexicon.words)
        self.lexicon = replace(self.lexicon, tokenizer=pruned)
        sums = np.column_stack([body.words[name].to_numpy()[rows] * self._live for name in SUMS])
        self._tokens = sums[:, -1]
        self.summary = {name: n for name, n in sketch.summary.items() if name != "sample_documents"}
        self.summary |= {"words": len(rows), "tokens": int(sums[:, -1].sum())}
        self._sketch = Sketch(
            Projection(made_with["projection"], made_with["dimensions"], made_with["density"]),
            sketch._weighting,
            word_keys(self.lexicon.keys, settings.seed),
            body.products,
            sums[:, :-1],
            middle=body.middle,
            places=rows,
        )

    @contextmanager
    def corpus(self) -> Iterator[Corpus]:
        if self._given is None:
            yield self._sample()
            return
        # Columns that a fixed vocabulary keeps, but the filters empty, must not be counted.
        tokenizer, words = self.lexicon.tokenizer, self.lexicon.words
        emptied = (words[word] for word in np.flatnonzero(~self._live))
        tokenizer = replace(tokenizer, stop_words=(*tokenizer.stop_words, *emptied))
        settings = unfiltered(self.settings, has_tokenizer=True, has_words=True)
        with counted(self._given, settings, tokenizer, words) as (_, corpus):
            require_documents(corpus.census)
            corpus.rows.check_memory(memory_needs(self.settings, len(words)), len(words))
            yield corpus

    def finder(self, corpus: Corpus) -> AnchorFinder:
        sketch, words, documents = self._sketch, self.lexicon.keys, self._documents
        share = held_out_share(corpus.census, 0.05) if self.settings.passes is None else 0
        if held := HeldOut.of(corpus, share, sketch.keys):
            # These are in the sketch already, and the finder counts them in again.
            sketch.frequencies[:] -= np.bincount(held.counts.indices, minlength=len(words))
            documents -= held.counts.shape[0]
        return AnchorFinder(sketch, documents, words, held)

    def completed(self, topics: Topics, read: Census) -> Topics:
        """Add what the sketch knows of the documents that refinement has not read."""
        sample, tokens, seen = self._body.sample, self.summary["tokens"], None
        on_sample = self._given is None
        if read.tokens > _NEARLY_ALL * tokens or (on_sample and sample.is_whole):
            return topics
        if self.settings.is_sparse:  # the sketch cannot tell so many topics apart
            counts = scaled(topics.counts, self._tokens / word_sums(topics.counts).clip(0.5))
            return replace(topics, joint=joint_of(counts, topics.longest), counts=counts)
        if on_sample:
            words = self.lexicon.tokenizer.keys(self._body.words["word"].combine_chunks())
            keys = word_keys(words.to_pylist(), self.settings.seed)
            seen = Seen(sample.counts, sample.weights, keys)
        with single_threaded_blas():
            if topics.counts is None:
                return completed(topics, self._sketch, tokens, read.tokens, seen)
            raw = replace(topics, joint=joint_of(topics.counts, 0))
            counts = completed(raw, self._sketch, tokens, read.tokens, seen).joint * np.float32(
                tokens
            )
            return replace(topics, joint=joint_of(counts, topics.longest), counts=counts)

    def _sample(self) -> Corpus:
        counts, rows = self._body.sample.counts, np.asarray(self._sketch.places)
        columns = np.full(counts.shape[1], -1)
        columns[rows[self._live]] = np.flatnonzero(self._live)
        counts = moved(counts, columns, len(rows)).sorted_indices()
        corpus = Corpus.of(counts, self._sketch.keys, self.settings.drop_duplicates)
        if corpus.census.documents == 0 and self.settings.passes != 0:
            raise InputError(
                "The sketch's sample has no document to refine on. Give INPUT as well, or "
                "--refine-passes 0, or sketch with a larger --sample-memory."
            )
        return corpus
