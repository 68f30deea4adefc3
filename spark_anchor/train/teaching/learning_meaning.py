"""Pass what an encoder knows, of a few documents and of the words, to all words and documents."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.dataset.base import Dataset
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.settings.teaching import Encoder
from spark_anchor.text.reader import Reader
from spark_anchor.topics.meaning import WordLanguages, WordVectors, make_unit_rows
from spark_anchor.topics.tables import make_selection
from spark_anchor.train.teaching.embeddings import stack_embeddings
from spark_anchor.train.teaching.encoding import encode_texts
from spark_anchor.train.teaching.regression import blend_vectors, find_directions, fit_word_vectors
from spark_anchor.train.teaching.sample import Sample, find_languages
from spark_anchor.tuning import teaching as tuning


class Meaning(NamedTuple):
    """The vectors of the words, and of a sample's documents."""

    words: WordVectors
    documents: np.ndarray
    embedded_rows: int


def learn_meaning(
    sample: Sample, engine: Dataset, reader: Reader, settings: FitSettings
) -> Meaning:
    """Learn from the encoder, which runs on the `engine`, or else from the sample's embeddings."""
    own = None
    if settings.encoder:
        with stage("encode", "Encoding"):
            embedded, texts = _choose_texts(sample, settings.encoder_rows)
            embeddings = encode_texts(engine, settings.encoder, texts, "documents")
            own = _encode_words(sample, engine, settings.encoder, reader)
    else:
        given = sample.rows["embedding"].combine_chunks()
        embedded = np.flatnonzero(given.is_valid())
        if len(embedded) < 2:
            raise InputError("The rows that have embeddings have no known word. Check the text.")
        embeddings = stack_embeddings(given.drop_null())

    with stage("meaning", "Learning the words' vectors"):
        codes = reader.tokenizer.languages
        languages = np.zeros(sample.counts.shape[0], int)
        if len(codes) > 1 and pa.types.is_binary(sample.rows["document"].type):
            languages = find_languages(sample.rows, reader)
        centred = _center_by_language(make_unit_rows(embeddings), languages[embedded])
        directions = find_directions(centred)
        targets = centred @ directions
        words = fit_word_vectors(
            sample.counts, embedded, targets, None if own is None else own @ directions
        )
        if _is_multilingual(languages):
            words = replace(words, languages=_find_word_languages(sample, languages, codes))
        documents = blend_vectors(words.embed(sample.counts), embedded, targets)
    return Meaning(words, documents, len(embedded))


def _choose_texts(sample: Sample, rows: int | None) -> tuple[np.ndarray, list[str]]:
    """Return the rows to encode, and the opening of each. By default their size is bounded."""
    texts = []
    room = np.inf if rows else tuning.ENCODED_CHARACTERS
    for cell in sample.rows["document"][: rows or tuning.ENCODED_ROWS]:
        document = cell.as_py()
        if isinstance(document, bytes):
            text = document.decode(errors="ignore")
        else:
            text = " ".join(filter(None, document))
        texts.append(" ".join(text.split())[: tuning.OPENING_CHARACTERS])
        room -= len(texts[-1])
        if room < 0:
            break
    return np.arange(len(texts)), texts


def _encode_words(sample: Sample, engine: Dataset, encoder: Encoder, reader: Reader) -> np.ndarray:
    """Return the centred embeddings of the commonest terms and cues, and zeros for the others."""
    words = [*reader.vocabulary, *sample.cues]
    frequencies = np.bincount(sample.counts.indices, minlength=len(words))
    chosen = np.argsort(-frequencies, kind="stable")[: tuning.ENCODED_WORDS]
    rows = make_unit_rows(encode_texts(engine, encoder, [words[word] for word in chosen], "words"))
    return make_selection(chosen, len(words)).T @ (rows - rows.mean(axis=0))


def _center_by_language(embeddings: np.ndarray, languages: np.ndarray) -> np.ndarray:
    """Take each language's mean out, so that a subject is in one place for all of them."""
    centred = embeddings - embeddings.mean(axis=0)
    for language in np.flatnonzero(np.bincount(languages + 1)[1:] >= tuning.FEWEST_OF_A_LANGUAGE):
        centred[languages == language] -= centred[languages == language].mean(axis=0)
    return centred


def _is_multilingual(languages: np.ndarray) -> bool:
    """Say whether more than a few stray documents are in other languages than the first."""
    sizes = np.bincount(languages[languages >= 0], minlength=1)
    return bool(sizes.sum() - sizes.max() > tuning.OTHER_LANGUAGES_SHARE * sizes.sum())


def _find_word_languages(
    sample: Sample, languages: np.ndarray, codes: tuple[str, ...]
) -> WordLanguages:
    members: sp.csr_matrix = make_selection(languages, len(codes))
    tokens = (sample.counts[:, : sample.terms].T @ members).toarray()
    return WordLanguages(codes, tokens / tokens.sum(axis=1, keepdims=True).clip(1))
