"""Queries to a desk, in which each subject has two wordings that share no word."""

from zlib import crc32

import numpy as np

from tests.planted import Subjects

SUBJECTS = Subjects(length=6, filler=0.1)
WORDINGS = 12  # Wordings 2 s and 2 s + 1 are those of subject s.
_SUBJECT_OF = {word: own // 2 for own in range(WORDINGS) for word in SUBJECTS.words(own)}


def write(wordings, count):
    """The texts, and each one's wording."""
    wordings = list(wordings)
    return SUBJECTS.texts(wordings, count), np.resize(wordings, count)


def encode(texts):
    """An encoder that knows each word's subject, roughly. A word and its synonym are close."""
    return np.array([sum(map(_encode_word, text.lower().split())) for text in texts])


def _encode_word(word):
    vector = 0.1 * np.random.default_rng(crc32(word.encode())).standard_normal(16)
    vector[_SUBJECT_OF.get(word, 15)] += 1
    return vector


def purity(truth, found):
    """The share of rows whose group's commonest truth is their own."""
    truth, found = np.asarray(truth), np.asarray(found, float)
    return sum(np.bincount(truth[found == each]).max() for each in set(found[found >= 0])) / len(
        truth
    )
