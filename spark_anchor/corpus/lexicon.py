"""What counting finds out about an input, apart from the counts themselves."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.census import Census
from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.reader import Reader


class UsedColumns(NamedTuple):
    """The columns of a very wide matrix of counts that are not empty."""

    columns: np.ndarray
    width: int


@dataclass(frozen=True)
class Lexicon:
    """The reader of an input, and the marks by which that input is known again."""

    reader: Reader
    is_fixed: bool = False  # The caller chose the words, and knows them by their numbers.
    filters: dict[str, float] = field(default_factory=dict)  # the values that they had
    text_fingerprint: str = ""  # No new phrase changes it.
    seen: SeenRows = field(default_factory=SeenRows)  # Empty if a tokeniser for text was given.
    used_columns: UsedColumns | None = None  # if the reader has only the words of those
    sampled_texts: pa.Array | None = None  # if the tokeniser learned from some, in random order

    def list_fingerprints(self, census: Census) -> list[str]:
        """Return the fingerprint of the counts, and that of the text if there is one."""
        return [census.fingerprint, *filter(None, [self.text_fingerprint])]

    def fill_in_settings(self, asked: WordSettings) -> dict[str, object]:
        """Return the values that were used, where the options left them open."""
        tokenizer = self.reader.tokenizer
        has_list = tokenizer.stop_words or tokenizer.languages
        values = {
            "language": tokenizer.languages or ("none",),
            "stop_words": ("auto" if has_list else "none",),
            "min_df": 1,
            "max_df": 1.0,
            "vocab_size": max(2, len(self.reader.vocabulary)),
            **self.filters,
        }
        return {name: value for name, value in values.items() if getattr(asked, name) is None}
