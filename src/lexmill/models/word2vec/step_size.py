"""How many windows and targets a step may cover. Its errors are all computed first, so too large a step overshoots."""

import math

from lexmill.models.word2vec.settings import ResolvedSettings

# The windows of one step, which is also the number that share a draw of negative samples.
BATCH_SIZES = {"skipgram": 8, "cbow": 4}
MAX_BATCH_SIZE = max(BATCH_SIZES.values())
MAX_BATCHED_ALPHA = 0.06  # Above it, the updates of several windows together would overshoot.
PAIRS_PER_NEGATIVE = 3
MAX_NEGATIVE_RATE = 0.12  # alpha times the pairs that share a negative sample. Training diverges from about 0.3.
MAX_SHRUNK_PAIRS = 1.7  # Times `window`. The widest windows share more, so that few samples are drawn for nothing.
# Each alpha is about half of the value at which training with that many groups diverges on repetitive text.
STALE_GROUPS_BY_ALPHA = {0.03: 64, MAX_BATCHED_ALPHA: 12, math.inf: 2}  # In skip-gram. 64 is a whole batch.
MAX_WINDOW_RATE = 9  # The sum of alpha over a skip-gram window's targets.
MAX_NEGATIVE_ROW_RATE = 0.5  # The sum of the rates at which a step draws the most probable negative sample.
HIERARCHICAL_STALE_GROUPS = 6  # The root is a target in every path.


def get_batch_size(settings: ResolvedSettings) -> int:
    return BATCH_SIZES[settings.kind] if settings.alpha <= MAX_BATCHED_ALPHA else 1


def count_negatives(settings: ResolvedSettings) -> tuple[float, int]:
    """Return the distinct negative samples for each pair of words, and the most for one batch.

    A skip-gram word's pairs share their samples, as a window's do in Ji et al. 2016. An equal term is computed once.
    """
    negative = settings.negative or 0
    if settings.kind == "cbow":
        return negative, negative
    pairs_per_negative = min(max(MAX_NEGATIVE_RATE / settings.alpha, 1), PAIRS_PER_NEGATIVE)
    per_pair = max(negative / pairs_per_negative, min(negative, 1))
    max_pairs = settings.window * (MAX_SHRUNK_PAIRS if settings.shrink_windows else 2)
    return per_pair, max(round(per_pair * max_pairs), negative)


def compute_max_stale_groups(settings: ResolvedSettings, max_negative_probability: float, group_size: int) -> int:
    if not settings.negative:
        return HIERARCHICAL_STALE_GROUPS
    if settings.kind == "cbow":
        return max(STALE_GROUPS_BY_ALPHA.values())
    group_count = next(count for alpha, count in STALE_GROUPS_BY_ALPHA.items() if settings.alpha <= alpha)
    if settings.subwords:  # Words that share n-grams have similar vectors, so their updates add up.
        group_count = min(group_count, STALE_GROUPS_BY_ALPHA[MAX_BATCHED_ALPHA])
    if settings.alpha * 2 * settings.window * (1 + settings.negative) > MAX_WINDOW_RATE:
        group_count = min(STALE_GROUPS_BY_ALPHA.values())
    rate_per_group = settings.alpha * PAIRS_PER_NEGATIVE * group_size * max_negative_probability
    return max(min(group_count, int(MAX_NEGATIVE_ROW_RATE / rate_per_group)), 1)
