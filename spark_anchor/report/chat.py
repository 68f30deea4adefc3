"""Put questions to a language model, through the chat completions of the OpenAI protocol."""

import json
import os
from http import HTTPStatus
from http.client import HTTPException
from time import sleep
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from spark_anchor.errors import InputError, SparkAnchorError
from spark_anchor.runtime.progress import log
from spark_anchor.settings.base import number
from spark_anchor.settings.language_model import LanguageModel

PAUSES = 1, 2, 4, 8  # seconds before each further try, unless the server asks for more
_LONGEST_PAUSE = 120
_ROUTE = "/chat/completions"
_MOST_BYTES = 1 << 20
_SHOWN_CHARACTERS = 200  # of what a server says about an error
_SHORTEST_KEY = 8  # A shorter one is a placeholder, such as "none", which a name may well hold.
_REFUSALS = 400, 413, 422  # These are about one question, and the others about the server.
_PASSING = 408, 409, 429  # These may be over by the next try, as may those from 500 on.


class Unanswered(SparkAnchorError):
    """One question got no answer. Others may."""


class Unavailable(SparkAnchorError):
    """The server is down, too slow or too busy."""


class _NoRedirects(HTTPRedirectHandler):
    """The key and the text go only to the address that the user gave."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Chat:
    """A client that waits out time-outs and rate limits."""

    def __init__(self, settings: LanguageModel):
        self._settings = settings
        self._key = os.environ.get(settings.key_env, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{settings.key_env} holds characters that no key has. Set it again.")
        address = urlsplit(settings.endpoint)
        base = address.path.rstrip("/").removesuffix(_ROUTE) if address.path.strip("/") else "/v1"
        self._url = address._replace(path=base + _ROUTE).geturl()
        self.place = f"{address.scheme}://{address.netloc}{base}"  # A query may hold a secret.
        # A reasoning model refuses these, or spends the tokens on its thoughts.
        self._limits: dict[str, float] = {"temperature": 0, "max_tokens": 100}
        self._has_connected = False

    @property
    def has_key(self) -> bool:
        """Whether a key goes with each question."""
        return bool(self._key)

    def ask(self, instructions: str, question: str) -> str:
        """Return the text of the reply.

        Raises:
            Unanswered: The server refused this question, or its reply has no text.
            Unavailable: No try got through.
            InputError: The address, the key or the model's name is wrong.
        """
        messages = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": question},
        ]
        request = {"model": self._settings.llm, "messages": messages}
        try:
            return self._read_text(self._send(request | self._limits))
        except _Limited:
            if not self._limits:
                raise
        text = self._read_text(self._send(request))
        self._limits = {}
        return text

    def _send(self, request: dict[str, Any]) -> bytes:
        for pause in PAUSES:
            try:
                return self._send_once(request)
            except _Busy as busy:
                seconds = min(max(pause, busy.seconds), _LONGEST_PAUSE)
                log.info(f"  {busy}; trying again in {seconds:g} s")
                sleep(seconds)
        return self._send_once(request)

    def _send_once(self, request: dict[str, Any]) -> bytes:
        headers = {"Content-Type": "application/json", "User-Agent": "spark-anchor"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        posted = Request(self._url, json.dumps(request).encode(), headers)
        try:
            with build_opener(_NoRedirects).open(posted, timeout=self._settings.timeout) as reply:
                self._has_connected = True
                return reply.read(_MOST_BYTES)
        except HTTPError as error:
            self._has_connected = True
            with error:
                raise self._explain(error) from None
        except TimeoutError:
            raise _Busy(f"{self.place} gave no reply in {self._settings.timeout:g} s") from None
        except (OSError, HTTPException) as error:
            if isinstance(error, URLError) and not self._has_connected:
                raise InputError(
                    f"Cannot reach {self.place}: {error.reason}. Check --endpoint, and that the "
                    "server is running."
                ) from None
            raise _Busy(f"The connection to {self.place} failed") from None

    def _explain(self, error: HTTPError) -> SparkAnchorError:
        said = f"{self.place} answered {error.code}{self._quote(error)}"
        if error.code in _PASSING or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return _Busy(said, number(error.headers.get("Retry-After")))
        if error.code in _REFUSALS:
            return _Limited(said)
        if error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return InputError(f"{said}. Put a valid key in {self._settings.key_env}.")
        return InputError(f"{said}. Check --endpoint and --llm.")

    def _quote(self, error: HTTPError) -> str:
        """Return the start of what the server says, which may repeat the key."""
        try:
            text = error.read(_MOST_BYTES).decode(errors="replace")
        except (OSError, HTTPException):
            text = ""
        text = " ".join((text.replace(self._key, "***") if self._key else text).split())
        return f" {text[:_SHOWN_CHARACTERS]!r}" if text else ""

    def _read_text(self, reply: bytes) -> str:
        try:
            choice = json.loads(reply)["choices"][0]
            text = choice["message"]["content"] or ""
            is_cut = choice.get("finish_reason") == "length"
            is_thinking = text.count("<think>") > text.count("</think>")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            text = None
        if not isinstance(text, str):
            raise Unanswered(f"The reply of {self.place} is no chat completion")
        if is_cut and (is_thinking or not text.strip()):
            raise _Limited("The reply ended before the answer")
        if len(self._key) >= _SHORTEST_KEY and self._key in text:
            raise Unanswered("The reply repeats the key")
        return text.rpartition("</think>")[2]


class _Limited(Unanswered):
    """The question may get an answer if it is asked without limits."""


class _Busy(Unavailable):
    """The question may get an answer if it is asked again later."""

    def __init__(self, message: str, seconds: float = 0):
        super().__init__(message)
        self.seconds = seconds if seconds > 0 else 0  # It is NaN if the server gave no number.
