"""From documents to a sketch that can be stored and merged."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from spark_anchor.corpus.counting import count_documents, lift_filters
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.corpus.survey import Survey
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import stage
from spark_anchor.settings.base import Options
from spark_anchor.settings.fitting import StoredSketchSettings
from spark_anchor.sketch.agreement import add_stop_words, inherit_options, keep_given
from spark_anchor.sketch.memory import estimate_memory
from spark_anchor.sketch.mergeable import SUMS, LoadedBody, MergeableSketch
from spark_anchor.sketch.plan import plan_projection, plan_weighting
from spark_anchor.sketch.sample import count_sample_entries, draw_sample
from spark_anchor.sketch.sums import Weighting, sketch_corpus
from spark_anchor.text.reader import Reader


class Template(NamedTuple):
    """What `--like` copies from a sketch or a model."""

    settings: Options
    reader: Reader
    cap: int | None  # on a document's weight
    is_fixed: bool  # Its words keep their numbers.
    defaults: Options  # for the options that are not given


@dataclass(frozen=True)
class SketchPlan:
    """Settled options, so that a wrong one is refused before any document is read."""

    settings: StoredSketchSettings
    template: Template | None = None
    same_vocabulary: bool = False

    @classmethod
    def from_template(
        cls, template: Template, same_vocabulary: bool, options: Options
    ) -> "SketchPlan":
        """Plan a sketch that merges with the template's, and refuse options that would not."""
        made_with = template.settings
        if made_with.get("projection") == "none":
            made_with = made_with | {"projection": None, "dimensions": None}
        tokenizer = template.reader.tokenizer
        if add_stop_words(tokenizer, options) != tokenizer:
            raise InputError(
                "--like copies the stop words, and --stop-words has more, or --drop-words or "
                "--keep-words changes them. Leave it out here, and give it to the fit, which "
                "applies it to all the sketches."
            )
        options = inherit_options(options, made_with, tokenizer, "What --like names")
        settings = StoredSketchSettings(**template.defaults | keep_given(options))
        return cls(settings, template, same_vocabulary)

    def run(self, documents: Documents) -> MergeableSketch:
        """Count and sketch the documents."""
        template = self.template
        tokenizer = None
        words = None
        survey = None
        if template:
            tokenizer = template.reader.tokenizer
            if self.same_vocabulary:
                words = template.reader.vocabulary
            if documents.kind != "counts":
                survey = Survey.take(documents.prepare_for_pass())
            if survey and words is None and documents.kind == "text":
                # Days agree on phrases, but may bring new words.
                tokenizer = replace(tokenizer, dropped={}, unknown_phrases=())
                known = dict.fromkeys(template.reader.vocabulary, 0.0)
                tokenizer = survey.sample.teach(tokenizer, known, skipping=["phrases"])
        settings = lift_filters(self.settings, tokenizer is not None, words is not None)
        with count_documents(documents, settings, tokenizer, words) as (lexicon, corpus):
            if template and self.same_vocabulary:
                lexicon = replace(lexicon, is_fixed=template.is_fixed)
            if survey:
                lexicon = replace(lexicon, seen=survey.seen)
            return self._sketch(lexicon, corpus)

    def _sketch(self, lexicon: Lexicon, corpus: Corpus) -> MergeableSketch:
        census = corpus.census
        census.require_documents()
        corpus.rows.check_memory(estimate_memory(self.settings, corpus.width), corpus.width)
        settings = replace(self.settings, projection=self.settings.projection or "striped")
        projection = plan_projection(settings, 1, corpus.width)
        recorded = replace(settings, dimensions=projection.dimensions).to_json()
        weighting = plan_weighting(settings, census)
        if self.template and self.template.cap and weighting.cap:
            weighting = Weighting(weighting.kind, self.template.cap)

        with stage("sketch", "Sketching"):
            keys = hash_words(lexicon.reader.keys, settings.seed)
            task_bytes = settings.task_memory * 10**6
            sketch = sketch_corpus(corpus, keys, projection, weighting, task_bytes)
            tokens = corpus.count_words().tokens
        with stage("sample", "Sampling documents"):
            sample = draw_sample(corpus, sketch, count_sample_entries(recorded))
        sums = dict(zip(SUMS, [*sketch.sums.T, tokens], strict=True))
        words = pa.table({"word": lexicon.reader.terms, **sums})
        summary = census.summarize() | {"sample_documents": len(sample.keys), "words": len(words)}
        return MergeableSketch(
            settings=recorded,
            summary=summary,
            tokenizer=lexicon.reader.tokenizer,
            weighting=weighting,
            is_fixed=lexicon.is_fixed,
            fingerprints=lexicon.list_fingerprints(census),
            seen=lexicon.seen,
            body=LoadedBody(words, sample, sketch.products, sketch.compute_middle()),
        )
