"""What models of formats 1 and 2 need in order to become today's. They must answer as they did."""

from dataclasses import replace
from itertools import product

import numpy as np

from spark_anchor.formats.tokenizer import Json
from spark_anchor.text.arrays import as_strings
from spark_anchor.text.hashes import hash_strings
from spark_anchor.text.pruning import prune_tokenizer
from spark_anchor.text.tokenizer import IN_BOILERPLATE, TOO_COMMON, Tokenizer
from spark_anchor.topics.history import History, Life, Subject, hash_waiting
from spark_anchor.topics.probabilities import Probabilities
from spark_anchor.topics.tables import Matrix, SparseTable

# These were the constants of the releases that wrote those formats, and must not follow `tuning`.
_SMOOTHING = 0.02
_NOMINAL_TOKENS = 1e6
_YOUTH = 0.3


def upgrade_manifest(manifest: Json, version: int) -> Json:
    """Fill in what an earlier format did not record."""
    if version == 1:
        manifest = manifest | {"history": {"dropped": []}, "one_topic_length": 0}
    if version < 3:
        manifest = manifest | {"categories": [None] * len(manifest["alpha"]), "calibration": None}
    history = dict(manifest["history"])
    history["first_k"] = history.get("first_k") or manifest["k"]
    if history.get("is_fixed") is None:  # Counts, whose words are fixed, have no language.
        history["is_fixed"] = not manifest["tokenizer"]["languages"]
    if version == 2:
        history |= _derive_lives(history, manifest)
        history.pop("born", None)
        history.pop("peaks", None)
    return manifest | {"history": history}


def _derive_lives(history: Json, manifest: Json) -> Json:
    """Format 2 knew the ids that its last updates gave, the peaks, and the named topics' words."""
    shares = dict(zip(map(str, manifest["topic_ids"]), manifest["prevalence"], strict=True))
    young = {str(topic_id) for day in history.get("born", ()) for topic_id in day}
    lives = {
        key: Life(peak=peak, recent=shares.get(key, 0), youth=_YOUTH * (key in young))
        for key, peak in history.get("peaks", {}).items()
    }
    named = {}
    for key, words in history.get("named", {}).items():
        share = shares.get(key.split()[0], 0)
        recent = {word: share * chance for word, chance in words.items()}
        named[key] = Subject(words=words, share=share, recent=recent, is_held=False)
    return {"lives": lives, "named": named}


def derive_counts(probabilities: Probabilities, manifest: Json) -> Matrix:
    """Return words x topics in tokens, for a model that was stored without its counts."""
    if "topic_floor" in manifest:  # A topic's floor is one over its tokens.
        sparse = probabilities.to_sparse()
        return SparseTable(sparse.cells).scale(by_topic=1 / sparse.topic_floor).values
    summary = manifest["summary"]
    joint = (probabilities.to_array().T * np.array(manifest["prevalence"])).astype(np.float32)
    smoothing = _SMOOTHING if summary.get("refine_passes") else 0
    total = summary.get("tokens", _NOMINAL_TOKENS) + smoothing * np.count_nonzero(joint)
    return (joint * np.float32(total) - np.float32(smoothing)).clip(0)


def shed_rare_text(
    tokenizer: Tokenizer, vocabulary: list[str], history: History
) -> tuple[Tokenizer, History]:
    """Take out the words, however rare, that format 2 held."""
    tokenizer = replace(tokenizer, dropped=tokenizer.select_dropped(TOO_COMMON, IN_BOILERPLATE))
    pruned = prune_tokenizer(tokenizer, vocabulary, history.dropped_words)
    pruned = replace(pruned, unknown_phrases=_hash_lost_phrases(tokenizer, pruned))
    waiting = dict(zip(hash_waiting(history.waiting), history.waiting.values(), strict=True))
    return pruned, replace(history, waiting=waiting)


def _hash_lost_phrases(tokenizer: Tokenizer, pruned: Tokenizer) -> tuple[str, ...]:
    """Return every wording of the phrases that are no terms, each of which is one unknown token."""
    lost_phrases = set(tokenizer.phrases) - set(pruned.phrases)
    if not lost_phrases:
        return ()
    kept_forms = pruned.forms.to_dict()
    lost_forms: dict[str, list[str]] = {}
    for form, key in tokenizer.forms.to_dict().items():
        if form not in kept_forms:
            lost_forms.setdefault(key, []).append(form)
    hashed = set()
    for phrase in lost_phrases:
        choices = [[key, *lost_forms.get(key, ())] for key in phrase.split()]
        for wording in product(*choices):
            hashed.add(" ".join(f"{code:x}" for code in hash_strings(as_strings(wording)).tolist()))
    return tuple(sorted(hashed))
