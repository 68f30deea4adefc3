"""Choose the column that holds the documents, from a sample of each one's values."""

import re

from spark_anchor.errors import InputError
from spark_anchor.readers.header import TEXT_NAMES
from spark_anchor.text.segmenters import HAN, KANA

_CLEAR_LEAD = 2  # a column with this many times the words of any other is the text
_WORD = re.compile(rf"[{HAN}{KANA}]{{1,2}}|(?<!\S)\W?[^\W\d_]{{2}}[^\s/@\d{HAN}{KANA}]*")


def choose_text_column(samples: dict[str, list[str | None]]) -> str:
    if len(samples) == 1:
        return next(iter(samples))
    words = {
        name: sum(len(_WORD.findall(text or "")) for text in texts) / max(1, len(texts))
        for name, texts in samples.items()
    }
    ranked = sorted(words, key=words.__getitem__, reverse=True)
    rivals = [name for name in ranked if words[name] * _CLEAR_LEAD > words[ranked[0]]]
    usual = [name for name in rivals or ranked if name.lower() in TEXT_NAMES]
    if len(rivals) == 1 or len(usual) == 1:
        return (usual or rivals)[0]
    candidates = ", ".join(f"{name!r} ({words[name]:.0f} words a row)" for name in rivals or ranked)
    raise InputError(
        f"Cannot tell which column holds the text: {candidates}. Name it with --text-col; repeat "
        "that option to join columns."
    )
