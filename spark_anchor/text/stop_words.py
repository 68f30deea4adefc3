"""Stop lists: the built-in English one, and users' files."""

from collections.abc import Callable
from importlib import resources

from spark_anchor.errors import InputError
from spark_anchor.text.tokenizer import fold


def stop_list(sources: tuple[str, ...], read: Callable[[str], bytes]) -> tuple[str, ...]:
    """The sorted union of the lists named, each "english", "none" or a path that `read` opens."""
    words: set[str] = set()
    for source in sources:
        if source.lower() in ("english", "en"):
            words |= _parse(resources.files(__package__).joinpath("english.txt").read_bytes())
        elif source.lower() != "none":
            try:
                words |= _parse(read(source))
            except (OSError, UnicodeDecodeError):
                raise InputError(
                    f"--stop-words {source!r} is not a known language or a readable UTF-8 file. "
                    "Give english, none, or the path of a file with one word a line."
                ) from None
    return tuple(sorted(words))


def _parse(content: bytes) -> set[str]:
    lines = content.decode("utf-8-sig").splitlines()
    written = {word for line in lines if not line.startswith("#") for word in line.split()}
    # Text is folded before it meets the list; tokens that are taken as given are not.
    return written | {fold(word) for word in written}
