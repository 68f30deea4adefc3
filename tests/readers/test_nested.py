"""Conversations and other nested values, and the choice of the text column."""

import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import InputError, read_table
from spark_anchor.readers import json_blocks
from spark_anchor.readers.text_column import choose_text_column
from spark_anchor.text import decoding

ASKED = "How do I descale a kettle?"
ANSWERED = "Boil some vinegar in it."
TALK = f"{ASKED}\n{ANSWERED}"
PARTS = [{"type": "text", "text": ASKED}, {"type": "image_url", "image_url": {"url": "a.png"}}]
TREE = {
    "root": {"parent": None, "message": None},
    "c": {"parent": "a", "message": {"content": {"parts": [ANSWERED]}}},
    "b": {"parent": "a", "message": {"content": {"parts": ["An answer that was discarded."]}}},
    "a": {"parent": "root", "message": {"content": {"parts": [{"width": 1}, ASKED]}}},
}
RECORDS = {
    "sharegpt": {"turns": [{"from": "human", "value": ASKED}, {"from": "gpt", "value": ANSWERED}]},
    "openai": {
        "messages": [
            {"role": "system", "content": "You are a helpful assistant."},
            {"role": "user", "content": PARTS},
            {"role": "assistant", "content": ANSWERED},
        ]
    },
    "chatgpt": {"current_node": "c", "mapping": TREE},
    "paragraphs": {"page": {"blocks": [ASKED, ANSWERED]}},
    "lists of lists": {"sections": [[ASKED], [ANSWERED]]},
    "json in a string": {"log": json.dumps([{"said": ASKED, "by": "a"}, {"said": ANSWERED}])},
}


def read_texts(path, **options):
    documents = read_table(path, **options)
    return documents.table[documents.column].to_pylist()


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("kind", RECORDS)
def test_a_nested_record_is_one_document_of_its_passages(tmp_path, kind):
    records = [{"origin": origin} | RECORDS[kind] for origin in ("help desk", "front door")]
    (tmp_path / "a.json").write_text(json.dumps(records))
    assert read_texts(tmp_path / "a.json") == [TALK, TALK]
    assert read_texts(write_lines(tmp_path / "a.jsonl", records)) == [TALK, TALK]


def test_conversations_in_parquet_keep_their_column(tmp_path):
    pq.write_table(pa.Table.from_pylist([RECORDS["sharegpt"]]), tmp_path / "a.parquet")
    assert read_texts(tmp_path / "a.parquet", text_col="turns") == [TALK]
    assert read_table(tmp_path / "a.parquet").table["turns"][0][1]["from"].as_py() == "gpt"


def test_a_string_that_is_not_utf8_does_not_stop_the_sample(tmp_path):
    texts = pa.array([b"caf\xe9 au lait"]).view(pa.string())
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet", text_col="text").column == "text"


def test_naming_a_field_of_the_turns_gives_a_row_for_each(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [RECORDS["sharegpt"]])
    assert read_texts(path, text_col="value") == [ASKED, ANSWERED]


def test_lists_of_tokens_stay_tokens(tmp_path):
    tokens = ["new york city", "mayor", "state of the art method", "budget", "subway", "rent"]
    assert read_texts(write_lines(tmp_path / "a.jsonl", [{"terms": tokens}] * 2)) == [tokens] * 2


def test_a_list_far_down_a_column_of_strings_gives_its_text(tmp_path):
    records = [{"text": f"Plain {n}"} for n in range(600)] + [{"text": PARTS}]
    assert read_texts(write_lines(tmp_path / "a.jsonl", records))[-2:] == ["Plain 599", ASKED]


@pytest.mark.parametrize(
    "value",
    [
        {"text": {"0": "a b", "1": "c d", "2": "e f"}, "n": {"0": 1, "1": 2, "2": 3}},
        {"x": {"text": "a b"}, "y": {"text": "c d"}, "z": {"text": "e f"}},
    ],
)
def test_an_object_of_columns_or_of_records_is_a_table(tmp_path, value):
    (tmp_path / "a.json").write_text(json.dumps(value))
    assert read_texts(tmp_path / "a.json") == ["a b", "c d", "e f"]


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_json_is_refused(parse, depth):
    with pytest.raises(InputError, match=r"line 1: it is nested over the limit of 100 levels"):
        parse("a.jsonl", '{"a": ' + "[" * depth + "]" * depth + "}")


def test_a_slack_export_gives_what_people_wrote(tmp_path, caplog):
    day = [
        {"text": "<@U1> see <https://a.b|the rota> &amp; sign :wave::skin-tone-2: by 10:30:00"},
        {"subtype": "channel_join", "text": "<@U2> has joined the channel"},
    ]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("channels.json", '[{"name": "kitchen"}]')
        archive.writestr("users.json", '[{"name": "Ann"}]')
        archive.writestr("kitchen/2024-05-01.json", json.dumps(day))
        archive.extractall(tmp_path / "unpacked")
    for name in ("a.zip", "unpacked"):
        (row,) = read_table(tmp_path / name).table.to_pylist()
        assert row["text"].split() == ["see", "the", "rota", "&", "sign", "by", "10:30:00"]
        assert (row["channel"], row["body"]) == ("kitchen", day[0]["text"])
    assert "WARNING" not in caplog.text


def test_a_chatgpt_export_is_read_without_the_account(tmp_path):
    (tmp_path / "conversations.json").write_text(json.dumps([RECORDS["chatgpt"]]))
    (tmp_path / "user.json").write_text('{"email": "a@example.org"}')
    (tmp_path / "chat.html").write_text("<html></html>")
    assert read_texts(tmp_path) == [TALK]


def test_messenger_is_decoded_and_other_mojibake_is_warned_of(tmp_path, caplog):
    texts = ["Schöne Grüße 👋", "Größer als früher", "Für später"]
    garbled = [text.encode().decode("latin-1") for text in texts]
    messages = [{"sender_name": "Jo", "timestamp_ms": 1, "content": text} for text in garbled]
    thread = tmp_path / "inbox" / "jo_1"
    thread.mkdir(parents=True)
    (thread / "photo.png").write_bytes(b"\x89PNG")
    (thread / "message_1.json").write_text(json.dumps({"participants": [], "messages": messages}))
    assert read_texts(tmp_path / "inbox") == texts
    assert "garbled" not in caplog.text
    read_table(write_lines(tmp_path / "a.jsonl", [{"text": text} for text in garbled]))
    assert "looks garbled" in caplog.text


PEOPLE = [f"{first} {last}" for first in ("Ada", "Bo", "Cy", "Di") for last in ("Ek", "Fu", "Go")]
OPINIONS = [f"{a} {b} really" for a in ("screen", "menu", "sound") for b in ("lags", "fails")] * 2
VARIED = [f"{opinion} {person.lower()}" for opinion, person in zip(OPINIONS, PEOPLE, strict=True)]
STOCK = [f"We are sorry to hear this and will look into it soon. Ticket {n}" for n in range(12)]


@pytest.mark.parametrize(
    ("columns", "chosen"),
    [
        ({"developerNote2": STOCK, "review": VARIED}, "review"),
        ({"who": PEOPLE, "Feedback": ["slow", "fine", "too slow"] * 4}, "Feedback"),
        ({"who": PEOPLE, "story": [text * 3 for text in VARIED]}, "story"),
    ],
)
def test_names_and_stock_replies_are_not_taken_for_the_text(columns, chosen):
    assert choose_text_column(columns) == chosen


@pytest.mark.parametrize(
    "columns",
    [
        {"a": STOCK, "b": VARIED},
        {"message": STOCK, "b": VARIED},
        {"who": PEOPLE, "b": ["slow", "fine"] * 6},
        {"reply": [f"{text} " * 4 for text in VARIED], "content": OPINIONS},
    ],
)
def test_where_length_and_variety_disagree_the_user_is_asked(columns):
    with pytest.raises(InputError, match="Cannot tell which column"):
        choose_text_column(columns)


ODD_LINES = [
    *('{"text": "2024-05-01", "n": 3}', '{"text": "\\ud83d \\udc00", "n": null}', '{"text": 7}'),
    *('{"n": 1.50}', '{"n": 9007199254740993}', '{"n": true}', '{"n": 1, "n": 2}', '{"N": 1}'),
    *('{"note": 5}', '{"note": [1]}', '{"n": 1} {"n": 2}', '{"text": "a\tb"}', '{"n": 01}', ""),
    *('{"text": "\\udc00"}', '{"n": 1e2}', '{"n": -0}', '{"n": "1"}', '{"n": NaN}', "null"),
]


@pytest.mark.parametrize("odd", ODD_LINES)
def test_lines_that_are_parsed_in_blocks_give_what_single_ones_do(parse, monkeypatch, odd):
    lines = [json.dumps({"text": f"één {n}", "n": n, "note": None}) + "\n" for n in range(30)]
    content = "".join([*lines, odd + "\n", *lines])
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1500)
    singly = parse("a.jsonl", content, rejects="r")
    monkeypatch.setattr(json_blocks, "FEWEST_LINES", 1)
    assert json_blocks.parse_block(lines) is not None
    assert repr(parse("a.jsonl", content, rejects="r")) == repr(singly)
