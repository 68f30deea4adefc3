"""Bring more documents, or a sketch of them, into a model's words."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counting import count_documents
from spark_anchor.corpus.counts import Corpus, WordTotals
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.survey import Survey, TextSample
from spark_anchor.errors import InputError
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.sketch.joint_terms import translate_words
from spark_anchor.sketch.mergeable import MergeableSketch
from spark_anchor.sketch.sums import Weighting
from spark_anchor.text.acronyms import add_acronyms
from spark_anchor.text.arrays import WordMap
from spark_anchor.text.bags import Bags
from spark_anchor.text.loose_phrases import LoosePhrases
from spark_anchor.text.new_languages import add_languages
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.topics.model import Model
from spark_anchor.topics.topics import Topics
from spark_anchor.train.admission import Admission, InputTerms, admit_words
from spark_anchor.tuning.fit import CAPPED_LENGTH_QUANTILE
from spark_anchor.tuning.words import VOCABULARY_SIZE

_KEPT_SETTINGS = "seed", "keep_duplicates", "near_duplicates"


@dataclass(frozen=True)
class Intake:
    """An input, and the model's parts, all over the old words and then the new ones."""

    reader: Reader
    topics: Topics  # They have no tokens of the new words yet.
    corpus: Corpus
    weighting: Weighting
    word_keys: np.ndarray
    admission: Admission
    tokens: np.ndarray | None  # each word's in the sketch, if the corpus is only a sample of it
    summary: dict[str, int]  # of the input
    fingerprints: list[str]
    sampled_texts: pa.Array | None  # in random order

    @property
    def total_tokens(self) -> float:
        """The input's tokens of the vocabulary."""
        return self.corpus.census.tokens if self.tokens is None else self.tokens.sum()


@contextmanager
def take_in(
    model: Model,
    documents: Documents | None,
    sketch: MergeableSketch | None = None,
    remember: float = 1,
    sample: TextSample | None = None,
) -> Iterator[Intake]:
    """Count an input, admit its new words, and keep it cached while the block lasts.

    Args:
        model: The model so far.
        documents: What the passes will read. Without any, they read the sketch's sample.
        sketch: If there is one, it tells how frequent each word is in the input.
        remember: The weight that the model's memory will keep.
        sample: The tokeniser learns all that it can from this sample of the documents. Without
            one it learns only the forms of new words, and reads the known terms as before.
    """
    kept = {name: model.settings[name] for name in _KEPT_SETTINGS if name in model.settings}
    settings = SketchSettings(**kept, min_df=1, max_df=1.0, vocab_size=2 * VOCABULARY_SIZE)
    tokenizer = replace(model.reader.tokenizer, unknown_phrases=())
    fingerprints = []
    sampled_texts = None
    with ExitStack() as caches:
        # `read` gives the terms of each column that the passes read, and `listed` those of the
        # words whose totals are known. They differ only if there are documents and a sketch.
        if documents is not None and documents.kind == "text":
            tokenizer, sampled_texts = _learn_from_texts(model, tokenizer, documents, sample)
        if documents is not None:
            names = documents.name_columns(model.vocabulary)
            columns = (names or model.vocabulary) if documents.kind == "counts" else None
            counting = count_documents(documents, settings, tokenizer, columns)
            lexicon, counted = caches.enter_context(counting)
            read = Bags.from_words(lexicon.reader.terms)
            listed = read = tokenizer.translate(read) if names else read
            totals = counted.count_words()
            summary = counted.census.summarize()
            fingerprints += lexicon.list_fingerprints(counted.census)
        if sketch is not None:
            tokenizer = _learn_from_sketch(model, tokenizer, sketch)
            listed = tokenizer.translate(translate_words(sketch, tokenizer, sketch.is_fixed))
            table = sketch.body.words
            totals = WordTotals(table["df"].to_numpy(), table["tokens"].to_numpy())
            summary = sketch.summary
            fingerprints += sketch.fingerprints

        frequencies, tokens = (listed.counts.T @ total for total in totals)
        terms = InputTerms(listed.words, frequencies, tokens, summary["documents"])
        admission = admit_words(model, tokenizer, terms, remember)
        vocabulary = [*model.vocabulary, *admission.words]
        reader = Reader.for_vocabulary(tokenizer, vocabulary, model.history.dropped_words)
        loose = LoosePhrases.find(tokenizer, reader.tokenizer)
        word_keys = hash_words(reader.keys, settings.seed)
        moves = loose.count_in(listed, reader.terms)
        is_sample = sketch is not None
        if documents is not None:
            own_moves = moves if read is listed else loose.count_in(read, reader.terms)
            corpus = counted.map(partial(_renumber, own_moves), word_keys)
        elif sketch is not None:
            stored = sketch.body.sample
            corpus = Corpus.from_counts(_renumber(moves, stored.counts), word_keys)
            is_sample = not stored.is_whole
        caches.enter_context(corpus)
        corpus.census.require_documents()

        sources = np.r_[np.arange(len(model.vocabulary)), np.full(len(admission.words), -1)]
        yield Intake(
            reader=reader,
            topics=model.topics.take_words(sources),
            corpus=corpus,
            weighting=_choose_weighting(model, corpus),
            word_keys=word_keys,
            admission=admission,
            tokens=moves.T @ totals.tokens if is_sample else None,
            summary=summary,
            fingerprints=fingerprints,
            sampled_texts=sampled_texts,
        )


def _learn_from_texts(
    model: Model, tokenizer: Tokenizer, documents: Documents, sample: TextSample | None
) -> tuple[Tokenizer, pa.Array]:
    """Return the tokeniser with what a sample of the texts teaches, and that sample."""
    tokens = model.topics.restore_dropped().counts.sum_words()
    known = dict(zip(model.vocabulary, tokens.tolist(), strict=True))
    if sample is not None:
        return sample.teach(tokenizer, known, notices_languages=True), sample.texts
    sample = Survey.take(documents.prepare_for_pass()).sample
    return sample.teach(tokenizer, known, skipping=("phrases", "boilerplate")), sample.texts


def _learn_from_sketch(model: Model, ours: Tokenizer, sketch: MergeableSketch) -> Tokenizer:
    """Add the forms and spellings that the sketch has learned of words that are new."""
    theirs = sketch.tokenizer
    if ours.languages and theirs.languages and ours.cutting_languages != theirs.cutting_languages:
        raise InputError(
            f"The sketch reads text as {', '.join(theirs.languages)}, and the model as "
            f"{', '.join(ours.languages)}. Sketch the documents with --like and the model's path."
        )
    if theirs.from_text and not ours.can_learn:
        raise InputError(
            "The sketch has phrases and joined word forms, which this model does not read. Sketch "
            "the documents with --like and the model's path, or give the documents themselves."
        )
    if not ours.from_text:
        return ours
    ours = add_languages(ours, sketch.body.words.select(["word", "df"]))
    known = set(model.reader.keys)

    def extend(own: WordMap, more: WordMap) -> WordMap:
        new = {old: new for old, new in more.to_dict().items() if old not in known}
        return WordMap(new | own.to_dict())

    spellings = extend(ours.spellings, theirs.spellings)
    ours = replace(ours, forms=extend(ours.forms, theirs.forms), spellings=spellings)
    return add_acronyms(ours, theirs.acronyms)


def _choose_weighting(model: Model, corpus: Corpus) -> Weighting:
    """Cap a document's weight as the fit did, but never below this input's usual length."""
    census = corpus.census
    cap = model.summary.get("length_cap") or census.find_length_quantile(CAPPED_LENGTH_QUANTILE)
    return Weighting("tokens", max(cap, census.find_length_quantile(0.5)))


def _renumber(moves: sp.csr_matrix, counts: sp.csr_matrix) -> sp.csr_matrix:
    return (counts @ moves).sorted_indices()
