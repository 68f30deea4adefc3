"""The options that name an encoder."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

from numpy.typing import ArrayLike

from spark_anchor.settings.base import Options, Settings, option

Encode: TypeAlias = Callable[[list[str]], ArrayLike]
Encoder: TypeAlias = str | Encode  # a sentence-transformers name or folder, or a function
ENCODER_OPTIONS = "encoder", "encoder_rows"


def encoder_or_name(value: object) -> Encoder:
    """Accept a name, a folder, a function, or a model that has the method `encode`."""
    if isinstance(value, str | os.PathLike) and str(value).strip():
        return str(os.fspath(value))
    function = None if isinstance(value, str) else getattr(value, "encode", value)
    if callable(function):
        return function
    raise ValueError("the name or folder of a sentence-transformers model, or a function")


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(Settings):
    encoder: Encoder | None = option(
        None,
        encoder_or_name,
        "NAME",
        "a sentence-transformers model, by name or folder, which teaches what the words mean; "
        "the model that results does not need it",
    )

    def to_json(self) -> Options:
        """Return the values as they will be stored. Of a function, only the fact is."""
        if callable(self.encoder):
            return replace(self, encoder="a function").to_json()
        return super().to_json()
