"""`name`, against a server on loopback that speaks the OpenAI protocol."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor import InputError, LanguageModel, TopicModel, TopicWarning
from spark_anchor.cli.main import main
from spark_anchor.report.chat import Unanswered
from spark_anchor.report.questions import NAME_CHARACTERS, read_name
from tests.planted import plant

CORPUS = plant(k=9, documents=200)
MODEL = TopicModel.from_topics(
    CORPUS.topics + CORPUS.topics[[0, 1, 2] * 3] * 0.7, CORPUS.words, 0.1
)
QUESTIONS = 9 + 3  # for the topics and the branches
KEY = "dummy-key-for-tests"


def complete(text, reason="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": reason}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = self.server.asked
        asked.append({"path": self.path, "key": self.headers["Authorization"], **body})
        status, reply, *headers = self.server.answer(len(asked)) or complete(f"Name {len(asked)}")
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("spark_anchor.report.chat.PAUSES", (0.01, 0.01))
    MODEL.save("model")
    (tmp_path / "in.txt").write_text("\n".join(CORPUS.texts))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        server.answer = lambda number: None
        server.handle_error = lambda *_: None  # A client that has timed out is gone.
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def name(server, *more):
    return main(["name", "model", *more, "--endpoint", server.url, "--llm", "tiny"])


def stored_names(path="model"):
    return TopicModel.load(path).tree.nodes()["name"].to_pylist()


def count_named():
    return sum(each.startswith("Name ") for each in stored_names())


@pytest.mark.parametrize("engine", ["local", pytest.param("spark", marks=pytest.mark.spark)])
def test_each_topic_and_branch_is_asked_about_once(server, engine, tmp_path, capsys, request):
    if engine == "spark":
        request.getfixturevalue("spark")
    assert main(["rename", "model", "2=Mine"]) == 0
    assert name(server, "in.txt", "--engine", engine, "--summary", "run.json") == 0
    assert len(server.asked) == count_named() == QUESTIONS - 1
    named = TopicModel.load("model")
    assert named.topic_names[2] == "Mine"
    assert named.topics.names.count(None) == 8  # so that an update does not hold them
    first, *_, last = server.asked
    assert (first["path"], first["model"]) == ("/v1/chat/completions", "tiny")
    assert first["key"] == f"Bearer {KEY}"
    assert "passages:\n- zq" in first["messages"][-1]["content"]
    assert "\n- Name " in last["messages"][-1]["content"]

    output = capsys.readouterr()
    assert f"Sending to tiny at {server.url}" in output.err
    assert "5 passages" in output.err
    assert KEY not in output.out + output.err
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in path.read_bytes() for path in files)

    assert name(server) == 0
    assert len(server.asked) == QUESTIONS - 1
    assert main(["edit", "model", "--undo"]) == 0
    assert count_named() == 0


def test_nothing_is_sent_without_the_endpoint(server, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert main(["name", "model", "--llm", "tiny"]) == 2
    assert "--endpoint is required" in capsys.readouterr().err
    assert server.asked == []


def test_one_reply_to_everything_gives_distinct_names(server):
    server.answer = lambda number: complete('Name: "Cards".')
    assert name(server) == 0
    assert len(server.asked) == len(set(stored_names())) == QUESTIONS
    named = TopicModel.load("model")
    assert all(each.startswith("Cards") for each in named.topic_names)
    assert named.coarsen(3).topic_names[named.tree.groups(3)[0]].startswith("zq")


def test_passing_faults_are_waited_out(server, monkeypatch):
    pauses = []
    monkeypatch.setattr("spark_anchor.report.chat.sleep", pauses.append)
    faults = {2: (429, {}, ("Retry-After", "7")), 4: (503, {}), 8: (200, b"<html>")}
    server.answer = lambda number: time.sleep(1.5) if number == 6 else faults.get(number)
    assert name(server, "--timeout", "0.5") == 0
    assert count_named() == QUESTIONS
    assert pauses[:2] == [7, 0.01]


@pytest.mark.parametrize(("status", "code"), [(429, 1), (401, 2)])
def test_a_run_that_stops_keeps_its_names_and_the_next_goes_on(server, capsys, status, code):
    server.answer = lambda number: (status, {"error": f"bad key {KEY}"}) if number > 4 else None
    assert name(server) == code
    errors = capsys.readouterr().err
    assert "has 4 of the 12 names" in errors
    assert KEY not in errors
    assert count_named() == 4
    server.answer = lambda number: None
    before = len(server.asked)
    assert name(server) == 0
    assert len(server.asked) - before == QUESTIONS - 4
    assert count_named() == QUESTIONS


def test_an_interrupted_run_keeps_its_names(server, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr("spark_anchor.report.chat.sleep", interrupt)
    server.answer = lambda number: (503, {}) if number > 2 else None
    assert name(server) == 1
    assert count_named() == 2


@pytest.mark.parametrize("bad", ["", None, "word " * 30, KEY, ["a list"]])
def test_a_bad_reply_leaves_the_default_name(server, capsys, bad):
    server.answer = lambda number: complete(bad) if number in (2, 3) else None
    assert name(server) == 0
    assert "1 of 12 topics and branches keep" in capsys.readouterr().err
    assert TopicModel.load("model").topic_names[1] == MODEL.topic_names[1]
    assert count_named() == QUESTIONS - 1


@pytest.mark.parametrize("refusal", [(400, {}), complete("<think>So", "length")])
def test_a_reasoning_model_is_asked_without_limits(server, refusal):
    server.answer = lambda number: refusal if "max_tokens" in server.asked[-1] else None
    assert name(server) == 0
    assert len(server.asked) == QUESTIONS + 1


def test_a_wrong_address_is_explained_and_changes_nothing(server, capsys):
    server.answer = lambda number: (307, {}, ("Location", f"{server.url}/elsewhere"))
    assert name(server) == 2
    assert len(server.asked) == 1
    server.answer = lambda number: (200, b"<html>")
    assert name(server) == 2
    assert capsys.readouterr().err.count("Check --endpoint and --llm") == 2
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server.url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert name(server) == 2
    assert "Cannot reach" in capsys.readouterr().err
    assert stored_names() == MODEL.tree.nodes()["name"].to_pylist()
    for endpoint in "localhost:8000", "file:///tmp/x", "http://me:secret@localhost":
        with pytest.raises(InputError, match="endpoint") as raised:
            LanguageModel(endpoint=endpoint, llm="tiny")
        assert "secret" not in str(raised.value)


def test_python_returns_the_finished_names_and_they_last_through_edits(server):
    llm = LanguageModel(endpoint=server.url, llm="tiny")
    server.answer = lambda number: (500, {}) if number > 3 else None
    with pytest.warns(TopicWarning, match="3 of the 12"):
        named = MODEL.name_topics(llm, CORPUS.texts)
    server.answer = lambda number: None
    named = named.name_topics(llm)
    assert named.topic_names[:3] == ["Name 1", "Name 2", "Name 3"]
    assert named.drop_topics([8]).topic_names == named.topic_names[:8]


def test_a_stored_level_can_be_named(server):
    MODEL.coarsen(6).save("broad")
    assert main(["name", "broad", "--endpoint", server.url, "--llm", "tiny"]) == 0
    assert all(each.startswith("Name ") for each in stored_names("broad"))


def test_a_reply_stays_text(server, capsys):
    server.answer = lambda number: complete(f"=SUM({number})\x1b[2J<b>")
    assert name(server) == 0
    assert "\x1b" not in capsys.readouterr().out
    assert main(["topics", "model", "--as", "csv"]) == 0
    assert ",'=SUM(1)[2J<b>," in capsys.readouterr().out


@pytest.mark.parametrize(
    "reply",
    [
        "C# builds",
        '"C# builds"',
        "**Name:** C# builds.",
        "Here is a name:\n\n## C# builds\nIt fits, because",
        'The topic is "C# builds".',
    ],
)
def test_a_name_is_read_from_what_surrounds_it(reply):
    assert read_name(reply) == "C# builds"


@given(st.text(max_size=80))
def test_any_reply_gives_a_short_printable_name_or_none(reply):
    try:
        found = read_name(reply)
    except Unanswered:
        return
    assert 0 < len(found) <= NAME_CHARACTERS
    assert found.replace("\u200c", "").replace("\u200d", "").isprintable()
