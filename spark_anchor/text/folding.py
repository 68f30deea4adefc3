"""One spelling for all the ways to write a word."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# Soft hyphens, joiners, direction marks and variation selectors; then what Hebrew and Arabic
# writers may add to a word or leave out: vowel points and the stretching stroke.
OPTIONAL = re.compile(
    "[\xad\u200d-\u200f\u2060\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]"
)
APOSTROPHES = re.compile("[’ʼ＇]")
# The elided articles and pronouns of French, Italian and Catalan, and the English possessive.
CLITICS = (
    r"^(?:(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|(?:a|co|da|de|ne|que|su)ll|un|quest|anch)')+|'s$"
)
# What depends on the keyboard: Arabic or Persian yeh and kaf, the half space, Hebrew's marks for
# abbreviations, and Romanian's cedillas.
_VARIANTS = {"ي": "ی", "ك": "ک", "\u200c": "", "״": '"', "׳": "'", "ș": "ş", "ț": "ţ"}
_COUNTRY = pa.scalar("US", pa.large_string())
_DOTTED_COUNTRY = pa.scalar("U.S.", pa.large_string())
_ACRONYM = re.compile(r"(?m)^((?:[a-z]\.)+[a-z])$")


def fold(text: str) -> str:
    """Return the text without differences of case and composition. Accents stay."""
    plain = OPTIONAL.sub("", unicodedata.normalize("NFKC", OPTIONAL.sub("", text)))
    folded = unicodedata.normalize("NFC", plain.casefold().replace("i\u0307", "i"))
    return re.sub(r"σ\b", "ς", APOSTROPHES.sub("'", folded))


def fold_words(spellings: pa.Array, languages: tuple[str, ...] = ()) -> pa.Array:
    """Fold each spelling, and join variants: U.S and U.S., or Arabic and Persian letters."""
    if "en" in languages:  # the country is no pronoun
        spellings = pc.if_else(pc.equal(spellings, _COUNTRY), _DOTTED_COUNTRY, spellings)
    if "tr" in languages:  # I is the capital of a dotless letter
        spellings = pc.replace_substring(spellings, "I", "ı")
    words = pc.ascii_lower(spellings)
    is_plain = pc.ascii_is_alnum(spellings)
    if not is_plain.false_count:
        return words
    is_odd = pc.invert(is_plain)
    lines = pc.replace_substring(spellings.filter(is_odd), "\n", " ")
    text = fold("\n".join(lines.to_pylist()))
    for variant, letter in _VARIANTS.items():
        text = text.replace(variant, letter)
    odd = _ACRONYM.sub(r"\1.", text).split("\n")
    return pc.replace_with_mask(words, is_odd, pa.array(odd, words.type))
