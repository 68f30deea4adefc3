"""The mix that a sample should have, and each topic's part of its size."""

import csv
import io
import json
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spark_anchor.errors import InputError, suggestion
from spark_anchor.settings.base import number
from spark_anchor.text.decoding import decode_file
from spark_anchor.topics.categories import list_categories
from spark_anchor.topics.junk import mark_filler
from spark_anchor.topics.model import Model
from spark_anchor.topics.naming import check_topic_number
from spark_anchor.topics.tree import CATEGORIES, coarsen, find_finest

EVEN = "even"
MixLike = str | Mapping[int, float] | Mapping[str, float]
_KEY_COLUMNS = "topic", "name", "category"


class Mix(NamedTuple):
    """Shares for the topics of a model, which may be a level of the one that was given."""

    model: Model
    shares: np.ndarray  # They sum to 1.
    is_even: bool

    def apportion(self, size: int, supplies: np.ndarray) -> np.ndarray:
        """Return each topic's quota, in whole numbers that sum to `size` if they can.

        An even mix is as even as the `supplies` allow, so others make up for a topic that runs
        out. Shares that the user has stated are never exceeded.
        """
        quotas = _round_shares(size, self.shares)
        is_spent = np.zeros(len(quotas), bool)
        while self.is_even and (quotas > supplies).any():
            is_spent |= quotas > supplies
            shares = np.where(is_spent, 0, self.shares)
            rest = _round_shares(size - int(supplies[is_spent].sum()), shares)
            quotas = np.where(is_spent, supplies, rest).astype(np.int64)
        return quotas

    def find_targets(self, size: int) -> np.ndarray:
        """Return the quotas that an endless corpus would meet."""
        return _round_shares(size, self.shares)


def check_mix(model: Model, given: MixLike) -> Mix:
    """Return the mix of "even", or of shares by topics' numbers or names, or by categories."""
    if isinstance(given, str) and given == EVEN:
        is_subject = ~mark_filler(model.topic_junk)
        return Mix(model, is_subject / is_subject.sum(), is_even=True)
    stated = dict(given.items()) if hasattr(given, "items") else {}  # A Series will do.
    if not stated:
        raise InputError(
            'The mix must be "even", or a share for each topic that is wanted, as in '
            "{0: 0.7, 3: 0.3}."
        )
    if set(stated) <= set(list_categories(find_finest(model).model.topic_categories)):
        model = coarsen(model, CATEGORIES)
    names = model.topic_names
    is_filler = mark_filler(model.topic_junk)
    shares = np.full(model.k, np.nan)
    for key, share in stated.items():
        topic = _find_topic(key, names)
        if not np.isnan(shares[topic]):
            raise InputError(f"The mix has topic {topic} twice. Give it one share.")
        shares[topic] = _check_share(key, share)
        if shares[topic] and is_filler[topic]:
            raise InputError(
                f"Topic {topic} is filler, which labels no row. Take it out of the mix."
            )
    shares = np.nan_to_num(shares)
    if not shares.any():
        raise InputError("Every share of the mix is 0. Give at least one topic more.")
    return Mix(model, shares / shares.sum(), is_even=False)


def parse_mix(content: bytes, path: str) -> dict[str, float]:
    """Read a JSON object of shares, or a table with the columns `topic` and `share`."""
    text = decode_file(content, path).strip()
    try:
        is_json = text.startswith("{")
        pairs = json.loads(text, object_pairs_hook=list) if is_json else _parse_table(text)
    except (ValueError, csv.Error, RecursionError):
        raise InputError(
            f'{path} is not a mix. Write it as JSON, such as {{"0": 0.7, "3": 0.3}}, or as CSV '
            "with the columns topic and share."
        ) from None
    mix = dict(pairs)
    if len(mix) < len(pairs):
        keys = [key for key, _ in pairs]
        twice = next(key for key in keys if keys.count(key) > 1)
        raise InputError(f"{path} has {twice!r} twice. Give it one share.")
    return mix


def _parse_table(text: str) -> list[tuple[str, str]]:
    """A row whose share is blank is not wanted, so `topics --as csv` needs only one more column."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    header, *rows = [*csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)] or [[]]
    names = [name.strip().lower() for name in header]
    key = names.index(next((name for name in _KEY_COLUMNS if name in names), ""))
    share = names.index("share")
    if any(len(row) != len(names) for row in rows if row):
        raise ValueError
    return [(row[key].strip(), row[share]) for row in rows if row and row[share].strip()]


def _find_topic(key: object, names: list[str]) -> int:
    if not isinstance(key, str) or (key not in names and not math.isnan(number(key))):
        return check_topic_number(key, len(names))
    if names.count(key) > 1:
        raise InputError(f"Several topics are named {key!r}. Give each by its number.")
    if key not in names:
        raise InputError(
            f"The mix names {key!r}, which is no topic.{suggestion(key, names)} Give topics by "
            "their numbers or names, or give only categories."
        )
    return names.index(key)


def _check_share(key: object, given: object) -> float:
    share = number(given)
    if isinstance(given, str):  # as a spreadsheet writes it
        text = given.strip().replace(",", ".")
        share = number(text[:-1]) / 100 if text.endswith("%") else number(text)
    if not 0 <= share < math.inf:
        raise InputError(f"The share of {key!r} must be a number of at least 0, not {given!r}.")
    return share


def _round_shares(size: int, shares: np.ndarray) -> np.ndarray:
    """Divide `size` by the largest remainders. With no shares, nothing is given out."""
    if not shares.any():
        return np.zeros(len(shares), np.int64)
    exact = size * (shares / shares.sum())
    whole = np.floor(exact).astype(np.int64)
    remainders = np.where(shares > 0, exact - whole, -1).round(9)
    whole[np.argsort(-remainders, kind="stable")[: size - whole.sum()]] += 1
    return whole
