"""The file of words that a bag-of-words input numbers."""

from spark_anchor.errors import InputError
from spark_anchor.readers.decoding import Text
from spark_anchor.readers.opening import opened
from spark_anchor.readers.sources import Source
from spark_anchor.readers.storage import Storage


def read_vocabulary(storage: Storage, path: str, encoding: str | None) -> list[str]:
    """One word a line, in the order of their numbers."""
    entry = storage.entry(storage.absolute(path))
    if entry is None or entry.size is None:
        raise InputError(f"--vocabulary {path} is not a file. Check the path.")
    with opened(storage, Source(entry.path, entry.size, 0, name=path)) as stream:
        text = Text(stream, path, encoding, lambda _: None)
        words = [line.strip(" \t\r\n") for line in text.lines()]
    while words and not words[-1]:
        words.pop()
    if not words:
        raise InputError(f"--vocabulary {path} is empty. Give one word a line.")
    seen: dict[str, int] = {}
    for line, word in enumerate(words, 1):
        fault = text.fault(word)
        if not word:
            fault = "it is blank, so the numbers of later words are in doubt"
        elif "\t" in word:
            fault = "it has several columns"
        elif word in seen:
            fault = f"{word!r} is also on line {seen[word]:,}"
        if fault:
            raise InputError(
                f"--vocabulary {path}, line {line:,}: {fault}. Give each word once, one a line."
            )
        seen[word] = line
    return words
