"""Constants that shape what a sample teaches: cues, an encoder's meaning, and categories."""

from typing import NamedTuple


class Balance(NamedTuple):
    """How a study weighs its evidence. `train/study.py` has the formula."""

    tokens: float  # Every document's words weigh as so many, since they are not independent.
    pull: float  # the weight of the cosine with a topic's centroid
    weight_power: float  # Below 1, common words have more of a say.


# The sample

SAMPLE_ROWS = 60_000  # So many documents show a few hundred subjects well,
SAMPLE_TOKENS = 3_000_000  # and long ones are limited by their tokens.
SAMPLED_CHARACTERS = 20_000  # More of one document tells little more of its subject.
MOST_TAUGHT_TOPICS = 2000  # A study's tables are dense.

# Cues

FEWEST_CUE_DOCUMENTS = 5  # A rarer word tells nothing, and may be private.
MOST_CUES = 1000  # The function words of several languages fit in so many.
WITH_CUES = Balance(tokens=8, pull=0, weight_power=0.6)
CUE_PASSES = 20  # Cues are weak evidence, so the topics move slowly.
CUE_ROUNDS = 3  # The rates have settled after so many.
CUE_PRIOR_TOKENS = 5  # A topic's rates start as the corpus's, with this weight.
TAUGHT_TOKENS = 2  # A word that the sample had more often keeps the topics that it was taught.

# An encoder

ENCODED_ROWS = 20_000  # More rows hardly improve the words' vectors,
ENCODED_CHARACTERS = 4_000_000  # and this bounds the cost for long ones.
OPENING_CHARACTERS = 1000  # An encoder reads about so much of a document.
ENCODED_WORDS = 20_000  # Rarer words have few tokens, and take their vectors from documents.
FEWEST_EMBEDDED = 20  # Fewer embeddings show no directions.
DIRECTIONS = 128  # Further principal directions are mostly noise.
RIDGE = 1.0  # A word's own embedding weighs as much as a document of only that word.
RIDGE_STEPS = 12  # More steps of conjugate gradients change no cluster.
WITH_MEANING = Balance(tokens=3, pull=10, weight_power=1)
# Its words draw a text to its own language's topics, so they get almost no say.
ACROSS_LANGUAGES = Balance(tokens=0.1, pull=30, weight_power=1)
OTHER_LANGUAGES_SHARE = 0.05  # A corpus with fewer documents in other languages has only one.
SEEDING_ROWS = 10_000  # k-means++ looks at so many documents.
CLUSTERING_ROUNDS = 12  # Passes follow, so k-means need not converge.
CANDIDATE_PASSES = 8  # Each kind of topic settles for so long before they compete.
PRUNING_STEPS = 3  # A round drops one in so many of the surplus, so that twins do not both go.
MEANING_PASSES = 8  # These follow the pruning.
SEED_HINT = 5  # A seed word outweighs all but the clearest evidence.
FEWEST_OF_A_LANGUAGE = 50  # The mean of fewer embeddings is a subject, and not a language.

# New words in an update

NEIGHBOUR_WORDS = 5000  # A new word is compared with so many of the commonest known ones,
NEIGHBOURS = 5  # and takes the topics of the nearest,
NEIGHBOUR_COSINE = 0.45  # if their centred embeddings are so alike. Unrelated words have under 0.3.
NEIGHBOUR_POWER = 8  # of the cosine, so that one synonym outweighs some loose relatives.
SYNONYM_COSINE = 0.7  # A word so like a known one is no sign of a new subject.
PLACED_TOKENS = 20  # Its place weighs as so many of its tokens at most.

# Categories

FEWEST_TAGS = 5  # A category with fewer rows cannot even be in every fold.
FOLDS = 5
CLASSIFIER_PENALTY = 0.05  # It is light, since the rows have unit length.
CLASSIFIER_STEPS = 80  # The opinions hardly change after so many.
OPINION_WEIGHT = 2  # The penalty makes the classifier too modest by about this factor.
WITH_TAGS = Balance(tokens=8, pull=0, weight_power=1)
SORTING_PASSES = 6
JUDGED_TOKENS = 8  # A longer document is no surer of its category than one of so many tokens.
LATENT_DIRECTIONS = 100  # With no encoder, documents are clustered in so many of their own.
TAGS_PER_CLUSTER = 4  # A small cluster expects so many, so that to have none means something.
MOST_SMALL_CLUSTERS = 300
CLUSTERINGS = 4
CLUSTER_PASSES = 6
OUTSIDE_LOG_ODDS = -2.25  # Most clusters are inside a taxonomy.
DOUBT_WEIGHT = 4  # These log odds are added where the classifier has no opinion at all.
STRAY_TAGS = 0.15  # A cluster outside has this share of the expected tags, as it is not pure.
MOST_VERDICT = 3  # No one clustering may overrule the others.
OUTSIDE_PRIORITY = 1.5  # To part what is new tells a user more than to part a category.
OUTSIDE_HINT = 4  # A document's small cluster says so much for or against a free topic.
CALIBRATION_PENALTY = 0.5  # With few rows, even odds stay near a half.
LEAST_SLOPE = 0.05  # Higher odds always mean more confidence.

# Corrections

MOST_CORRECTIONS = 10_000  # Of more tagged rows, an update takes a sample.
CORRECTION_ROUNDS = 12  # Each moves more tokens than the last,
CORRECTION_GROWTH = 1.5  # by this factor,
MOST_MOVED = 0.05  # but at most this share of all tokens, lest rows that were right go wrong.
CORRECTED_SHARE = 0.8  # A corrected row should have this posterior for its category.
ADOPTING_SHARE = 0.6  # A category takes over a free topic if it has this share of its tagged rows,
ADOPTING_ROWS = 3  # and at least so many.
