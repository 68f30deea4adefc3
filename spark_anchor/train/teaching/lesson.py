"""A lesson: a sample of the corpus, with all that an encoder or the user has said of it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.census import Census
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.corpus.vectors import vectors_to_counts
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.text.reader import Counts
from spark_anchor.topics.document_model import ONE_TOPIC_IF_SHORT
from spark_anchor.topics.meaning import WordVectors
from spark_anchor.train.teaching.encoding import check_encoder
from spark_anchor.train.teaching.gathering import Supplied, count_supplied, gather_rows, plan_quota
from spark_anchor.train.teaching.learning_meaning import learn_meaning
from spark_anchor.train.teaching.sample import Sample, number_tags, review_texts
from spark_anchor.train.teaching.tags import warn_of_small_categories
from spark_anchor.tuning import teaching as tuning


@dataclass(frozen=True)
class Lesson:
    """What the starts of a fit may learn from, beside the corpus's counts."""

    sample: Sample
    word_vectors: WordVectors | None = None
    document_vectors: np.ndarray | None = None  # one for each of the sample's, if words have any
    embedded_rows: int = 0
    categories: list[str] = field(default_factory=list)
    tags: np.ndarray | None = None  # the number of each document's category, or -1
    warnings: list[str] = field(default_factory=list)

    @property
    def is_taught(self) -> bool:
        """Whether it has more than the cues, which the text itself supplies."""
        return self.word_vectors is not None or self.tags is not None


def check_teaching(documents: Documents, settings: FitSettings) -> Supplied:
    """Refuse what cannot be taught, before any counting. Returns what the user has supplied."""
    if settings.encoder and documents.embedding_column:
        raise InputError("An encoder makes embeddings of its own. Give it or yours, and not both.")
    if settings.encoder and documents.kind == "counts":
        raise InputError("--encoder reads text, not counts. Give the text, or embeddings.")
    if settings.encoder_rows and not (settings.encoder or documents.embedding_column):
        raise InputError("--encoder-rows has nothing to apply to. Add --encoder.")
    if not (settings.encoder or documents.is_annotated):
        return Supplied()
    if settings.passes == 0 or settings.k > tuning.MOST_TAUGHT_TOPICS:
        raise InputError(
            "An encoder, embeddings and categories need passes, and at most "
            f"{tuning.MOST_TAUGHT_TOPICS:,} topics. Lower -k, or leave out --refine-passes 0 and "
            "--method plain."
        )
    if documents.category_column and (settings.seed_words or settings.runs > 1):
        raise InputError(
            "Tagged rows already say what the topics are. Leave out --seed-words and --runs."
        )
    supplied = count_supplied(documents)
    categories = len(set(supplied.tags.name_categories().values()))
    if categories > settings.k:
        raise InputError(
            f"There are {categories:,} categories, and each needs a topic. Raise -k to "
            f"{categories:,}, or to {2 * categories:,} to leave room for what they lack."
        )
    if settings.encoder:
        with stage("encode", "Loading the encoder"):
            check_encoder(documents.rows, settings.encoder)
    return supplied


def prepare_lesson(
    documents: Documents,
    supplied: Supplied,
    lexicon: Lexicon,
    census: Census,
    settings: FitSettings,
) -> Lesson | None:
    """Return the lesson of a corpus that has been counted, or None if there is nothing to learn."""
    census.require_documents()
    wants_cues = documents.kind == "text" and _wants_cues(lexicon, census, settings)
    if not (settings.encoder or documents.is_annotated):
        if not wants_cues or settings.has_many_topics or lexicon.sampled_texts is None:
            return None
        rows = pa.table({"document": lexicon.sampled_texts[: tuning.SAMPLE_ROWS]})
        sample = _read_texts(rows, lexicon, settings, wants_cues)
        return Lesson(sample) if sample.cues else None

    with stage("sample", "Drawing a sample to learn from"):
        names = supplied.tags.name_categories()
        quota = plan_quota(supplied, names, census, settings.encoder_rows)
        used = lexicon.used_columns
        width = used.width if used else len(lexicon.reader.vocabulary)
        rows = gather_rows(documents, quota, width, settings.seed)
        if documents.kind == "text":
            sample = _read_texts(rows, lexicon, settings, wants_cues)
        elif documents.kind == "tokens":
            sample = Sample.read(rows, lexicon.reader)
        else:
            counts = vectors_to_counts(rows["document"].combine_chunks(), width)
            counts = counts[:, used.columns] if used else counts
            sample = Sample.from_counts(rows, Counts(counts, count_tokens(counts)))
    lesson = Lesson(sample)
    if settings.encoder or documents.embedding_column:
        meaning = learn_meaning(sample, documents.rows, lexicon.reader, settings)
        lesson = Lesson(sample, *meaning)
    return _add_tags(lesson, sorted(set(names.values()))) if names else lesson


def _wants_cues(lexicon: Lexicon, census: Census, settings: FitSettings) -> bool:
    """Say whether most documents are short, and the user has not chosen the words."""
    is_chosen = lexicon.is_fixed or settings.stop_words not in (None, ("auto",))
    if is_chosen or settings.topics_per_document == "several" or settings.passes == 0:
        return False
    return bool(ONE_TOPIC_IF_SHORT.has_one_topic(np.array(census.find_length_quantile(0.5))))


def _read_texts(rows: pa.Table, lexicon: Lexicon, settings: FitSettings, with_cues: bool) -> Sample:
    min_df = lexicon.filters.get("min_df", 1)
    cues, is_copy = review_texts(rows, lexicon.reader, int(min_df))
    if "category" in rows.column_names:  # What the user has supplied is never left out.
        is_copy &= pc.and_(rows["category"].is_null(), rows["embedding"].is_null()).to_numpy()
    if settings.drop_near_duplicates:
        rows = rows.filter(~is_copy)
    return Sample.read(rows, lexicon.reader, cues if with_cues else ())


def _add_tags(lesson: Lesson, categories: list[str]) -> Lesson:
    sizes = np.bincount(number_tags(lesson.sample, categories) + 1, minlength=len(categories) + 1)
    rows = dict(zip(categories, sizes[1:].tolist(), strict=True))
    usable = [name for name in categories if rows[name]]
    if sum(rows.values()) < tuning.FEWEST_TAGS:
        raise InputError(
            f"Only {sum(rows.values())} tagged rows have a word of the vocabulary. Tag about ten "
            "rows of each category."
        )
    tags = number_tags(lesson.sample, usable)
    return replace(lesson, categories=usable, tags=tags, warnings=warn_of_small_categories(rows))
