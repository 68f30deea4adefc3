"""Seed words: read them, and find them in the vocabulary."""

import re

import numpy as np

from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.errors import InputError
from spark_anchor.settings.fitting import SeedLists
from spark_anchor.storage.files import read_file
from spark_anchor.text.decoding import decoded
from spark_anchor.text.lookup import Lookup


def read_seeds(given: str | SeedLists | None, k: int) -> SeedLists:
    if given is None:
        return ()
    seeds = parse_seeds(_text(given)) if isinstance(given, str) else given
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


def seed_indices(seeds: SeedLists, lexicon: Lexicon) -> list[np.ndarray]:
    """Each topic's seeds, in any of their forms, as indices. A word may seed several topics."""
    if not seeds:
        return []
    lookup = Lookup(lexicon.words, lexicon.tokenizer)
    found = {word: lookup(word) for _, topic in seeds for word in topic}
    if missing := [word for word, index in found.items() if index is None]:
        causes = " ".join(f"{word!r} is not.{lookup.why_not(word)}" for word in missing[:10])
        raise InputError(
            f"Seed words must be in the vocabulary, and {causes}"
            f" Correct or remove {'it' if len(missing) == 1 else f'all {len(missing)}'}."
        )
    return [np.array(list(dict.fromkeys(map(found.get, topic)))) for _, topic in seeds]


def _text(path: str) -> str:
    try:
        return decoded(read_file(path), f"--seed-words {path}")
    except OSError:
        raise InputError(f"Cannot read --seed-words {path}. Check the path.") from None


def parse_seeds(text: str) -> SeedLists:
    seeds = []
    for line in map(str.strip, text.splitlines()):
        if line and not line.startswith("#"):
            name, _, words = line.replace("：", ":").rpartition(":")
            found = re.findall(r'(?<!\w)["“]([^"”]+)["”]|([^\s,;，、]+)', words)  # "a phrase"
            seeds.append((name.strip() or None, tuple(map("".join, found))))
    return tuple(seeds)
