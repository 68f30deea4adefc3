"""Constants that shape an update or an edit."""

# Rows and words

FORGOTTEN_WEIGHT = 0.01  # A row or an input that weighs less may be given again.
LEAST_CHANCE = 1e-5  # Short rows that recur with a smaller chance are repeats, and not new.
FEWEST_RECURRENCES = 5  # Fewer recurring rows are no evidence of an overlap.
MOST_REPEATS = 0.1  # A feed repeats a few per cent from day to day, which must not stop a job.
MOST_WAITING_WORDS = 50_000  # So many words that are still too rare are followed across updates,
LEAST_WAITING_DF = 0.3  # until they have faded to this many documents.
FADED_WORD_TOKENS = 0.2  # A word that has fewer remembered tokens leaves the vocabulary.
NEW_WORD_TOKENS = 0.1  # A new word starts with so few, dealt to all topics, so documents place it.
FEWEST_DOCUMENTS_OF_A_LANGUAGE = 2  # A word in fewer is no sign of a new language.

# Forgetting

MOST_FORGOTTEN_PER_ROW = 20  # An update forgets at most so many rows for each that it brings.
STRAY_DATES = 0.01  # So many of an input's dates, at each end, may be wrong.
RECENT_SHARE = 0.1  # The latest input is this share of the memory: three days of a month.

# Passes

PASSES_PER_SHARE = 10  # The larger the input is beside the memory, the longer it takes to settle.
MOST_PASSES = 6  # Further passes change almost nothing.
PASSES_WITH_NEW_TOPICS = 3  # A new topic needs so many to gather its documents.
LEAST_LEFT_TO_OLD_TOPICS = 0.02  # They keep this share of a new topic's words, to win them back.

# New subjects

NOVELTY_TOKENS = 2_000_000  # New subjects are sought in a sample of this size, on the driver.
MOST_NEW_TOPICS = 5  # An update adds so many, or a tenth of k, so that one odd day cannot flood it.
YOUTH = 0.6  # A story brings words that are not a new one, until so much of the memory is renewed.
MOST_SURGES = 1000  # So many surging words are followed from update to update,
LASTING_SHARE = 0.002  # each while it has been in this share of the documents since it began.
LARGE_SIZE = 0.05  # A subject needs no second update if it has this share of a mean topic's size,
LARGE_SHARE = 0.015  # or this share of the input's documents,
LARGE_DOCUMENTS = 40  # and at least so many.
SURGE_RATIO = 3  # A word surges if it is so many times as frequent as the memory predicts.
LEADER_RATIO = 8  # A common word swings by less with the calendar, and so leads no subject.
LEAST_SURGE_SCORE = 50  # Chance alone does not give a group of words this score.
FEWEST_LEADER_DOCUMENTS = 10  # A subject's leading word is in at least so many documents,
LEADER_SHARE = 0.004  # and in this share of those since it began to surge,
ENOUGH_LEADER_DOCUMENTS = 100  # though never more than this many are asked for.
FEWEST_DOCUMENTS_NOW = 3  # So many must be in the input, to show which words go with it.
MOST_LEADERS = 30  # Weaker words seldom lead a subject of their own.
JOINING_ROUNDS = 2  # Twice, a subject takes in the words that surge with it,
JOINING_SHARE = 0.33  # if it has this share of their documents.
HEAD_WORDS = 5  # So many words mark a story.
WEAKEST_HEAD = 0.1  # A word with a smaller share of the best one's mark is not among them.
NAME_SHARE = 0.15  # Documents continue a story if this share has its first word,
STORY_SHARE = 0.5  # or if this share has any of its words or goes to its topic,
DISPLACING_RATIO = 2  # unless their own word is now so many times as frequent as that first one.
SHORTEST_NAME = 3  # Terms are akin if they share a word of so many letters,
SHORTEST_STEM = 5  # or if one of so many is inside the other.
ROUTINE_TOP_WORDS = 10  # Of so many top words of a topic,
ROUTINE_WORDS = 2  # a document that is routine for it has so many.
ROUTINE_SHARE = 0.5  # With this share of such documents, a surge is no new subject,
FLOOD_SHARE = 0.05  # unless it is this share of the input.
FORMULA_WORD_SHARE = 0.4  # A word in more of a subject's documents is part of its fixed wording.
FORMULA_SHARE = 0.55  # They are one formula if such words are more of their words than this,
FORMULA_REPEATS = 1.05  # words hardly repeat within a document,
FORMULA_WORDS = 4  # and they are long enough for that to be no chance.
KNOWN_SIMILARITY = 0.5  # A topic this similar has the subject already.
OWN_WORDS_OF_A_TICKET = 2.5  # Copies of one formula differ by less: a name or a place.
LEAST_NOVELTY_GAIN = 0.05  # A new topic must predict each held-out token this much better.

# Retiring and returning

FADED_SIZE = 0.1  # A topic has faded below this share of the mean size, in memory and in the input.
QUIET_PEAK_SHARE = 0.33  # Its recent share must also be under this share of its own peak.
MOST_GROWTH = 1.5  # k may grow to this many times the first fit's,
LEAST_ROOM = 10  # or by this many topics.
MOST_RETIRED = 1000  # So many retired topics are remembered,
PROFILE_WORDS = 50  # each by this many words.
UNMOVED_COSINE = 0.9  # A topic this like its old self has not turned. It is quick to find.
RETURNING_SIMILARITY = 0.45  # A new topic this like a retired one gets its id.
LEAST_PRESENCE = 0.5  # A named topic is held when its input has less of its subject than this,
RETURNED_PRESENCE = 0.7  # and until it has this much,
RETURNED_SHARE = 0.5  # and this share of the rows that it had when it was named.

# Edits

FEWEST_DOCUMENTS_PER_PART = 5  # With fewer, the parts of a split are noise.
ADDING_PASSES = 5  # An added topic has gathered its words after so many passes.
NEW_WORD_SHARE = (
    0.1  # The other topics start with this share of a new word, so they can contest it.
)
RIVAL_SEED_SHARE = (
    0.1  # The other topics keep only this share of a seed, so the new one can win it.
)
NOMINAL_TOKENS = 1e6  # Topics from elsewhere are taken to rest on so many.
