"""The speech in SRT and WebVTT files.

webvtt-py passes over a block that it does not understand, such as the rest of a cue after an empty
line, which would lose speech in silence.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from spark_anchor.errors import InputError
from spark_anchor.readers.records import Malformed, Parsed, Reading, Record
from spark_anchor.text.decoding import make_size_error
from spark_anchor.text.limits import DOCUMENT_BYTES

_TIME = r"(?:\d{1,4}:)?\d\d?:\d\d?(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"\s*({_TIME}) *--> *({_TIME})")
SIGN = rf"\A\s*(WEBVTT\b|\d+\s*\n{_TIMING.pattern})"
_NO_SPEECH = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
# Readings of ruby, tags, placements such as {\an8}, and sounds such as [Music].
_MARKUP = re.compile(r"<rt>[^<]*|<[/\w][^<>]*>|\{\\[^{}]*\}|\[[^\[\]]{1,40}\]")


@dataclass
class _Cue:
    line: int
    start: str
    end: str
    lines: list[str] = field(default_factory=list)


def parse_cues(reading: Reading) -> Parsed:
    """Yield a record for each cue that has speech of its own."""
    for number, (cue, speech) in enumerate(_find_speech(reading), 1):
        if fault := reading.text.find_fault(speech):
            yield Malformed(cue.line, fault, speech, number)
        else:
            yield Record(number, {"start": cue.start, "end": cue.end, "text": speech})


def parse_subtitles(reading: Reading) -> Parsed:
    """Yield one record with all the speech of a file."""
    text = "\n".join(speech for _, speech in _find_speech(reading))
    if fault := reading.text.find_fault(text):
        yield Malformed(0, fault, text)
    else:
        yield Record(1, {"id": reading.source.name, "text": text})


def _find_speech(reading: Reading) -> Iterator[tuple[_Cue, str]]:
    shown: list[str] = []
    last_end = None
    for cue in _split_cues(reading):
        lines = [" ".join(html.unescape(_MARKUP.sub("", line)).split()) for line in cue.lines]
        lines = list(filter(None, lines))
        # Rolling captions start with the lines that the cue just before them ended with.
        repeated = _count_repeated(shown, lines) if cue.start == last_end else 0
        if speech := " ".join(lines[repeated:]):
            yield cue, speech
        else:
            reading.tallies["cues with no new speech"] += 1
        shown = lines
        last_end = cue.end


def _count_repeated(shown: list[str], lines: list[str]) -> int:
    most = min(len(shown), len(lines), 4)  # a screen shows no more
    return next((count for count in range(most, 0, -1) if shown[-count:] == lines[:count]), 0)


def _split_cues(reading: Reading) -> Iterator[_Cue]:
    """A cue runs to the next timing, since files have blank lines within cues, or none between."""
    name = reading.source.name
    cue = None
    block: list[str] = []  # the lines since the last timing or empty line
    follows_timing = False
    has_other_text = False
    length = 0

    def end_block() -> None:
        nonlocal has_other_text
        if block and (follows_timing or not _NO_SPEECH.match(block[0])):
            has_other_text = True
            if cue:
                cue.lines += block
            else:
                reading.tallies["lines above the first cue"] += len(block)
        block.clear()

    for number, line in enumerate(reading.text.read_lines(any_end=True), 1):
        if (length := length + len(line)) > DOCUMENT_BYTES:
            raise make_size_error(name, "a size")
        line = line.lstrip("\ufeff").strip("\x1a").strip()
        if timing := _TIMING.match(line):
            is_name = len(block) == 1 and not follows_timing
            if block and (is_name or block[-1].isdecimal()):
                block.pop()
            end_block()
            if cue:
                yield cue
            cue = _Cue(number, timing[1].replace(",", "."), timing[2].replace(",", "."))
            follows_timing = True
        elif line:
            block.append(line)
        elif block or (cue and number > cue.line + 1) or not follows_timing:
            end_block()
            follows_timing = False
    end_block()
    if cue:
        yield cue
    elif has_other_text:
        raise InputError(
            f"{name} has no timing such as 00:00:01,000 --> 00:00:04,000. Check --format."
        )
