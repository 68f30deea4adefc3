"""A word's dictionary form, from simplemma. Executors need only the stored result."""

import re
from collections.abc import Callable, Container
from functools import cache

from spark_anchor.text.arrays import as_strings
from spark_anchor.text.folding import fold_words
from spark_anchor.tuning import words as tuning

_CODES = {"no": "nb", "hr": "hbs"}  # where simplemma's differ
_REGULAR_ENDINGS = "s", "ed", "ing"
_NO_PLURAL = re.compile(r"(?:ss|us|is|os|as|ics|^news|^means|^.{1,3})$")


def find_lemmas(
    spellings: list[str], folded: list[str], language: str, words: Container[str]
) -> dict[str, str]:
    """Return the folded lemma of each word that has another. `words` are the corpus's, folded.

    The most frequent come first. A word is looked up as it is usually spelt, which tells the
    German Weg from weg.
    """
    look_up = _load_dictionary(language)
    if look_up is None:
        return {}
    found = {}
    for rank, (spelling, word) in enumerate(zip(spellings, folded, strict=True)):
        is_rare_english = language == "en" and rank > tuning.IRREGULAR_RANK
        if is_rare_english and not word.endswith(_REGULAR_ENDINGS):
            continue
        if len(spelling) <= tuning.LONGEST_ACRONYM and spelling.isupper():
            continue
        lemma = look_up(spelling)
        if language == "en":
            lemma = _correct_english(spelling, word, lemma, look_up, words)
        elif lemma and lemma != spelling:
            lemma = look_up(lemma) or lemma
        if lemma and lemma != spelling:
            found[word] = lemma
    keys = fold_words(as_strings(found.values()), (language,)).to_pylist()
    return {
        word: key for word, key in zip(found, keys, strict=True) if key != word and key.isalpha()
    }


def is_known(word: str, language: str) -> bool:
    """Say whether the language's dictionary has the word."""
    import simplemma

    code = _CODES.get(language, language)
    return _load_dictionary(language) is not None and simplemma.is_known(word, code)


def _correct_english(
    spelling: str,
    word: str,
    lemma: str | None,
    look_up: Callable[[str], str | None],
    words: Container[str],
) -> str | None:
    """Return the lemma of an English word, given the one that the dictionary has."""
    if spelling != word and lemma in (None, spelling):  # States, but not AIDS
        if lemma and spelling.isupper():
            return None
        lemma = look_up(word)
    if lemma and lemma.lower() != word:  # meetings, meeting, meet; but Mets is no form of meet
        return (look_up(lemma) or lemma) if spelling == word else lemma
    # The dictionary lacks new words, and takes some plurals for words of their own.
    is_plural = word[-1] == "s" and word[:-1] in words and not spelling.istitle()
    if is_plural and (spelling[:-1].isupper() or not _NO_PLURAL.search(word)):
        return None if spelling.isupper() else look_up(word[:-1]) or word[:-1]
    return None


@cache
def _load_dictionary(language: str) -> Callable[[str], str | None] | None:
    import simplemma
    from simplemma.strategies import DefaultDictionaryFactory

    code = _CODES.get(language, language)
    try:
        dictionary = DefaultDictionaryFactory().get_dictionary(code)
    except ValueError:  # it has no such language
        return None
    # Its rules for unknown words take twenty times as long, and English does without them.
    return dictionary.get if code == "en" else lambda word: simplemma.lemmatize(word, code)
