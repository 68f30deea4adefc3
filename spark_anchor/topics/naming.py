"""The names that users give to topics, and those that their categories give."""

from collections import Counter

from spark_anchor.errors import InputError
from spark_anchor.settings.base import number

LONGEST_NAME = 200


def check_topic_number(given: object, k: int) -> int:
    """Return the number of one of k topics, and refuse anything else."""
    if number(given) not in range(k):
        raise InputError(f"There is no topic {given!r}. Give a topic's number, from 0 to {k - 1}.")
    return int(number(given))


def check_name(name: object, topic: int) -> str | None:
    """Return a name with single spaces, or None for a blank one, and refuse what is no name."""
    if isinstance(name, str) and len(name) <= LONGEST_NAME:  # noqa: SIM102
        if not any("\ud800" <= letter <= "\udfff" for letter in name):
            return " ".join(name.split()) or None
    raise InputError(
        f"The name of topic {topic} must be text of at most {LONGEST_NAME} characters, "
        f"not {repr(name)[:60]}."
    )


def name_after_categories(names: list[str], categories: list[str | None]) -> list[str]:
    """Name a category's only topic after it, and put it before the names of several."""
    topics = Counter(categories)
    named = []
    for name, category in zip(names, categories, strict=True):
        if category is not None:
            name = category if topics[category] == 1 else f"{category}: {name}"
        named.append(name)
    return named
