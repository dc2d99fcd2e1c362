"""Rank the sequences of tokens that behave as one word, and that a user dictionary should therefore list."""

from typing import NamedTuple

import numpy as np
import regex

from lexmill.corpus.store import Corpus
from lexmill.corpus.term_candidates import list_chinese_candidates, list_spaced_candidates
from lexmill.corpus.text_sample import TextSample
from lexmill.corpus.word_formation import Lexicon

MIN_TERM_DOCUMENTS = 5  # Reports show terms to other teams, so none may be particular to a few documents.

# A score is a weighted sum of features, which docs/terms.md defines. `python -m bench.term_weights` fits these.
CHINESE_WEIGHTS = {
    "rarer_part_cohesion": 0.95,
    "other_part_cohesion": 0.45,
    "entropy": 0.81,
    "low_count": -0.49,
    "low_text_count": -9.7,
    "extra_tokens": -1.85,
    "excess_length": -0.95,
    "join_odds": 0.73,
    "analogy": 0.23,
    "nesting": 0.64,
    "adjective": 0.67,
    "in_dictionary": -3.0,
}
SPACED_WEIGHTS = {
    "rarer_part_cohesion": 1.0,
    "other_part_cohesion": 1.0,
    "entropy": 1.5,
    "count": 0.5,
    "low_count": -6.0,
    "extra_tokens": -2.0,
}
SPACED_OFFSET = -4.5  # Interleaves both kinds of term in mixed text.
LEADING_TERM_COUNT = 200  # Deferred candidates rank after this many others, whatever their score.

_LIKE_TAG = regex.compile(r"(?i) (n[rstwz]?|vn|eng)$")


class Term(NamedTuple):
    text: str  # `数据透视表` or `pivot table`.
    tokens: tuple[str, ...]
    sample_count: int  # Occurrences in the sample of the training text.
    score: float
    is_deferred: bool  # Probably a syntactic phrase (对话框中) or a fragment (透视表).

    def format_dictionary_line(self) -> str:
        """Add a frequency only where the last word would be read as a tag, as in `windows nt`."""
        return f"{self.text} {self.sample_count}" if _LIKE_TAG.search(self.text) else self.text


def list_corpus_terms(corpus: Corpus, top: int | None) -> list[Term]:
    """Return the best terms of the corpus's stored sample, which bounds the time and memory for any corpus."""
    return extract_terms(TextSample.load(corpus.directory).replace_rare_words(MIN_TERM_DOCUMENTS), top)


def extract_terms(sample: TextSample, top: int | None, lexicon: Lexicon | None = None) -> list[Term]:
    """Return at most `top` terms, best first. A term is either all ideographs or has none.

    `sample` has no word below MIN_TERM_DOCUMENTS occurrences. `lexicon` defaults to jieba's dictionary.
    """
    terms: list[Term] = []
    for candidates, weights, offset, separator in (
        (list_chinese_candidates(sample, MIN_TERM_DOCUMENTS, lexicon), CHINESE_WEIGHTS, 0.0, ""),
        (list_spaced_candidates(sample, MIN_TERM_DOCUMENTS), SPACED_WEIGHTS, SPACED_OFFSET, " "),
    ):
        tokens, counts, features, is_deferred = candidates
        if tokens:
            scores = np.sum([weight * features[name] for name, weight in weights.items()], axis=0) + offset
            texts = map(separator.join, tokens)
            terms += map(Term, texts, tokens, counts.tolist(), scores.tolist(), is_deferred.tolist(), strict=True)
    terms_by_text: dict[str, Term] = {}  # jieba can split one text in several ways.
    for term in sorted(terms, key=lambda term: -term.score):
        terms_by_text.setdefault(term.text, term)
    leading_texts = [text for text, term in terms_by_text.items() if not term.is_deferred][:LEADING_TERM_COUNT]
    leading_terms = list(map(terms_by_text.pop, leading_texts))
    return [*leading_terms, *terms_by_text.values()][:top]
