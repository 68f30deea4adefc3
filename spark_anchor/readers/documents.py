"""From paths to a DataFrame of documents."""

import glob
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from spark_anchor.errors import InputError
from spark_anchor.model.files import scheme
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.spark.files import HadoopFiles


@dataclass(frozen=True)
class Documents:
    frame: DataFrame
    column: str
    vocabulary: list[str] | None = None


def check_inputs(inputs: list[str], settings: InputSettings | None = None) -> None:
    for path in inputs:
        if not scheme(path) and not glob.glob(path):
            raise InputError(f"{path} does not exist. Check the path.")


def read_documents(spark: SparkSession, inputs: list[str], settings: InputSettings) -> Documents:
    check_inputs(inputs)
    files = HadoopFiles(spark)
    paths = [files.qualified(path) for path in inputs]
    suffix = settings.format or inputs[0].rpartition(".")[2]
    if suffix == "parquet":
        frame = spark.read.parquet(*paths)
    elif suffix in ("json", "jsonl"):
        frame = spark.read.json(paths)
    elif suffix == "csv":
        frame = spark.read.csv(paths, header=True, multiLine=True, escape='"')
    else:
        whole = files.kind(paths[0]) == "folder"
        frame = spark.read.text(paths, wholetext=whole).toDF("text")
    if settings.where:
        frame = frame.where(settings.where)
    column = (settings.text_col or ["text"])[0]
    if column not in frame.columns:
        raise InputError(f"There is no column {column!r}. Name one with --text-col.")
    return Documents(frame, column)
