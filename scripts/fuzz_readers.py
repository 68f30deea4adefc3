"""Mutate small files at random, and read them. Only a quick, one-line InputError may result.

python scripts/fuzz_readers.py SECONDS [FORMAT...]
"""

import io
import logging
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

import pandas as pd
import pyarrow as pa

from spark_anchor import InputError, read_table

SEEDS = {
    "csv": 'Title\n\nid,when,text\n1,2024-01-02,"a ""b"",\nc é"\n2,2024-01-03,d e\n,,Response\n',
    "json": '{"data": [{"id": 1, "a": {"b": [1.5, null]}, "text": "a b c d"}, {"text": "é"}]}\n'
    * 2,
    "mallet": "d1\tsport\tThe match\nd2 news Nothing\n",
    "ldac": "2 0:1 4:2\n1 3:1\n",
    "uci": "2\n3\n2\n1 2 5\n2 3 1\n",
    "mm": "%%MatrixMarket matrix coordinate real general\n%\n2 3 2\n1 2 5.0\n2 3 1\n",
    "pubmed": "PMID- 1\nTI  - a\nAB  - b\n      c\n\n" * 2,
    "ris": "TY  - JOUR\nTI  - a\nUR  - b;c\nAB  - b\nc\nER  - \n" * 2,
    "wos": "PT J\nAU a\n   b\nTI c\nER\n" * 2,
    "bibtex": '@string{j = "x"}\n@a{k, title = {a {\\"u} $x$}, year = 2001, b = j}\n' * 2,
    "mbox": "From a Mon Mar 1 10:00:00 2021\nTo: b\nContent-Type: text/plain; charset=utf-8\n\nc\n",
    "eml": "To: b\nContent-Type: multipart/mixed; boundary=x\n\n--x\nContent-Type: text/html\n\n"
    "<p>a é</p>On 1 May 2024 10:00 b wrote:<blockquote>c<br>From: d</blockquote>\n--x--\n",
    "cues": "1\n00:00:01,000 --> 00:00:02,000\n<i>a &amp; é</i>\n\n" * 2,
    "subtitles": "WEBVTT\n\nNOTE a\n\nb\n00:01.000 --> 00:02.000 c\n \nd<00:01.100><c> é</c>\n\n"
    * 2,
    "wet": "WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 4\r\n\r\na é\r\n\r\n" * 2,
    "jsonl": '{"m": [{"role": "user", "content": [{"text": "a b c"}]}, '
    '{"from": "gpt", "value": "d"}]}\n'
    '{"current_node": "a", "mapping": {"a": {"parent": "b", "message": {"parts": ["c"]}}}}\n'
    '{"sender_name": "a", "timestamp_ms": 1, "content": "\\u00c3\\u00a9", "m": "[\\"a\\"]"}\n',
    "slack": '[{"text": "<@U1> <a|b> :c: &amp;", "ts": "1"}, {"subtype": "channel_join"}]',
    "html": '<table><tr><th>id<th colspan="2">text<tr><td rowspan="2">1<td>a é<tr><td>b</table>',
}
PIECES = [bytes([byte]) for byte in b'\n\r\t ,;":[]{}<>\\019-.e%#@\0\xe9\xff'] + [
    b"9" * 20,
    b"\\ud800",
]


def make_seed(format: str) -> bytes:
    """Return a sound file. That of `zstd` holds JSON."""
    if format in SEEDS:
        return SEEDS[format].encode()
    if format == "zstd":
        return pa.compress(make_seed("json"), "zstd", asbytes=True)
    content = io.BytesIO()
    frame = pd.DataFrame({"text": ["a b", "é"], "n": [1, 2], "kind": pd.Categorical(["x", "y"])})
    if format == "stata":
        frame.to_stata(content, version=118)
    else:
        frame.to_feather(content)
    return content.getvalue()


def mutated(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 6)):
        at, start = rng.randint(0, len(content)), rng.randint(0, len(content))
        if rng.random() < 0.3:  # a change of length would only ever break a binary file's frame
            content = content[:at] + rng.randbytes(1) + content[at + 1 :]
            continue
        new = rng.choice([b"", rng.choice(PIECES), content[start : start + rng.randint(1, 30)]])
        content = (
            content[:at] + new * rng.choice([1, 1, 1, 200]) + content[at + rng.randint(0, 3) :]
        )
    return content


def main(seconds: str, *formats: str) -> int:
    logging.disable()
    path, failures = Path(tempfile.mkdtemp(), "input"), set()
    for format in formats or [*SEEDS, "zstd", "arrow", "stata"]:
        seed = make_seed(format)
        options = [None] if format == "zstd" else [None, format]
        rng, end, runs = random.Random(), time.time() + float(seconds), 0
        while (start := time.time()) < end:
            path.write_bytes(content := mutated(seed, rng))
            rejects, runs = rng.choice([None, f"{path}.rejects"]), runs + 1
            try:
                try:
                    read_table(path, format=rng.choice(options), rejects=rejects)
                except InputError as error:
                    assert "\n" not in str(error)
                assert time.time() - start < 10
            except Exception:
                if (trace := traceback.format_exc(-2).rpartition("Error")[0]) not in failures:
                    print(content[:400], traceback.format_exc(-3), sep="\n")
                failures.add(trace)
        print(f"{format}: {runs:,} files")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
