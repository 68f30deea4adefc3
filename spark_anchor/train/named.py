"""Hold a named topic to the subject that it had when it was named.

While the input that the topic takes has its chief words in their old proportions, it learns like
any other. When it no longer does, the topic is *held*: it has only those words, so that it draws
only the rows that have them, and all else that it took goes to the other topics.
"""

from collections.abc import Mapping

import numpy as np

from spark_anchor.topics.history import Profile, Subject
from spark_anchor.tuning import update as tuning


def begin_subject(profile: Profile, share: float) -> Subject:
    """Return the subject of a topic that has these words, and this share of the text."""
    recent = {word: share * chance for word, chance in profile.items()}
    return Subject(words=profile, share=share, recent=recent, is_held=False)


def follow_subject(
    subject: Subject, found: np.ndarray, places: Mapping[str, int], recency: float
) -> Subject:
    """Add what the topic took of an input, given by word as shares of that input."""
    recent = {}
    for word, share in subject["recent"].items():
        now = float(found[places[word]]) if word in places else 0.0
        recent[word] = float(f"{share + recency * (now - share):.4g}")
    return {**subject, "recent": recent}


def measure_presence(subject: Subject, recent_share: float) -> float:
    """Return how much of the subject there is in what the topic took lately, from 0 to 1.

    Each word gives its recent probability over its first, up to 1. The likeliest words count most.
    """
    first = np.array(list(subject["words"].values()))
    recent = np.array(list(subject["recent"].values())) / max(recent_share, 1e-30)
    return float(first @ np.minimum(recent, first) / max(first @ first, 1e-30))


def must_hold(subject: Subject, recent_share: float) -> bool:
    """Say whether the topic has left its subject. Once held, it needs more to be let go."""
    presence = measure_presence(subject, recent_share)
    if not subject["is_held"]:
        return presence < tuning.LEAST_PRESENCE
    # The few rows of a held topic are on its subject in any case, so there must also be many.
    is_rare = recent_share < tuning.RETURNED_SHARE * subject["share"]
    return is_rare or presence < tuning.RETURNED_PRESENCE


def keep_to_subject(
    subject: Subject, counts: np.ndarray, places: Mapping[str, int], least_size: float
) -> np.ndarray:
    """Return the subject's words, with as many tokens as these counts have in common with them."""
    chances = np.zeros(len(counts), np.float32)
    for word in subject["words"].keys() & places.keys():
        chances[places[word]] = subject["words"][word]
    if not chances.any():  # The user has dropped them all.
        return counts
    chances /= chances.sum()
    shared = np.minimum(counts, chances * counts.sum()).sum()
    return chances * np.float32(max(shared, least_size))
