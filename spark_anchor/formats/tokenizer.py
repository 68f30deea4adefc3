"""A tokeniser as JSON."""

import warnings
from dataclasses import fields
from typing import Any

from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.formats.first_tokenizer import FirstOrthography
from spark_anchor.text.arrays import WordMap
from spark_anchor.text.orthography import Orthography
from spark_anchor.text.segmenters import SEGMENTED, find_dictionary_version
from spark_anchor.text.tokenizer import Tokenizer

Json = dict[str, Any]

# Version 2 cuts and folds as version 3 does. It lacks acronyms and negators, which stay empty.
_ORTHOGRAPHIES = {1: FirstOrthography(), 2: Orthography(), 3: Orthography()}
_OUTSIDE_TERMS = "orthography", "languages", "stop_words"
_WORD_MAPS = "forms", "spellings"


def write_tokenizer(tokenizer: Tokenizer) -> Json:
    """Return the stored form."""
    names = (field.name for field in fields(tokenizer) if field.name not in _OUTSIDE_TERMS)
    terms = {name: getattr(tokenizer, name) for name in names}
    return {
        "version": tokenizer.orthography.version,
        "languages": list(tokenizer.languages),
        "segmenters": {code: find_dictionary_version(code) for code in tokenizer.segmenters},
        "stop_words": list(tokenizer.stop_words),
        "terms": terms | {name: terms[name].to_dict() for name in _WORD_MAPS},
    }


def read_tokenizer(stored: Json) -> Tokenizer:
    """Return the tokeniser, with the rules of the version that was stored."""
    if stored["version"] not in _ORTHOGRAPHIES:
        raise InputError(
            f"The model reads text with tokeniser version {stored['version']}, which this "
            "release does not have. Upgrade spark-anchor."
        )
    _check_dictionaries(stored["segmenters"])
    if stored["version"] == 1 and "terms" not in stored:
        segmenters = tuple(code for code in SEGMENTED if code in stored["languages"])
        terms: Json = {"from_text": False, "segmenters": segmenters}
    else:
        terms = {name: _read_field(name, value) for name, value in stored["terms"].items()}
    return Tokenizer(
        orthography=_ORTHOGRAPHIES[stored["version"]],
        languages=tuple(stored["languages"]),
        stop_words=tuple(stored["stop_words"]),
        **terms,
    )


def _read_field(name: str, value: object) -> object:
    if name in _WORD_MAPS:
        return WordMap(value)  # type: ignore[arg-type]
    return tuple(value) if isinstance(value, list) else value


def _check_dictionaries(fitted_with: dict[str, str]) -> None:
    for code, fitted in fitted_with.items():
        installed = find_dictionary_version(code)
        if fitted and installed not in ("", fitted):
            warnings.warn(
                f"The model's text was segmented by {fitted}, but {installed} is installed, "
                "which may cut some words differently. Install the model's version.",
                TopicWarning,
                stacklevel=2,
            )
