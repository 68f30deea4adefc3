"""Notice a language that a tokeniser has not met, and leave out its function words from then on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from spark_anchor.text.choice import load_stop_list
from spark_anchor.text.frequencies import take_most_frequent
from spark_anchor.text.languages import NAMES, detect_languages
from spark_anchor.text.segmenters import EXTRAS
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning
from spark_anchor.tuning.update import FEWEST_DOCUMENTS_OF_A_LANGUAGE

_CUT_DIFFERENTLY = {*EXTRAS, "tr"}  # To name one of these would change how older text is read.


def count_frequencies(words: Words) -> pa.Table:
    """Return each folded `word` of some texts, with its `df`."""
    folded = words.spellings.folded.dictionary_encode()
    groups = folded.indices.to_numpy()[words.tokens]
    holders = words.count_holders(np.arange(len(groups)), groups, len(folded.dictionary))
    return pa.table({"word": folded.dictionary, "df": holders}).filter(holders > 0)


def add_languages(tokenizer: Tokenizer, frequencies: pa.Table) -> Tokenizer:
    """Return a tokeniser that also has the stop lists of the languages of these frequencies.

    A list applies only to the documents in its language, so the others are read as before.
    """
    if not tokenizer.can_learn:
        return tokenizer
    lists = dict(tokenizer.stop_lists)
    if not lists and tokenizer.languages:
        first = tokenizer.languages[0]
        stop_list = load_stop_list(first, tokenizer.segmenters)
        own = stop_list.intersection(tokenizer.stop_words)
        if 2 * len(own) > len(stop_list):  # Otherwise the user has done without the usual lists.
            lists = {first: sorted(own)}
    if not lists:
        return tokenizer

    top = take_most_frequent(frequencies, tuning.EVIDENCE_WORDS).to_pydict()
    # A word or two of another language, quoted once, do not make that language.
    pairs = zip(top["word"], top["df"], strict=True)
    evidence = {word: df for word, df in pairs if df >= FEWEST_DOCUMENTS_OF_A_LANGUAGE}
    found = detect_languages(evidence, known=list(lists))
    new = [code for code in found if code not in lists and code not in tokenizer.languages]
    if not new:
        return tokenizer
    kept = set(tokenizer.keep_words)
    lists |= {code: sorted(load_stop_list(code, ()) - kept) for code in new}
    languages = (*tokenizer.languages, *(code for code in new if code not in _CUT_DIFFERENTLY))
    return replace(tokenizer, languages=languages, stop_lists=lists)


def describe_new_languages(old: Tokenizer, new: Tokenizer) -> list[str]:
    """Return a warning for each language that only the new tokeniser has."""
    known = {*old.languages, *old.stop_lists}
    return [
        f"The input has text in {NAMES[code].title()}, which is new to the model. Its function "
        "words are now left out, but its subjects will not share topics with the same ones in "
        "other languages. For that, fit again with a multilingual --encoder."
        for code in new.stop_lists
        if code not in known
    ]
