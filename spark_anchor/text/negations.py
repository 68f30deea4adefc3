"""Find negated terms: in short texts, "not working" is a term beside "working".

Such a term is a phrase whose key begins with the first of the tokeniser's negators. The reader
finds it after any negator, also across a few stop words, so "doesn't seem to work" is the same
term. A negated word that is no such phrase counts as the plain word.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from spark_anchor.text.arrays import as_list, is_among
from spark_anchor.text.cutting import HYPHEN
from spark_anchor.text.term_table import (
    ACRONYM,
    BRIDGE,
    BRIDGE_WORDS,
    NEGATOR,
    TermTable,
    Units,
    find_distinct_units,
)
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning

# Each language's plainest negator comes first.
NEGATORS = {
    "en": """not no never cannot without ain't aren't can't couldn't didn't doesn't don't hadn't
    hasn't haven't isn't mustn't shouldn't wasn't weren't won't wouldn't arent cant couldnt didnt
    doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt""",
    "de": "nicht nie niemals ohne kein keine keinem keinen keiner keines",
    "nl": "niet nooit geen zonder",
    "sv": "inte aldrig ingen inget inga",
    "da": "ikke aldrig ingen intet uden",
    "no": "ikke aldri ingen uten",
    "fr": "pas ne jamais aucun aucune sans",
    "es": "no nunca jamás ningún ninguna sin",
    "pt": "não nao nunca nenhum nenhuma sem",
    "it": "non mai nessun nessuna senza",
    "ca": "no mai sense",
    "ro": "nu niciodată fără",
    "pl": "nie nigdy bez",
    "ru": "не нет никогда без",
    "id": "tidak tak bukan belum tanpa",
}
# A negation does not reach beyond these stop words.
_CLAUSE_WORDS = {
    "en": """and but or nor so because if unless until although though while than as only just
    when where why how what whether which who since after before""",
    "de": "und aber oder sondern weil wenn dass ob als nur wie was warum",
    "nl": "en maar of omdat als dat alleen hoe wat waarom",
    "sv": "och men eller om när bara hur vad varför",
    "da": "og men eller fordi hvis når kun hvordan hvad hvorfor",
    "no": "og men eller fordi hvis når bare hvordan hva hvorfor",
    "fr": "et mais ou car si que quand seulement comment pourquoi",
    "es": "y pero o sino porque si que cuando solo sólo cómo qué",
    "pt": "e mas ou porque que quando só como",
    "it": "e ma o perché se che quando solo come",
    "ca": "i però o perquè si que quan només com",
    "ro": "şi dar sau dacă că când doar cum",
    "pl": "i a ale lub bo że jeśli tylko jak",
    "ru": "и а но или что если когда только как",
    "id": "dan tetapi tapi atau karena jika hanya",
}
# In these languages the first negator also follows the verb, as in "funktioniert nicht".
_AFTER_THE_VERB = "de", "nl", "sv", "da", "no", "fr"


def add_negators(tokenizer: Tokenizer, words: Words) -> Tokenizer:
    """Give a tokeniser the negators of its languages, if most of these texts are short."""
    sizes = np.diff(words.indptr)
    if tokenizer.negators or np.median(sizes[sizes > 0]) > tuning.NEGATED_TEXT_WORDS:
        return tokenizer
    negators: list[str] = []
    clause_words: set[str] = set()
    for language in tokenizer.languages:
        own = _list_negators(tokenizer, language)
        negators += own
        clause_words.update(_CLAUSE_WORDS[language].split() if own else ())
    return replace(
        tokenizer, negators=tuple(dict.fromkeys(negators)), clause_words=tuple(sorted(clause_words))
    )


def find_negated_terms(words: Words, tokenizer: Tokenizer) -> list[str]:
    """Return the keys of the negated terms that enough short texts have."""
    if not tokenizer.negators:
        return []
    units, keys = find_distinct_units(words, tokenizer)
    roles = TermTable(tokenizer).describe(words.spellings)["roles"][words.tokens]
    is_short = (np.diff(words.indptr) <= tuning.NEGATED_TEXT_WORDS)[words.documents]
    negators = np.flatnonzero((roles & NEGATOR != 0) & is_short)
    # A negator inside a phrase is part of that phrase.
    negators = negators[~units.mark_phrases(len(words.tokens))[negators]]
    targets = np.flatnonzero(roles[units.starts] & (NEGATOR | ACRONYM) == 0)

    unit_at = np.full(len(words.tokens) + 1, -1)
    unit_at[units.starts[targets]] = targets
    negated = unit_at[_cross_bridges(words, roles, negators)]
    following = _list_common_keys(words, units, keys, negated[negated >= 0])
    found = [f"{tokenizer.negators[0]} {key}" for key in following]

    unit_before = np.full(len(words.tokens) + 1, -1)
    unit_before[(units.starts + units.lengths)[targets]] = targets
    closing = negators[(negated < 0) & (words.gaps[negators] <= HYPHEN)]
    for language in set(tokenizer.languages).intersection(_AFTER_THE_VERB):
        negator = NEGATORS[language].split()[0]
        is_own = is_among(words.spellings.folded, [negator])[words.tokens[closing]]
        verbs = unit_before[closing[is_own]]
        preceding = _list_common_keys(words, units, keys, verbs[verbs >= 0])
        found += [f"{key} {negator}" for key in preceding]
    return found


def mark_inversions(words: Words, tokenizer: Tokenizer, starts: np.ndarray) -> np.ndarray:
    """Return which of these tokens are negators that open a clause, as in "why hasn't my card".

    Such a wording reads badly as the name of a term.
    """
    is_negator = is_among(words.spellings.folded, tokenizer.negators)[words.tokens[starts]]
    is_clause_word = is_among(words.spellings.folded, tokenizer.clause_words)
    return is_negator & is_clause_word[words.tokens[starts - 1]]


def _list_negators(tokenizer: Tokenizer, language: str) -> list[str]:
    """Return a language's negators, or none if its stop list is not in use."""
    negators = NEGATORS.get(language, "").split()
    stop_words = {*tokenizer.stop_words, *tokenizer.stop_lists.get(language, ())}
    if not negators or negators[0] not in stop_words or negators[0] in tokenizer.drop_words:
        return []
    barred = {*tokenizer.drop_words, *tokenizer.keep_words}
    for other, stop_list in tokenizer.stop_lists.items():  # The Portuguese "no" means "in the".
        if other != language:
            barred |= set(stop_list).difference(NEGATORS.get(other, "").split(), negators[:1])
    return [word for word in negators if word not in barred]


def _cross_bridges(words: Words, roles: np.ndarray, negators: np.ndarray) -> np.ndarray:
    """Return the token that each negator leads to, or the number of tokens if there is none."""
    is_joined = np.append(words.gaps <= HYPHEN, False)
    is_bridge = np.append(roles & BRIDGE != 0, False) & is_joined
    places = negators + 1
    for _ in range(BRIDGE_WORDS):
        places += is_bridge[places]
    return np.where(is_joined[places], places, len(words.tokens))


def _list_common_keys(words: Words, units: Units, keys: pa.Array, chosen: np.ndarray) -> list[str]:
    """Return the keys that the chosen units have in enough texts, and in enough of their uses."""
    holders = words.count_holders(units.starts[chosen], units.keys[chosen], len(keys))
    uses = np.bincount(units.keys, minlength=len(keys))
    is_common = (holders >= tuning.PHRASE_DOCUMENTS) & (holders >= tuning.NEGATED_SHARE * uses)
    return as_list(keys.filter(is_common))
