"""Constants that shape the topics of a fit."""

from typing import NamedTuple

# The sketch and the anchors

DIMENSIONS = 1024  # The default width of the sketch. More brought no better topics.
CAPPED_LENGTH_QUANTILE = 0.99  # Longer documents weigh no more, so that no giant takes over.
CAPPED_MEDIANS = 50  # A small corpus has no such quantile below its longest, so this bounds it too.
CORE_WORDS = 16_000  # Only so many frequent words choose the directions. Rarer ones add noise.
MOST_CANDIDATES = (
    30_000  # With more candidate anchors, the driver's work would grow with the corpus.
)
ANCHOR_SHARE = (
    0.003  # An anchor is in this share of the documents, since a rare word's row is noise,
)
ANCHOR_DF_RANGE = 10, 150  # but within these numbers of them.
CANDIDATES_PER_TOPIC = 4  # A small corpus gets a lower bar, so that there is still this choice.
MOST_SURPLUS = 150  # So many further topics are found and then merged. More cost time for no gain.
FEWEST_DIRECTIONS = 200  # Q's diagonal is fitted inside at least so many leading directions,
DIAGONAL_WORDS = 3000  # on the heaviest words,
DIAGONAL_ROUNDS = 4  # in so many rounds, after which it hardly moves.
WORDS_PER_TOPIC = 20  # With fewer, the cells off the diagonal say too little to start from.
RECTIFYING_ROUNDS = 10  # The anchors stop changing after about so many.
MOST_RECTIFIED_WORDS = 2500  # The heaviest rows hold the anchors. The cost is this number squared.
STARTING_TOPICS_PER_WORD = 24  # Passes soon redraw a word's smaller shares, so a start omits them.

# The passes

SMOOTHING = 0.02  # These tokens are added to each word in each topic, since a zero never recovers.
SPARSE_SMOOTHING = 0.03  # In sparse passes, it lets a word into a topic that lacks it.
START_UNIGRAM_SHARE = 0.05  # This much of the corpus is mixed into a start, for the same reason.
MEAN_ALPHA = 0.02  # Passes use a sparse prior, which parts the topics better than the true one.
SWEEPS = 3  # A document's shares have nearly settled after so many sweeps.
OWN_REPEATS = (
    0.5  # Words come in bursts, so a word's other tokens count only in part for its topic.
)
LEAST_TOKEN_SHARE = (
    0.03  # A sparse pass drops a topic with less of a token than this times the best.
)
PAIRED_SHARE = 0.05  # A topic with less of a document does not count as occurring with the others.
FIRST_TOKENS = 40_000  # The first passes read this many tokens for each topic,
MOST_TOKENS = 100_000  # and all but the last at most this many, which estimate it well enough.
SAMPLE_GROWTH = 1.6  # The sample grows by this factor from pass to pass.
# In a large corpus of mixtures, passes read so many tokens for each topic, each time other ones.
ROTATING_TOKENS = (25_000,) * 8 + (50_000,) * 2
FEWEST_SIZED_TOPICS = 100  # Fewer topics get the sample of so many, which is cheap anyway.
FEWEST_SAMPLED_DOCUMENTS = 2000  # Long documents have many tokens, but few subjects each.
NEARLY_ALL_DOCUMENTS = 0.5  # A larger sample saves too little for what it costs in quality.
SURPLUS_PASSES = 3  # Surplus topics need so many passes to show which of them are alike.
MOST_AUTO_PASSES = 12  # After the merge, further passes gain almost nothing.
LEAST_PASS_GAIN = 0.002  # Passes stop when one lowers held-out perplexity by a smaller share.
HELD_OUT_SHARE = 0.05  # At most this share of the documents judges the passes,
HELD_OUT_TOKENS = 200_000  # and about this many tokens are enough.
FEWEST_JUDGES = 20  # Fewer held-out documents tell nothing,
FEWEST_JUDGED_TOKENS = 500  # nor do fewer tokens.

# Merging surplus topics


class Stakes(NamedTuple):
    """How the sizes of two topics weigh against their likeness, in the cost of merging them."""

    fixed: float  # In mean topics. Without it two small ones would be cheapest, however unrelated.
    empty_size: float  # A topic of under this share of the median size is merged first.


SURPLUS_STAKES = Stakes(fixed=0.4, empty_size=0.1)
SAME_SUBJECT_OVERLAP = 0.6  # Below this, a large topic must not swallow a small seeded one.
FAINT_PROBABILITY = 3e-4  # Fainter words are left out of a sparse overlap, and hardly change it.

# Sorting whole documents, for a few broad topics

MOST_SORTED_TOPICS = 40  # More topics are parts of documents, and are better found as such.
SORTED_DOCUMENTS_PER_TOPIC = 100, 600  # Sorting needs so many, and reads no more than so many,
MOST_SORTED_TOKENS = 4_000_000  # nor more tokens than these.
SORTED_EVIDENCE = 7  # A document's words weigh as so many, since they are not independent.
SORTED_LENGTH = 150  # A longer document counts as if it had so many tokens.
SORTED_PASSES = 2  # These follow the pruning.

# Short documents

SHORT_TOKENS = 30  # A document of up to so many tokens is usually about one thing.
FEWEST_SHORT_TOKENS = 0.1  # With a smaller share of the tokens, short ones are not worth a trial.
TRIAL_TOKENS_RANGE = 1_500_000, 10_000_000  # The trial's sample lies between these sizes,
TRIAL_DOCUMENTS_PER_TOPIC = 300  # and aims at so many documents for each topic.
PRUNING_ROUNDS = 4  # The surplus is halved so often, so that twins can take each other's documents,
PRUNING_PASSES = 2  # with so many passes between.
RIVAL_PASSES = 3  # Mixtures get so many passes to show that they predict better,
CLEAR_LEAD = 0.005  # by this share, since one topic labels better.
TRIAL_ALPHA_SUMS = 0.5, 2, 8  # Each side is scored under the best of these priors.
ORPHAN_SHARE = (
    0.1  # So much of a pruned topic's tokens is dealt to all, so that any can claim them.
)

# Many topics

BROAD_TOPICS = 50  # The sketch tells so many topics apart surely. More come from splitting them.
BROAD_PASSES = 5  # The broad fit is planned for so many passes,
SETTLING_PASSES = 2  # of which these follow its merge.
MOST_CHILDREN = 25  # A topic's own sketch parts no more than this many well in one step.
SPLIT_SURPLUS = 1.15  # A subject that two parents share comes out twice, and is then merged.
CHILD_SIZE_POWER = 0.8  # Children follow this power of a parent's size, so small subjects get some.
WORDS_PER_CHILD = 75  # A topic's sketch has rows for this many words for each child,
FEWEST_SPLIT_WORDS = 300  # and at least for these.
SPLIT_DIMENSIONS = 128  # That is wide enough for its children,
SPLIT_NON_ZEROS = 4  # with so many non-zeros in a row of P.
LEVEL_PASSES = 2  # Children need so many passes before they can be merged or split again.
MANY_PASSES = 4  # The last level gets so many,
MANY_ONE_TOPIC_PASSES = 6  # or more if documents have one topic, as they move more slowly.
LEVEL_TOKENS = 6_000_000  # A level reads at least this many tokens,
LEVEL_TOKENS_PER_TOPIC = 6000  # or this many for each topic,
LATE_SAMPLE_GROWTH = 3  # and the later passes so many times more.
STARVED_SIZE = 0.2  # A topic under this share of the median leaves subjects crowded in others.
MOST_STARVED = 0.02  # If a larger share starves, they are merged away and others are split,
MOST_REPAIRS = 3  # at most so often.
SPARSE_TRACE = 0.05  # Fewer tokens are dropped when a table is made sparse.

# Parting the subjects of a small topic

FEWEST_PARTED_TOPICS = 120  # With fewer, a topic is meant to be broader than one subject.
PARTING_TOKENS_PER_TOPIC = 10_000  # The driver looks at this many tokens for each topic,
MOST_PARTING_TOKENS = 8_000_000  # up to so many in all.
FEWEST_PARTED_PIECES = 20  # Fewer documents of a topic say too little of which words meet.
PARTING_WORDS = 30  # So many of a topic's words are sorted into groups.
LEAST_MEETING = 0.35  # Groups are unrelated if they have under this share of chance's meetings.
PURE_SHARE = 0.9  # A small topic whose main group has less of its evidence keeps only that.
SMALLEST_PARTED = 0.04  # Another group is tried as a topic if it has this share of a mean one.
PARTED_STAKES = Stakes(fixed=2, empty_size=0.04)  # The merges that follow spare small subjects.

# A consensus, stability and a sweep

CONSENSUS_PASSES = 1  # More would let the consensus drift as a single fit does.
UNRELATED_COSINE = 0.3  # Topics of two runs that are less alike do not stand for each other.
SWAP_ROUNDS = 2  # k-medoids hardly changes after these.
RESAMPLED_SHARE = 0.8  # A resample has enough documents for the same subjects, and differs enough.
RECURRING_COSINE = 0.8  # Topics this alike read as the same one.
SWEEP_HELD_OUT_SHARE = 0.1  # A sweep compares close values, so it holds out more than a fit.
ENOUGH_GAIN = 0.98  # A smaller k is preferred if it has this share of the best gain in likelihood.
LEAST_GAIN = 2 / 3  # With less, a few broad topics are stable but say too little.
STABLE_COSINE = 0.7  # Topics that recur this well are stable enough,
NEARLY_AS_STABLE = 0.05  # as are those within this of the best.
NEARLY_AS_COHERENT = 0.01  # A smaller difference in NPMI is noise.

# A fit from a stored sketch

SAMPLE_PASSES = 12  # Held-out text would stop passes that overfit the sample, which is then mended.
NEARLY_ALL_TOKENS = 0.98  # If the passes read this share, the sketch has nothing to add.
COMPLETION_RIDGE = (
    0.3  # In mean eigenvalues. It keeps the noise of weak directions out of contexts.
)
TRUSTED_TOKENS = 300  # Seen so often, a word's own counts weigh as much as the sketch.
NOISY_TOKENS = 10  # Up to so many, more tokens make a word's context surer.
COMPLETION_TILT = 0.3  # A context also holds a word's neighbours, so its own topics are favoured.
MANY_SHARED_DOCUMENTS = 0.2  # Sketches that share more of their documents probably overlap.
