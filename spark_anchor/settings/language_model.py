"""Where a language model is served, and how to ask it."""

from dataclasses import MISSING, dataclass
from typing import Any
from urllib.parse import urlsplit

from spark_anchor.errors import InputError
from spark_anchor.settings.base import Settings, option, positive, string


def _web_address(value: Any) -> str:
    expected = "an address such as http://localhost:8000/v1"
    try:
        address = urlsplit(string(value))
        is_sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        raise ValueError(expected) from None
    if "@" in address.netloc:  # The usual message would repeat the password.
        raise InputError("--endpoint holds a password. Give the key through --key-env instead.")
    if not is_sound or " " in value or not value.isascii():
        raise ValueError(expected)
    return address.geturl()


def _variable(value: Any) -> str:
    if not (isinstance(value, str) and value.isidentifier()):  # It may be the key itself.
        raise InputError("--key-env must be the name of an environment variable, and not the key.")
    return value


@dataclass(frozen=True, kw_only=True)
class LanguageModel(Settings):
    """A language model behind an OpenAI-compatible endpoint, to give to `name_topics`.

    It takes the options of the command `name`: `endpoint`, `llm`, `key_env` and `timeout`.
    """

    endpoint: str = option(
        MISSING,
        _web_address,
        "URL",
        "an OpenAI-compatible server, such as http://localhost:8000/v1; it is sent the topics' "
        "terms and names, and passages of INPUT",
    )
    llm: str = option(MISSING, string, "NAME", "the language model, as that server calls it")
    key_env: str = option(
        "OPENAI_API_KEY",
        _variable,
        "VARIABLE",
        "the environment variable that holds the server's key, if it needs one",
    )
    timeout: float = option(60, positive(86_400), "SECONDS", "how long to wait for one reply")
