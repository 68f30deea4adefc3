"""Mail, subtitles, and text files whose lines are no documents."""

import textwrap
from email.message import EmailMessage

import pytest

from spark_anchor import InputError
from spark_anchor.readers.replies import remove_quotations

OWN = "Yes, the café opens at nine."


def write_message(body, subtype="plain"):
    message = EmailMessage()
    message["From"] = "ann@example.org"
    message["Subject"] = "Café"
    message.set_content(body, subtype, cte="quoted-printable")
    return message.as_string()


@pytest.mark.parametrize(
    "body",
    [
        f"{OWN}\n\nOn Mon, 1 Apr 2024 at 10:00, Bo <bo@example.org> wrote:\n> When?\n>> Hm",
        f"{OWN}\n\nOn Mon, 1 Apr 2024 at 10:00, Bo Ek <\nbo@example.org> wrote:\n\n> When?",
        f"Am 01.04.24 um 10:00 schrieb Bo:\n> Wann?\n\n{OWN}",
        f"{OWN}\n-----Original Message-----\nWhen?",
        f"{OWN}\n\nVon: Bo\nGesendet: Montag, 1. April 2024 10:00\nAn: Ann\n\nWann?",
    ],
)
def test_a_reply_is_its_own_lines_and_keeps_its_body(parse, body):
    mailbox = "From a Mon Mar  1 10:00:00 2021\n" + write_message(body)
    for name, content in (("a.eml", write_message(body)), ("a.mbox", mailbox)):
        (row,) = parse(name, content).rows
        assert (row["text"], row["body"], row["subject"]) == (OWN, body, "Café")


@pytest.mark.parametrize(
    "body", ["> Only what was forwarded", "From: here\nto there\nin 2024", "a > b, so:\nc"]
)
def test_a_message_with_no_reply_to_remove_stays_whole(body):
    assert remove_quotations(body) == body


def test_answers_between_quotations_stay():
    assert remove_quotations("My answers:\n> One?\nYes.\n> Two?\nNo.") == "My answers:\nYes.\nNo."


def test_a_folder_may_hold_messages_among_its_text_files(parse_paths, tmp_path):
    page = f"<style>p {{}}</style><p>{OWN}</p><blockquote><p>When?</p></blockquote>"
    (tmp_path / "a.EML").write_text(write_message(page, "html"), "utf-16", newline="\r\n")
    (tmp_path / "b.txt").write_text("Plain")
    rows = parse_paths(tmp_path).rows
    assert [(row["id"], row["text"]) for row in rows] == [("a.EML", OWN), ("b.txt", "Plain")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_mailbox_that_an_editor_saved_loses_no_message(parse, encoding):
    mailbox = f"From a Mon Mar  1 10:00:00 2021\n{write_message(OWN)}\n" * 2
    assert [row["text"] for row in parse("a.mbox", mailbox.encode(encoding)).rows] == [OWN] * 2


def test_a_space_after_the_name_of_an_encoding_is_no_harm(parse):
    assert parse("a.eml", "Content-Transfer-Encoding: base64 \n\naGk=\n").rows[0]["text"] == "hi"


def test_a_message_that_is_nested_without_end_is_refused(parse):
    with pytest.raises(InputError, match="over the limit of 200 parts"):
        parse("a.eml", "Content-Type: message/rfc822\n\n" * 5000)


SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>Tea &amp; cake</i>

for two

2
00:00:02,000 --> 00:00:03,000
[Music]

3
00:00:03,000 --> 00:00:04,000
1984
"""
VTT = """WEBVTT
Kind: captions

NOTE made by a machine

opening
00:01.000 --> 00:02.000 align:start
\x20
Tea<00:01.200><c> &amp; cake</c> for two

00:02.000 --> 00:02.010
Tea &amp; cake for two
\x20

NOTE more

last
00:02.010 --> 00:04.000
Tea &amp; cake for two
<v Ann>1984
"""


@pytest.mark.parametrize(("name", "content"), [("a.srt", SRT), ("a.VTT", VTT), ("a.txt", SRT)])
def test_subtitles_give_each_spoken_line_once(parse, parse_paths, tmp_path, name, content):
    rows = parse(name, content.replace("\n", "\r\n").encode("utf-16")).rows
    assert [row["text"] for row in rows] == ["Tea & cake for two", "1984"]
    (tmp_path / name).write_text(content)
    assert parse_paths(tmp_path).rows == [{"id": name, "text": "Tea & cake for two\n1984"}]


def test_subtitles_with_no_timing_are_refused(parse):
    with pytest.raises(InputError, match="has no timing"):
        parse("a.srt", "Only words\n")


PROSE = "The kettle had stood on the stove since morning, and nobody came to take it off. " * 9


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("[5/1/24, 9:05:01 PM] Ann: Is it on\nor not\n" * 4, "a chat or a log"),
        ("01.05.24, 09:05 - Ann: Ist er an\n" * 8, "a chat or a log"),
        ('10.0.0.1 - - [01/May/2024:09:05:01 +0000] "GET /a" 200\n' * 8, "a chat or a log"),
        ("May  1 09:05:01 stove kettle[7]: boiled\n" * 8, "a chat or a log"),
        ('<row Id="1" Body="Is it on" />\n' * 8, "XML"),
        ("if (hot) {\n  pour(tea, cup);\n}\n" * 3, "code"),
        (textwrap.fill(PROSE, 70), "fixed width"),
    ],
    ids=lambda value: value[:12],
)
def test_lines_that_are_no_documents_bring_a_warning(parse, caplog, content, reason):
    parse("a.txt", content, format="lines")
    parse("a.txt", PROSE.replace(". ", ".\n") + "kettle sales rise in 2024\n" * 9)
    assert "WARNING" not in caplog.text
    parse("a.txt", content)
    assert reason in caplog.text
