"""Tell boilerplate, such as a footer or a form's template, from repeated content.

Both are passages that many documents share. Boilerplate is attached to a document whatever that is
about. Content, such as an error message that many tickets quote, is what its documents are about.
No single sign tells them apart, so several vote: see `_Judge.is_content`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.text.hashes import build_hash_table, mix_bits
from spark_anchor.text.passages import Windows, find_common_windows, mark_windows
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning

_LOOKED_AT = 15  # holders in which the layout around a passage is read
_LOCATING_WORDS = 3  # at either end of a passage, by which it is found in the text

_INTRODUCTION = re.compile(r"""[:："“„«‘「]\s*$|\s'$""")
_LINE_BREAK = re.compile(r"(?i)[\r\n]|</?(?:br|p|div|li|tr|hr)\b")
_LETTER = re.compile(r"[^\W\d_]")
# Words that footers use and that a quoted message hardly does, and the reverse. They settle cases
# that look alike, such as an error message on a ticket's last line. Both lists are model-labelled.
_FOOTER_WORDS = frozenset(
    """confidential confidentiality privileged addressee addressees intended disclaimer liability
    unsubscribe subscribe newsletter copyright reserved regards sincerely typos brevity printing
    vertraulich vertrauliche grüssen confidentiel confidentielles cordialement confidencial
    atentamente riservate vertrouwelijk""".split()  # noqa: SIM905
)
_FAULT_WORDS = frozenset(
    """error failed failure fatal exception timeout timed unable unavailable unreachable unexpected
    invalid denied declined refused rejected expired crashed corrupt corrupted retry outage
    fehler fehlgeschlagen erreur échec échoué errore fallo erro fout""".split()  # noqa: SIM905
)


class Verdict(NamedTuple):
    """The hashes of the windows that were judged, by what they were found to be."""

    boilerplate: np.ndarray
    content: np.ndarray


class _Passage(NamedTuple):
    """The windows that have the very same holders."""

    hashes: np.ndarray
    holders: np.ndarray  # documents
    positions: np.ndarray  # of the tokens that no commoner passage covers, ascending
    borrowed: np.ndarray  # and of those that one does cover


def judge_passages(
    texts: pa.Array,
    words: Words,
    keys: pa.Array,
    known_content: np.ndarray,
    remembered: Mapping[str, float],
) -> Verdict:
    """Sort the passages that many of these texts share into boilerplate and content.

    Args:
        texts: A sample of the corpus.
        words: The words of those texts.
        keys: The key of each spelling in `words`, or null if it is not counted.
        known_content: Hashes of windows that were judged to be content before, and stay so.
        remembered: The tokens of each key in the text that a model has already seen.
    """
    windows = find_common_windows(words)
    windows = windows.take(~np.isin(windows.hashes, known_content))
    nothing = windows.hashes[:0]
    if not len(windows.hashes):
        return Verdict(nothing, nothing)
    cores, extensions = _group_windows(windows, words)
    judge = _Judge(texts, words, keys, cores, remembered)
    if judge.sees_only_stock_sentences(cores):
        return Verdict(nothing, nothing)

    boilerplate = [nothing]
    content = [nothing]
    for passage in filter(judge.is_added_to_own_text, cores):
        verdict = content if judge.is_content(passage) else boilerplate
        verdict.append(passage.hashes)
    # An extension is what some holders have beside a commoner passage: the product that is named
    # after a template, or one of several wordings of a footer.
    table = build_hash_table(np.concatenate(boilerplate))
    is_boilerplate = mark_windows(words, table, spare_whole_documents=False)
    for passage in extensions:
        extends_boilerplate = is_boilerplate[passage.borrowed].mean() > 0.5
        if extends_boilerplate and not judge.is_field_value(passage):
            boilerplate.append(passage.hashes)
            is_boilerplate[passage.positions] = True
    return Verdict(np.concatenate(boilerplate), np.concatenate(content))


def _group_windows(windows: Windows, words: Words) -> tuple[list[_Passage], list[_Passage]]:
    """Return the passages that stand alone, and those that extend a commoner one.

    The commonest come first.
    """
    _, which, holder_counts = np.unique(windows.hashes, return_inverse=True, return_counts=True)
    documents = words.documents[windows.starts]
    positions, occurrences = windows.list_tokens()
    own_holders = holder_counts[which][occurrences]
    most_holders = np.zeros(len(words.tokens), np.int64)
    np.maximum.at(most_holders, positions, own_holders)
    is_borrowed = most_holders[positions] > tuning.EXTENDED_HOLDERS * own_holders
    borrows = np.bincount(occurrences, is_borrowed) > 0
    is_extension = np.bincount(which, borrows) > holder_counts / 2

    # Windows have the same holders if the sums of those documents' hashes are equal.
    signatures = is_extension.astype(np.uint64)
    np.add.at(signatures, which, mix_bits(documents))
    groups = np.unique(signatures, return_inverse=True)[1][which]
    cores: list[_Passage] = []
    extensions: list[_Passage] = []
    for entries in _split_by(groups[occurrences]):
        members = occurrences[entries]
        own = np.unique(positions[entries][~is_borrowed[entries]])
        borrowed = positions[entries][is_borrowed[entries]]
        hashes = np.unique(windows.hashes[members])
        passage = _Passage(hashes, np.unique(documents[members]), own, borrowed)
        if len(own):
            kind = extensions if is_extension[which[members[0]]] else cores
            kind.append(passage)
    extensions.sort(key=lambda passage: -len(passage.holders))
    return cores, extensions


def _split_by(labels: np.ndarray) -> list[np.ndarray]:
    """Return the indices of the entries that have each label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


class _Judge:
    """Weighs each passage against the text that its holders, and the other documents, have."""

    def __init__(
        self,
        texts: pa.Array,
        words: Words,
        keys: pa.Array,
        cores: list[_Passage],
        remembered: Mapping[str, float],
    ):
        self._texts = texts
        self._words = words
        self._documents = len(words.indptr) - 1
        self._is_shared = np.zeros(len(words.tokens), bool)
        for passage in cores:
            self._is_shared[passage.positions] = True

        encoded = keys.dictionary_encode()
        self._terms = encoded.indices.fill_null(-1).to_numpy()[words.tokens]
        is_counted = self._terms >= 0
        is_own = is_counted & ~self._is_shared
        self._all_words = np.bincount(words.documents[is_counted], minlength=self._documents)
        self._own_words = np.bincount(words.documents[is_own], minlength=self._documents)
        cells = (words.documents[is_own], self._terms[is_own])
        shape = (self._documents, len(encoded.dictionary))
        self._holds = sp.csr_matrix((np.ones(is_own.sum()), cells), shape).sign()
        self._frequencies = np.bincount(self._holds.indices, minlength=shape[1])
        self._remembered = np.array([remembered.get(k, 0) for k in encoded.dictionary.to_pylist()])
        self._remembered_total = sum(remembered.values())

    def sees_only_stock_sentences(self, passages: list[_Passage]) -> bool:
        """Say whether the documents are mostly put together from passages that take turns."""
        most_holders = max((len(passage.holders) for passage in passages), default=0)
        is_mostly_shared = 2 * self._own_words.sum() < self._all_words.sum()
        return bool(
            is_mostly_shared and most_holders < tuning.STOCK_SENTENCE_SHARE * self._documents
        )

    def is_added_to_own_text(self, passage: _Passage) -> bool:
        """Say whether the holders have text of their own, which near-copies lack."""
        is_widespread = len(passage.holders) >= tuning.WIDESPREAD_SHARE * self._documents
        has_room = self._measure_own_share(passage) >= tuning.OWN_SHARE
        has_room |= is_widespread or self._has_any(passage, _FOOTER_WORDS)
        return bool(has_room and self._own_words[passage.holders].mean() >= tuning.OWN_WORDS)

    def is_content(self, passage: _Passage) -> bool:
        """Let the signs vote on whether a passage says what its holders are about.

        A footer seldom shows more than two of them. A department's is on one subject, one in a
        short text is much of that text, and one before a quoted reply is in the middle.
        """
        markers, marker_share = self._find_markers(passage)
        is_on_one_subject = marker_share >= tuning.MARKER_SHARE
        if self._is_in_nearly_all(passage) and not is_on_one_subject:
            return False
        layouts = list(self._read_layouts(passage, self._is_shared))
        terms = self._terms[passage.positions]
        sounds_like_a_footer = self._has_any(passage, _FOOTER_WORDS)
        sounds_like_a_fault = self._has_any(passage, _FAULT_WORDS) and not sounds_like_a_footer
        signs = [
            (1, is_on_one_subject),
            (1, 1 - self._measure_own_share(passage) >= tuning.SUBSTANTIAL_SHARE),
            (1, markers[terms[terms >= 0]].any()),  # the holders' own words echo it
            (1, _is_mostly_true(layout.is_inside for layout in layouts)),
            (1, _is_mostly_true(layout.shares_a_line for layout in layouts)),
            (2, _is_mostly_true(layout.is_introduced for layout in layouts)),
            (2, sounds_like_a_fault),
            (-2, sounds_like_a_footer),
        ]
        return sum(votes for votes, is_shown in signs if is_shown) >= tuning.VOTES_FOR_CONTENT

    def is_field_value(self, extension: _Passage) -> bool:
        """Say whether words beside boilerplate follow a colon, or go with their holders' text."""
        if self._find_markers(extension, ignore=extension.positions)[1] >= tuning.MARKER_SHARE:
            return True
        is_own = np.zeros(len(self._words.tokens), bool)
        is_own[extension.positions] = True
        return _is_mostly_true(
            layout.is_introduced for layout in self._read_layouts(extension, is_own)
        )

    def _has_any(self, passage: _Passage, folded_words: frozenset[str]) -> bool:
        spellings = np.unique(self._words.tokens[passage.positions])
        folded = self._words.spellings.folded.take(spellings)
        return not folded_words.isdisjoint(folded.to_pylist())

    def _is_in_nearly_all(self, passage: _Passage) -> bool:
        return len(passage.holders) >= tuning.NEARLY_ALL_HOLDERS * self._documents

    def _measure_own_share(self, passage: _Passage) -> float:
        holders = passage.holders
        return float((self._own_words[holders] / self._all_words[holders].clip(1)).mean())

    def _find_markers(
        self, passage: _Passage, ignore: np.ndarray | None = None
    ) -> tuple[np.ndarray, float]:
        """Return which terms mark the holders' own text, and their share of that text.

        The terms at the positions in `ignore` are left out.
        """
        from scipy.special import xlogy  # late, for a quick start

        inside = np.bincount(self._holds[passage.holders].indices, minlength=self._holds.shape[1])
        if self._is_in_nearly_all(passage):
            outside = self._remembered
            outside_total = self._remembered_total
        else:
            outside = self._frequencies - inside
            outside_total = outside.sum()
        if ignore is not None:
            terms = self._terms[ignore]
            inside[terms[terms >= 0]] = 0
        inside_total = inside.sum()
        if inside_total == 0 or outside_total == 0:
            return np.zeros(len(inside), bool), 0.0
        # G = 2 sum(observed log(observed / expected)), where both sides expect the pooled rate.
        pooled = ((inside + outside) / (inside_total + outside_total)).clip(1e-30)
        score = 2 * xlogy(inside, inside / (inside_total * pooled))
        score += 2 * xlogy(outside, outside / (outside_total * pooled))
        is_marker = inside / inside_total >= tuning.MARKER_RATIO * outside / outside_total
        is_marker &= (score >= tuning.MARKER_SCORE) & (inside >= tuning.MARKER_HOLDERS)
        return is_marker, float(inside[is_marker].sum() / inside_total)

    def _read_layouts(self, passage: _Passage, is_in_run: np.ndarray) -> Iterator["_Layout"]:
        """Look at the run of marked tokens that holds the passage, in a few of its holders."""
        words = self._words
        documents, firsts = np.unique(words.documents[passage.positions], return_index=True)
        for document, first in zip(documents[:_LOOKED_AT], firsts, strict=False):
            begin, end = words.indptr[document : document + 2]
            others = begin + np.flatnonzero(~is_in_run[begin:end])
            position = passage.positions[first]
            start = others[others < position].max(initial=begin - 1) + 1
            stop = others[others > position].min(initial=end)
            run = words.spellings.written.take(words.tokens[start:stop]).to_pylist()
            text = self._texts[int(document)].as_buffer().to_pybytes().decode(errors="replace")
            is_inside = min(start - begin, end - stop) > tuning.EDGE_WORDS
            yield _read_layout(text, run, is_inside)


class _Layout(NamedTuple):
    """How a passage stands in one document."""

    is_inside: bool  # it has the document's own text on both sides
    shares_a_line: bool  # with that text
    is_introduced: bool  # by a colon or an opening quotation mark


def _read_layout(text: str, run: list[str], is_inside: bool) -> _Layout:
    """Find a run of words in the text as it was written, and read what stands around it."""
    opening = _compile_run(run[:_LOCATING_WORDS]).search(text)
    closing = opening and _compile_run(run[-_LOCATING_WORDS:]).search(text, opening.start())
    if not (opening and closing):
        return _Layout(is_inside, shares_a_line=False, is_introduced=False)
    before = text[: opening.start()]
    rest_of_line = _LINE_BREAK.split(before)[-1] + _LINE_BREAK.split(text[closing.end() :])[0]
    is_introduced = _LETTER.search(before) and _INTRODUCTION.search(before[-80:])
    return _Layout(is_inside, bool(_LETTER.search(rest_of_line)), bool(is_introduced))


def _compile_run(spellings: list[str]) -> re.Pattern[str]:
    # Reading makes all apostrophes one, and drops the possessive.
    patterns = [re.escape(spelling).replace("'", ".") + "(?:.s)?" for spelling in spellings]
    return re.compile(r"\b" + r"\W+".join(patterns) + r"\b")


def _is_mostly_true(signs: Iterator[bool]) -> bool:
    found = list(signs)
    return 2 * sum(found) > len(found)
