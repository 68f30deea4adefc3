"""Run the manual's Python and its `spark-anchor` commands, page by page, on generated files."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest

import spark_anchor
from spark_anchor.cli.main import main
from tests.manual import PAGES, commands, examples, page_name
from tests.planted import plant
from tests.train.teaching.desk import encode

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")]

CORPUS = plant(k=10, size=400, documents=700, spread=0.3)
CORPUS.words[:6] = "fleet", "ships", "bank", "nasa", "orbit", "hockey"
OWN_TESTS = {"crawl", "deployment", "reference"}  # The reference has only signatures.
ENGLISH = (
    "this is what we have been and they were not there with all of it the for that but you your "
    "from when which would about"
)
GERMAN = (
    "das ist nicht der und die sie wir haben mit auf für von dem den ein eine auch aber oder wenn "
    "sich sind wird bei nach aus"
)
RUN = [
    page
    for page in PAGES
    if page.stem not in OWN_TESTS
    and any(kind == "python" or commands(text, "spark-anchor ") for kind, text in examples(page))
]


@pytest.fixture(scope="module")
def table():
    rows = pd.DataFrame({"text": CORPUS.texts}).rename_axis("id").reset_index()
    year, label = 2000 + rows.id % 9, "label " + (rows.id % 3).astype(str)
    rows = rows.assign(year=year, date=year.astype(str) + "-05-17", author=label, product=label)
    return rows.assign(title=label, body=rows.text, lang="en")


@pytest.fixture(scope="module")
def model(table):
    return spark_anchor.fit_topics(table.text, k=10)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, table, model):
    folder = tmp_path_factory.mktemp("inputs")
    table.to_csv(folder / "reviews.csv", index=False)
    later = table.assign(text=table.text + " " + np.roll(table.text, 1))
    later[::3].to_csv(folder / "new-reviews.csv", index=False)
    tickets = table.assign(team=CORPUS.mixtures.argmax(axis=1) % 3)
    tickets.assign(team=tickets.team.where(table.id < 200)).to_csv(folder / "tickets.csv")
    tickets[200:220].to_csv(folder / "corrections.csv")
    tickets[220:300].to_csv(folder / "checked.csv")
    shuffle = np.random.default_rng(0).permutation  # or they would be left out, as a footer is
    frames = [" ".join(shuffle((ENGLISH, GERMAN)[row % 2].split())) for row in table.id]
    table.assign(text=table.text + " " + frames).to_csv(folder / "feedback.csv")
    model.save(folder / "demo-output/model")
    speakers = table.author.replace({"label 0": "Ronald Reagan"})
    addresses = table.assign(year=1900 + table.id % 90, president=speakers)
    addresses.to_parquet(folder / "demo-output/mixtures.parquet")
    table.to_parquet(folder / "corpus.parquet")
    table.to_parquet(folder / "news.parquet")
    table[::2].to_parquet(folder / "monday.parquet")
    table.to_parquet(folder / "last-month.parquet")
    later[1::2].assign(date="2024-01-02").to_parquet(folder / "tuesday.parquet")
    for day in range(3):
        (folder / f"news/day=2024-01-0{day + 1}").mkdir(parents=True)
        table[day::3].to_parquet(folder / f"news/day=2024-01-0{day + 1}/part.parquet")
    cells = CORPUS.counts.tocoo()
    lines = [*cells.shape, cells.nnz]
    lines += map("{} {} {:.0f}".format, cells.row + 1, cells.col + 1, cells.data)
    text = "".join(f"{line}\n" for line in lines)
    (folder / "docword.kos.txt.gz").write_bytes(gzip.compress(text.encode()))
    (folder / "vocab.kos.txt").write_text("\n".join(CORPUS.words))
    return folder


def test_every_recipe_is_run():
    assert {"tickets", "feed", "comparing"} <= set(map(page_name, RUN))  # crawl has its own test


@pytest.mark.parametrize("page", RUN, ids=page_name)
def test_examples_run(page, spark, inputs, table, model, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "page"))
    # test_real_encoder.py runs a real one.
    monkeypatch.setattr("spark_anchor.train.teaching.encoding.load_encoder", lambda _: encode)
    model.save("model")
    frame = spark.read.parquet(str(inputs / "news.parquet"))
    frame.createOrReplaceTempView("news")
    names = {name: getattr(spark_anchor, name) for name in spark_anchor.__all__}
    names |= {"spark": spark, "frame": frame, "table": table, "texts": CORPUS.texts, "model": model}
    names |= {"topic_word": CORPUS.topics, "vocabulary": CORPUS.words, "alpha": 0.1}
    for kind, text in examples(page):
        if kind == "python":
            code = text.replace("hdfs:///", f"viewfs://test/data/{page.stem}/")
            exec(compile(code, page.name, "exec"), names)
        for arguments in commands(text, "spark-anchor "):
            if any("://" in argument for argument in arguments):  # a server or a store of yours
                continue
            if arguments[0] == "fit":  # a page's fits are alternatives, with one output
                arguments.append("--overwrite")
            assert main(arguments) == 0, arguments
