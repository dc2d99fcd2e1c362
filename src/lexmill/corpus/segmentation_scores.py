"""Score a tokenizer against a gold-standard segmentation."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate, batched, islice, pairwise

from lexmill.text.tokenizer import Tokenizer

MAX_GOLD_DOCUMENTS = 20_000  # Per file.
_GOLD_BATCH_SIZE = 200


def count_gold_matches(gold_documents: Iterable[list[str]], tokenizer: Tokenizer) -> Counter[str]:
    """Count as in the SIGHAN bakeoffs: a word is correct if both its boundaries are, and punctuation counts."""
    tokenizer = Tokenizer({**tokenizer.settings, "keep_punctuation": True}, tokenizer.dictionary_entries)
    counts: Counter[str] = Counter()
    for batch in batched(islice(gold_documents, MAX_GOLD_DOCUMENTS), _GOLD_BATCH_SIZE, strict=False):
        for gold, predicted in zip(batch, tokenizer.tokenize_many(map("".join, batch)), strict=True):
            gold_ends, predicted_ends = (list(accumulate(map(len, words), initial=0)) for words in (gold, predicted))
            if gold_ends[-1] == predicted_ends[-1]:  # Otherwise normalization changed the offsets.
                counts["gold"] += len(gold)
                counts["predicted"] += len(predicted)
                counts["correct"] += len(set(pairwise(gold_ends)).intersection(pairwise(predicted_ends)))
    return counts


def compute_segmentation_scores(counts: Mapping[str, int]) -> dict[str, float]:
    correct, predicted, gold = counts["correct"], counts["predicted"], counts["gold"]
    f1 = 2 * correct / (predicted + gold)
    return {"precision": correct / predicted, "recall": correct / gold, "f1": f1, "n": gold}
