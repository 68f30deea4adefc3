"""Seed words: read them, and find them in the vocabulary."""

import re

import numpy as np

from spark_anchor.errors import InputError, suggestion
from spark_anchor.settings.fitting import SeedLists
from spark_anchor.storage.files import read_file
from spark_anchor.text.decoding import decoded
from spark_anchor.text.tokenizer import fold


def read_seeds(given: str | SeedLists | None, k: int) -> SeedLists:
    if given is None:
        return ()
    seeds = _parse(_text(given)) if isinstance(given, str) else given
    if not seeds:
        raise InputError("--seed-words holds no topic. Write one a line, as `name: word word`.")
    if len(seeds) > k:
        raise InputError(f"--seed-words holds {len(seeds)} topics, but k={k}. Raise -k.")
    names = [name for name, _ in seeds if name]
    for number, (name, words) in enumerate(seeds, 1):
        if not words:
            raise InputError(f"Seeded topic {name or number!r} has no words. Give it at least one.")
        if names.count(name) > 1:  # type: ignore[arg-type]
            raise InputError(f"Two seeded topics are named {name!r}. Join them, or rename one.")
    return seeds


def seed_indices(seeds: SeedLists, words: list[str]) -> list[np.ndarray]:
    """Each topic's seeds as indices. A word may seed several topics."""
    if not seeds:
        return []
    index = {word: number for number, word in enumerate(words)}
    spelled = [[word if word in index else fold(word) for word in topic] for _, topic in seeds]
    if missing := list(dict.fromkeys(w for topic in spelled for w in topic if w not in index)):
        named = " ".join(f"{word!r} is not.{suggestion(word, index)}" for word in missing[:10])
        raise InputError(
            f"Seed words must be in the vocabulary, and {named} Correct or remove "
            f"{'it' if len(missing) == 1 else f'all {len(missing)}'}, or check --stop-words, "
            "--min-df and --max-df."
        )
    return [np.array([index[word] for word in dict.fromkeys(topic)]) for topic in spelled]


def _text(path: str) -> str:
    try:
        return decoded(read_file(path), f"--seed-words {path}")
    except OSError:
        raise InputError(f"Cannot read --seed-words {path}. Check the path.") from None


def _parse(text: str) -> SeedLists:
    seeds = []
    for line in map(str.strip, text.splitlines()):
        if line and not line.startswith("#"):
            name, _, words = line.replace("：", ":").rpartition(":")
            seeds.append((name.strip() or None, tuple(re.findall(r"[^\s,;，、]+", words))))
    return tuple(seeds)
