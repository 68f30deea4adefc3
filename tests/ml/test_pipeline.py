import inspect
import json

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.clustering import LDA, LocalLDAModel
from pyspark.ml.feature import CountVectorizer, Tokenizer
from pyspark.ml.linalg import DenseVector, Vectors
from pyspark.ml.util import DefaultParamsWriter

from spark_anchor import AnchorLDA, AnchorLDAModel, InputError, TopicModel, TopicWarning, fit_topics
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.stop_words import StopLists
from tests.planted import assert_same_topics, plant

CORPUS = plant(size=1500, documents=1000, spread=0.5)
ROUNDING = 1e-6  # the solver works in float32, and two processes can round differently
TEXTS = [*CORPUS.texts, None, "", "the of", CORPUS.words[0]]


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(list(enumerate(TEXTS)), "`row.id` int, text string").repartition(7)


@pytest.fixture(scope="module")
def model(frame):
    return AnchorLDA(k=4, inputCol="text").fit(frame)


def mixtures(rows):
    return np.array([list(row["topicDistribution"]) for row in rows])


def assert_same_rows(rows, expected):
    np.testing.assert_allclose(mixtures(rows), mixtures(expected), atol=ROUNDING)
    for name in ("topTopic", "topicId", "knownTokens", "unknownTokens"):
        assert [row[name] for row in rows] == [row[name] for row in expected]


@pytest.mark.connect
def test_spark_and_fit_topics_give_the_same_model(model):
    local = fit_topics(TEXTS, k=4)
    assert_same_topics(model.topicModel, local)
    assert model.topicModel.settings["projection"] == "striped"
    assert model.topicModel.summary | {"seconds": 0} == local.summary | {"seconds": 0}
    np.testing.assert_array_equal(model.topicsMatrix().toArray(), model.topicModel.topic_word.T)


@pytest.mark.connect
def test_transform_keeps_every_row_and_equals_local_inference(model, frame):
    rows = sorted(model.transform(frame).collect())
    expected = model.topicModel.infer(TEXTS).to_pylist()
    assert [row.text for row in rows] == TEXTS
    assert isinstance(rows[0].topicDistribution, DenseVector)
    assert_same_rows(rows, expected)


def test_a_clash_of_columns_needs_a_prefix(model, frame):
    once = model.transform(frame)
    with pytest.raises(InputError, match="already has a column 'topicDistribution'"):
        model.transform(once)
    assert "new_topTopic" in model.transform(once, {model.outputPrefix: "new_"}).columns


@pytest.mark.connect
def test_udf_works_in_sql_and_in_a_stream(spark, model, tmp_path):
    expected = model.topicModel.infer(TEXTS[:5], alpha=2).to_pylist()
    spark.udf.register("topics", model.udf(alpha=2))
    row = spark.sql(f"SELECT topics('{TEXTS[0]}') AS t").first()
    assert_same_rows([row.t], expected[:1])

    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_text("\n".join(TEXTS[:5]))
    stream = spark.readStream.text(str(tmp_path / "in")).withColumn(
        "t", model.udf(alpha=2)("value")
    )
    writer = stream.writeStream.format("memory").queryName("scored").trigger(availableNow=True)
    writer.option("checkpointLocation", str(tmp_path / "state")).start().awaitTermination(120)
    assert_same_rows([row.t for row in spark.table("scored").collect()], expected)


@pytest.mark.connect
def test_scores_equal_local_ones(model, frame):
    scores, local = model.evaluate(frame), model.topicModel.evaluate(TEXTS)
    for name in ("documents", "known_tokens", "perplexity", "npmi", "umass"):
        assert getattr(scores, name) == pytest.approx(getattr(local, name))
    assert model.logLikelihood(frame) == pytest.approx(
        -model.logPerplexity(frame) * local.known_tokens
    )


@pytest.mark.connect
def test_a_pipeline_for_mllib_works_saves_and_loads(spark, frame, viewfs_folder):
    documents = frame.where("text IS NOT NULL").coalesce(2)
    with pytest.warns(TopicWarning, match="maxIter has no effect"):
        lda = AnchorLDA(k=4, maxIter=10, seed=1, featuresCol="counts").setRefinePasses(1)
    counter = CountVectorizer(inputCol="words", outputCol="counts")
    pipeline = Pipeline(stages=[Tokenizer(inputCol="text", outputCol="words"), counter, lda])
    pipeline.save("viewfs://test/data/unfitted")
    fitted = Pipeline.load("viewfs://test/data/unfitted").fit(documents)
    words, model = fitted.stages[1].vocabulary, fitted.stages[2]
    assert model.vocabSize() == len(words)
    first = model.describeTopics(3).first()
    assert first.terms == [str(index) for index in first.termIndices]
    named = model.setVocabulary(words).describeTopics(3).first()
    assert named.terms == [words[index] for index in first.termIndices]
    assert named.anchor == words[int(first.anchor)]

    fitted.save("viewfs://test/data/fitted")
    loaded = PipelineModel.load("viewfs://test/data/fitted")
    assert (loaded.stages[2].uid, loaded.stages[2].getK()) == (model.uid, 4)
    result = loaded.transform(documents).withColumn("t", model.udf()("counts")).collect()
    expected = model.topicModel.infer([row.words for row in result]).to_pylist()
    np.testing.assert_allclose(mixtures(result), mixtures(expected), atol=ROUNDING)
    np.testing.assert_allclose(mixtures(row.t for row in result), mixtures(expected), atol=ROUNDING)
    folder = next((viewfs_folder / "fitted" / "stages").glob("2_*"))
    assert_same_topics(TopicModel.load(folder), model.topicModel)
    # Saved pipelines name these paths, so they are part of the format.
    metadata = json.loads((folder / "metadata" / "part-00000").read_text())
    assert metadata["class"] == "spark_anchor.ml.model.AnchorLDAModel"
    assert AnchorLDA.__module__ == "spark_anchor.ml.estimator"


@pytest.mark.connect
def test_either_class_overwrites_and_loads_what_the_other_saved(model, tmp_path):
    model.save(str(tmp_path))
    with pytest.raises(InputError, match="already exists"):
        model.save(str(tmp_path))
    TopicModel.from_topics(np.eye(3)).save(tmp_path, overwrite=True)
    assert AnchorLDAModel.load(str(tmp_path)).getK() == 3
    model.write().overwrite().save(str(tmp_path))
    assert AnchorLDAModel.load(str(tmp_path)).getInputCol() == "text"


@pytest.mark.parametrize(
    ("values", "message"), [([1, 0.5, 0], "row 1 of partition 0 has 0.5"), ([1, 2], "size 2")]
)
def test_vectors_that_are_not_counts_are_refused_by_row(spark, values, message):
    rows = [(Vectors.dense([1, 2, 3]),), (Vectors.dense(values),)]
    with pytest.raises(InputError, match=message):
        AnchorLDA(k=2).fit(spark.createDataFrame(rows, ["features"]).coalesce(1))


def test_all_of_mllibs_parameters_and_methods_exist():
    for name in inspect.signature(LDA).parameters:
        assert AnchorLDA().hasParam(name)
    for ours, theirs in ((AnchorLDA, LDA), (AnchorLDAModel, LocalLDAModel)):
        assert [name for name in dir(theirs) if name[0] != "_" and not hasattr(ours, name)] == []


def test_params_are_checked_when_set_and_copied():
    with pytest.raises(InputError, match="`density` must be"):
        AnchorLDA(density=2)
    with pytest.raises(InputError, match="Did you mean 'minDF'"):
        AnchorLDA(min_df=2)
    lda = AnchorLDA(minDf=2, maxDF=1.0, stopWords="none")
    copy = lda.copy({lda.k: 7})
    assert (copy.getK(), lda.getK(), copy.getMinDF(), copy.getStopWords()) == (7, 10, 2, ["none"])
    assert isinstance(copy.getMaxDF(), float)


@pytest.mark.connect
def test_stop_words_mean_the_same_after_saving(spark, tmp_path):
    def meaning(lda):
        lists = StopLists.parse(lda._settings(WordSettings).stop_words)
        return lda.getStopWords(), lists.languages, lists.words

    as_word, as_language = (["it"], [], {"it"}), (["it"], ["it"], set())
    stages = [AnchorLDA(stopWords=["it"]), AnchorLDA(stopWords="it").copy()]
    assert list(map(meaning, stages)) == [as_word, as_language]
    Pipeline(stages=stages).save(str(tmp_path / "now"))
    loaded = Pipeline.load(str(tmp_path / "now")).getStages()
    assert list(map(meaning, loaded)) == [as_word, as_language]
    DefaultParamsWriter(stages[0]).save(str(tmp_path / "then"))  # as release 0.2.0 saved it
    assert meaning(AnchorLDA.load(str(tmp_path / "then"))) == as_language
