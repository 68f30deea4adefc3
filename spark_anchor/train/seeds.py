"""Seed words: read them, and find them in the vocabulary."""

import re

import numpy as np

from spark_anchor.errors import InputError
from spark_anchor.settings.fitting import SeedLists
from spark_anchor.storage.files import read_file
from spark_anchor.text.decoding import decode_file
from spark_anchor.text.lookup import Lookup
from spark_anchor.text.reader import Reader

_QUOTED_PHRASE_OR_WORD = re.compile(r'(?<!\w)["“]([^"”]+)["”]|([^\s,;，、]+)')
_EXPLAINED_WORDS = 10


def read_seeds(given: str | SeedLists | None, k: int) -> SeedLists:
    """Return the checked names and words of the seeded topics, from the option or its file."""
    if given is None:
        return ()
    seeds = parse_seeds(_read_text(given)) if isinstance(given, str) else given
    if not seeds:
        raise InputError("--seed-words holds no topic. Write one a line, as `name: word word`.")
    if len(seeds) > k:
        raise InputError(f"--seed-words holds {len(seeds)} topics, but k={k}. Raise -k.")
    names = [name for name, _ in seeds]
    for number, (name, words) in enumerate(seeds, 1):
        if not words:
            raise InputError(f"Seeded topic {name or number!r} has no words. Give it at least one.")
        if name and names.count(name) > 1:
            raise InputError(f"Two seeded topics are named {name!r}. Join them, or rename one.")
    return seeds


def parse_seeds(text: str) -> SeedLists:
    """Parse lines such as `name: word "a phrase"`, in which the name may be left out."""
    seeds = []
    for line in map(str.strip, text.splitlines()):
        if line and not line.startswith("#"):
            name, _, words = line.replace("：", ":").rpartition(":")
            found = _QUOTED_PHRASE_OR_WORD.findall(words)
            seeds.append((name.strip() or None, tuple(map("".join, found))))
    return tuple(seeds)


def locate_seeds(seeds: SeedLists, reader: Reader) -> list[np.ndarray]:
    """Return the places of each topic's seeds, in any of their forms. Topics may share one."""
    if not seeds:
        return []
    lookup = Lookup(reader)
    places = {word: lookup.find(word) for _, words in seeds for word in words}
    if missing := [word for word, place in places.items() if place is None]:
        shown = missing[:_EXPLAINED_WORDS]
        causes = " ".join(f"{word!r} is not.{lookup.explain(word)}" for word in shown)
        raise InputError(
            f"Seed words must be in the vocabulary, and {causes}"
            f" Correct or remove {'it' if len(missing) == 1 else f'all {len(missing)}'}."
        )
    return [np.array(list(dict.fromkeys(map(places.get, words)))) for _, words in seeds]


def _read_text(path: str) -> str:
    try:
        return decode_file(read_file(path), f"--seed-words {path}")
    except OSError:
        raise InputError(f"Cannot read --seed-words {path}. Check the path.") from None
