"""Make a corpus of texts, or of lists of tokens.

1. The tokeniser learns from a sample.
2. All is read once. Each batch's bags name their own words, and are cached.
3. The vocabulary is chosen by the summed document frequencies.
4. The cached bags are renumbered to it, without the near-copies.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.cached_bags import CachedBags, load_bags
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.frequencies import SummedFrequencies
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.corpus.near_copies import MARKED, find_near_copies
from spark_anchor.corpus.packing import PACKED, pack_counts
from spark_anchor.corpus.survey import Survey, TextSample
from spark_anchor.corpus.vocabulary import Selection, fetch_candidates, select_words
from spark_anchor.dataset.base import Batches
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.text.arrays import WordMap
from spark_anchor.text.bags import Bags
from spark_anchor.text.choice import TokenizerChoice
from spark_anchor.text.forms import add_rare_forms
from spark_anchor.text.frequencies import sum_frequencies
from spark_anchor.text.learning import teach_tokenizer, teach_vocabulary
from spark_anchor.text.loose_phrases import LoosePhrases
from spark_anchor.text.reader import Reader
from spark_anchor.text.scanner import scan_words
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.tuning import words as tuning

_PACKED_WITH_HASH = pa.schema([*PACKED, *MARKED])


class _Numbering(NamedTuple):
    """How the cached bags become counts of the vocabulary."""

    joined_forms: WordMap
    loose_phrases: LoosePhrases
    countable: pa.Array  # the vocabulary, with null for a word that must not be counted
    word_keys: np.ndarray


def count_text(
    documents: Documents,
    settings: SketchSettings,
    tokenizer: Tokenizer | None,
    words: list[str] | None,
    scratch: ExitStack,
) -> tuple[Lexicon, Corpus]:
    """Cache counts, with the arguments of `count_documents`. `scratch` releases the rest."""
    rows = documents.prepare_for_pass()
    words = words or documents.vocabulary
    is_text = documents.kind == "text"
    choice = None
    survey = Survey()
    sampled = None
    if tokenizer is None:
        choice = TokenizerChoice(settings, is_text)
        survey = Survey.take(rows)
        tokenizer = choice.first
        if is_text:
            tokenizer, sampled = _learn_from_sample(choice, survey.sample, words)

    finds_copies = is_text and settings.drop_near_duplicates and tokenizer.can_learn
    bags = scratch.enter_context(CachedBags(rows, Reader(tokenizer), finds_copies))
    frequencies = scratch.enter_context(
        SummedFrequencies(bags.cells, bags.buckets, tuning.EVIDENCE_WORDS)
    )
    if choice and not is_text:
        tokenizer = choice.settle(frequencies.top)
    tally = bags.sum_tallies()

    joined_forms = WordMap()
    if words is None:
        filled = tally.filled or tally.rows  # If there is no word, the error counts the rows.
        table = fetch_candidates(frequencies, tokenizer, filled, settings)
        if sampled and not survey.sample.is_whole:
            tokenizer, joined_forms = add_rare_forms(tokenizer, table, sampled.words)
            joined = joined_forms.apply(table["word"])
            table = sum_frequencies([table.set_column(0, "word", joined)])
        get_sample = _offer_sample(is_text, sampled, survey.sample, tokenizer)
        selection = select_words(table, tokenizer, filled, settings, get_sample, tally.usable)
    else:
        selection = Selection(tokenizer, words, {})
    if choice and isinstance(settings, FitSettings):
        reader = Reader.for_vocabulary(selection.tokenizer, selection.words)
    else:  # A sketch keeps all that it has learned, and an update prunes later.
        reader = Reader(selection.tokenizer, selection.words)

    # Bags of tokens were made before the language was known, and still hold its stop words.
    no_word = pa.scalar(None, pa.large_string())
    numbering = _Numbering(
        joined_forms,
        LoosePhrases.find(tokenizer, reader.tokenizer),
        pc.if_else(tokenizer.is_stop(reader.terms), no_word, reader.terms),
        hash_words(reader.keys, settings.seed),
    )
    packed = bags.select_bags().map(_pack_bags, _PACKED_WITH_HASH, numbering)
    if finds_copies:
        copies = find_near_copies(bags.cells).cache()
        scratch.callback(copies.release)
        if len(copies.first("text")):
            packed = packed.without("text", copies)
    packed = packed.select(PACKED.names)
    fingerprint = f"{tally.fingerprint:x}" if is_text else ""
    lexicon = Lexicon(
        reader=reader,
        is_fixed=words is not None,
        filters=selection.filters,
        text_fingerprint=fingerprint,
        seen=survey.seen,
        sampled_texts=survey.sample.texts if sampled else None,
    )
    return lexicon, Corpus(packed, len(reader.vocabulary), settings.drop_duplicates, tally.rows)


def _learn_from_sample(
    choice: TokenizerChoice, sample: TextSample, vocabulary: list[str] | None
) -> tuple[Tokenizer, Bags]:
    """Return the tokeniser for a sample's language with what it teaches, and the sample's bags."""
    words = scan_words(sample.texts, choice.first)
    plain = Reader(Tokenizer())
    tokenizer = choice.settle(plain.gather_bags(plain.read_words(words)).count_documents())
    if tokenizer.cutting_languages == choice.first.cutting_languages:
        words = words.refold(tokenizer)
    else:
        words = scan_words(sample.texts, tokenizer)
    if vocabulary:
        tokenizer = teach_vocabulary(tokenizer, vocabulary)
    known = dict.fromkeys(vocabulary or (), 0.0)
    tokenizer, words = teach_tokenizer(tokenizer, sample.texts, words, known, tokenizer.learns)
    reader = Reader(tokenizer)
    return tokenizer, reader.gather_bags(reader.read_words(words))


def _offer_sample(
    is_text: bool, sampled: Bags | None, sample: TextSample, tokenizer: Tokenizer
) -> Callable[[], Bags] | None:
    """Return a function that gives the sample's bags, which are seldom needed."""
    if not is_text:
        return partial(sample.count_tokens, tokenizer)
    return None if sampled is None else lambda: sampled


def _pack_bags(batches: Batches, numbering: _Numbering) -> Batches:
    for bags, text_hashes in load_bags(batches):
        bags = Bags(numbering.joined_forms.apply(bags.words), bags.counts)
        counts = numbering.loose_phrases.count_in(bags, numbering.countable)
        packed = pack_counts(counts, numbering.word_keys)
        yield pa.record_batch([*packed.columns, text_hashes], schema=_PACKED_WITH_HASH)
