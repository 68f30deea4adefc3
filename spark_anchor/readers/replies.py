"""Tell what the writer of a message wrote from what the message quotes."""

import re
from html.parser import HTMLParser

_QUOTED = re.compile(r"\s*>")
_ORIGINAL = re.compile(
    r"(?i)\s*-{2,} ?(original|forwarded|ursprüngliche|message d'origine|mensaje original"
    r"|messaggio originale|mensagem original|oorspronkelijk|исходное|原始邮件).{0,30}--\s*$"
)
# Outlook quotes with no marks. It repeats the earlier message's headers, in the user's language.
_SENDER = re.compile(r"(?i)\s*\*?(from|von|de|da|van|fra|från|od|от|发件人|差出人) ?[:：]")
_HEADER = re.compile(r"\s*\*?[^\W\d][\w -]{0,15}[:：]")
_DATE_OR_ADDRESS = re.compile(r"\d\d[:.]\d\d|\d{4}|\w@\w")
_WROTE = re.compile(r"(?i)\b(wrote|writes|said|schrieb|a écrit|escribió)\s?:$")
_LONGEST_ATTRIBUTION = 200
_BLOCKS = {"blockquote", "br", "div", "h1", "h2", "h3", "hr", "li", "p", "pre", "td", "tr"}


def remove_quotations(body: str) -> str:
    """Return the writer's own lines, or the whole body if there are none, as in a forward."""
    lines = body.split("\n")
    own: list[str] = []
    is_quoting = False
    for at, line in enumerate(lines):
        if _ORIGINAL.match(line) or _starts_headers(lines[at : at + 3]):
            break
        if not _QUOTED.match(line):
            own.append(line)
            is_quoting = is_quoting and not line.strip()
        elif not is_quoting:
            _remove_attribution(own)
            is_quoting = True
    return "\n".join(own).strip() or body


def write_as_plain(page: str) -> str:
    """Return the text of an HTML body, with its quotations marked as in plain mail."""
    parser = _PlainWriter()
    parser.feed(page)
    parser.close()
    return "\n".join(parser.lines)


def _starts_headers(lines: list[str]) -> bool:
    if len(lines) < 3 or not _SENDER.match(lines[0]):
        return False
    return all(map(_HEADER.match, lines)) and any(map(_DATE_OR_ADDRESS.search, lines))


def _remove_attribution(own: list[str]) -> None:
    """Remove a last line such as "On 3 May, Ann wrote:", which may be wrapped once."""
    while own and not own[-1].strip():
        own.pop()
    if not own or len(own[-1]) > _LONGEST_ATTRIBUTION:
        return
    last = own[-1].strip()
    if not last.endswith((":", "：")):
        return
    is_named = _WROTE.search(last) or "@" in last or re.search(r"\d[:.]\d\d", last)
    if not is_named and last != "wrote:":
        return
    own.pop()
    is_rest = not re.search(r"\d{4}|\d:\d\d", last)
    if is_rest and own and re.search(r"\d{4}.{0,12}\d:\d\d", own[-1]):
        own.pop()


class _PlainWriter(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._pieces: list[str] = []
        self._quotations = 0
        self._is_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _BLOCKS:
            self._end_line()
        if tag == "blockquote":
            self._quotations += 1
        self._is_code = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._end_line()
        if tag == "blockquote" and self._quotations:
            self._quotations -= 1
        self._is_code = False

    def handle_data(self, data: str) -> None:
        if not self._is_code:
            self._pieces.append(data)

    def close(self) -> None:
        super().close()
        self._end_line()

    def _end_line(self) -> None:
        if line := " ".join("".join(self._pieces).split()):
            self.lines.append(f"> {line}" if self._quotations else line)
        self._pieces = []
