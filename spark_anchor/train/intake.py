"""Bring more documents, or a sketch of them, into a model's words. New words enter here."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counting import counted
from spark_anchor.corpus.counts import Corpus, word_totals
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.corpus.learning import Survey, TextSample, extended
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.errors import InputError
from spark_anchor.infer.tables import word_sums
from spark_anchor.learn.plan import require_documents
from spark_anchor.learn.sketch import Weighting
from spark_anchor.model.history import hash_waiting
from spark_anchor.model.state import State
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.sketches.corpus_sketch import CorpusSketch
from spark_anchor.sketches.terms import translated
from spark_anchor.text.bags import Bags
from spark_anchor.text.hashes import string_hashes
from spark_anchor.text.phrases import is_still_a_phrase
from spark_anchor.text.pruning import find_loose_phrases
from spark_anchor.text.terms import TOO_COMMON, WordMap, listed, strings
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import COMMON_SHARE, DEFAULT_SIZE, in_documents

_KEPT_SETTINGS = "seed", "keep_duplicates", "near_duplicates"
_MOST_WAITING, _LEAST_WAITING = 50_000, 0.3
_DEFAULT_MIN_DF = 5


@dataclass(frozen=True)
class Intake:
    corpus: Corpus  # over the state's words
    weighting: Weighting
    keys: np.ndarray  # of those words
    documents: int
    near_duplicates: int
    tokens: np.ndarray | None  # each word's in the sketch, if the corpus is only a sample of it
    earlier: np.ndarray  # for a new word, the tokens that it had while it waited
    expected: np.ndarray  # and about how many the remembered text had, also as part of others
    fingerprints: list[str]


def hash_columns(state: State, documents: Documents) -> np.ndarray | None:
    """Return the keys by which rows of counts are hashed, or None for text and tokens."""
    if documents.kind != "counts":
        return None
    return string_hashes(strings(documents.names_for(state.words) or state.words))


@contextmanager
def taken_in(
    state: State,
    documents: Documents | None,
    sketch: CorpusSketch | None = None,
    remember: float = 1,
    sample: TextSample | None = None,
) -> Iterator[Intake]:
    """Extends the state's words and tokeniser.

    The tokeniser learns all that it can from a `sample` of the documents. Without one it learns
    only the forms of new words, and reads the known terms as before.
    """
    made_with = state.source.settings
    kept = {name: made_with[name] for name in _KEPT_SETTINGS if name in made_with}
    settings = SketchSettings(**kept, min_df=1, max_df=1.0, vocab_size=2 * DEFAULT_SIZE)
    marks, bags = [], None
    before = state.tokenizer = state.tokenizer.with_terms(unknown_phrases=())
    with ExitStack() as release:
        if documents is not None:
            if documents.kind == "text":
                skipping = () if sample else ("phrases", "boilerplate")
                sample = sample or Survey.of(documents.for_pass()).sample
                known = dict(zip(state.words, word_sums(state.table).tolist(), strict=True))
                state.tokenizer = extended(state.tokenizer, known, sample, skipping)
            names = None
            if documents.kind == "counts":
                names = documents.names_for(state.words) or state.words
            counting = counted(documents, settings, state.tokenizer, names)
            lexicon, own = release.enter_context(counting)
            words, marks = Bags.of_words(lexicon.words), fingerprints(lexicon, own)
            if documents.kind == "counts":
                words = words if names is state.words else state.tokenizer.named(words)
            count, (frequencies, tokens) = own.census.documents, word_totals(own)
            near = own.census.near_duplicates
        if sketch is not None:
            body, count = sketch._body, sketch.summary["documents"]
            near = sketch.summary.get("near_duplicate_documents", 0)
            marks, table = marks + sketch._fingerprints, body.words
            if documents is not None:
                read, words = words, _sketch_words(state, sketch)
            else:
                read = words = _sketch_words(state, sketch)
                bags = body.sample
            frequencies, tokens = (table[name].to_numpy() for name in ("df", "tokens"))
        else:
            read = words
        found = words.counts.T @ frequencies, words.counts.T @ tokens
        earlier, expected = _admit(state, before, words, *found, count, remember)
        wide = state.tokenizer
        state.prune_tokenizer()
        loose = find_loose_phrases(wide, state.tokenizer)

        columns, keys = strings(state.words), Lexicon(state.tokenizer, state.words).keys
        hashes, mapping = word_keys(keys, settings.seed), loose.count_in(read, columns)
        if bags is None:
            corpus = own.mapped(partial(_renumbered, mapping), hashes)
        else:
            corpus = Corpus.of(_renumbered(mapping, bags.counts), hashes, False)
        release.enter_context(corpus)
        require_documents(corpus.census)
        is_part = sketch is not None and not (bags and bags.is_whole)
        census = corpus.census
        cap = state.source.summary.get("length_cap") or census.length_quantile(0.99)
        yield Intake(
            corpus,
            Weighting("tokens", max(cap, census.length_quantile(0.5))),
            hashes,
            count,
            near,
            loose.count_in(words, columns).T @ tokens if is_part else None,
            earlier,
            expected,
            marks,
        )


def fingerprints(lexicon: Lexicon, corpus: Corpus) -> list[str]:
    """Of the counts, as a sketch has it, and of the text, which no new phrase changes."""
    return [corpus.census.fingerprint, *filter(None, [lexicon.fingerprint])]


def _renumbered(mapping: sp.csr_matrix, counts: sp.csr_matrix) -> sp.csr_matrix:
    return (counts @ mapping).sorted_indices()


def _sketch_words(state: State, sketch: CorpusSketch) -> Bags:
    """A row for each of the sketch's words, with the model's terms that it stands for."""
    ours, theirs = state.tokenizer, sketch._tokenizer
    if ours.languages and theirs.languages and ours.own_rules != theirs.own_rules:
        raise InputError(
            f"The sketch reads text as {', '.join(theirs.languages)}, and the model as "
            f"{', '.join(ours.languages)}. Sketch the documents with --like and the model's path."
        )
    if theirs.terms and theirs.terms.from_text and not ours.terms:
        raise InputError(
            "The sketch has phrases and joined word forms, which this model does not read. Sketch "
            "the documents with --like and the model's path, or give the documents themselves."
        )
    state.tokenizer = ours = _with_terms_of(ours, state.words, sketch)
    words = translated(sketch, ours, sketch._fixed_vocabulary)
    return ours.named(words)


def _admit(
    state: State,
    before: Tokenizer,
    words: Bags,
    frequencies: np.ndarray,
    tokens: np.ndarray,
    documents: int,
    remember: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Add the words that the fit's filters would now keep.

    `before` is the model's own tokeniser. Returns `Intake.earlier` and `Intake.expected`.
    """
    tokenizer, settings, history = state.tokenizer, state.source.settings, state.history
    names, known = words.words.to_pylist(), set(state.words)
    keys = tokenizer.keys(words.words).to_pylist()
    marks = hash_waiting(keys)
    barred = set(history.dropped_words)
    if barred:
        barred.update(tokenizer.keys(tokenizer.terms_of(barred)).to_pylist())
    waiting = {word: remember * df for word, df in history.waiting.items()}
    seen = documents + remember * state.source.summary.get("documents", 0)
    low = in_documents(settings.get("min_df") or _DEFAULT_MIN_DF, int(seen))
    high = in_documents(settings.get("max_df") or COMMON_SHARE, documents)
    if tokenizer.terms and settings:  # the fit has recorded which were too common
        high = documents
        common = strings(tokenizer.terms.list_dropped(TOO_COMMON))
        barred.update(tokenizer.keys(common).to_pylist())
    elif (frequencies > high).sum() > 0.1 * (frequencies >= low).sum() or high < 10:
        high = documents  # so many common words are the subject, as in a fit

    entering: dict[int, float] = {}
    found = frequencies.tolist()
    for word in np.flatnonzero((frequencies > 0) & (frequencies <= high)).tolist():
        if names[word] not in known and keys[word] not in barred:
            waited = waiting.pop(marks[word], 0.0)
            if waited + found[word] >= low - 0.5:
                entering[word] = waited * tokens[word] / found[word]
            else:
                waiting[marks[word]] = waited + found[word]
    likeliest = sorted(waiting.items(), key=lambda item: -item[1])[:_MOST_WAITING]
    waiting = {word: round(df, 2) for word, df in likeliest if df >= _LEAST_WAITING}
    state.history = replace(history, waiting=waiting)

    expected = dict(entering)
    if before.terms and tokenizer.terms:
        learned = set(tokenizer.terms.phrases) - set(before.terms.phrases)
        phrases = [word for word in entering if keys[word] in learned]
        parts = tokenizer.with_terms(phrases=before.terms.phrases, boilerplate=())(
            strings(keys[word] for word in phrases)
        )
        memory = remember * word_sums(state.table)
        own = set(listed(tokenizer.terms_of(tokenizer.terms.own_phrases)))
        remembered_uses = Bags.of_words(state.words).counts_in(parts.words).T @ memory
        uses = remembered_uses + Bags.of_words(names).counts_in(parts.words).T @ tokens
        total = memory.sum() + tokens.sum()
        for row, word in enumerate(phrases):
            columns = parts.counts[row].indices
            together = tokens[word] + entering[word]
            if names[word] not in own and not is_still_a_phrase(together, uses[columns], total):
                del entering[word], expected[word]
            elif len(columns):
                # A phrase may be new though its subject is old. It was no commoner than its words.
                at_this_rate = tokens[word] * memory.sum() / tokens.sum()
                expected[word] = min(at_this_rate, remembered_uses[columns].min() / 2)
    zeros = np.zeros(len(state.words))
    state.add_words([names[word] for word in entering])
    return np.r_[zeros, list(entering.values())], np.r_[zeros, list(expected.values())]


def _with_terms_of(tokenizer: Tokenizer, words: list[str], sketch: CorpusSketch) -> Tokenizer:
    """Add the forms and spellings that the sketch has learned of words that are new."""
    ours, theirs = tokenizer.terms, sketch._tokenizer.terms
    if not (ours and theirs and ours.from_text):
        return tokenizer
    known = set(tokenizer.keys(strings(words)).to_pylist())
    forms = {form: key for form, key in theirs.forms.to_dict().items() if form not in known}
    spellings = {
        key: shown for key, shown in theirs.spellings.to_dict().items() if key not in known
    }
    return tokenizer.with_terms(
        forms=WordMap(forms | ours.forms.to_dict()),
        spellings=WordMap(spellings | ours.spellings.to_dict()),
    )
