"""Split a tokenized text into sentences of bounded length, and join its phrases."""

from collections.abc import Iterator, Mapping
from itertools import batched, chain

from lexmill.text.patterns import MAX_SENTENCE_TOKENS, PUNCTUATION_DELIMITER, SENTENCE_END

type Phrases = Mapping[tuple[str, ...], str]


def split_sentences(tokenized_text: str, phrases: Phrases, stops_at_punctuation: bool) -> list[list[str]]:
    """`tokenized_text` has tokens and delimiters, separated by spaces."""
    sentences = tokenized_text.split(SENTENCE_END)
    if phrases:
        return [tokens for sentence in sentences for tokens in _join_phrases(sentence, phrases, stops_at_punctuation)]
    return [
        tokens[start : start + MAX_SENTENCE_TOKENS]
        for tokens in map(str.split, sentences)
        for start in range(0, len(tokens), MAX_SENTENCE_TOKENS)
    ]


def _join_phrases(sentence: str, phrases: Phrases, stops_at_punctuation: bool) -> Iterator[list[str]]:
    """Yield the tokens of each MAX_SENTENCE_TOKENS words. The first word of a clause ends no phrase."""
    clauses = sentence.split(PUNCTUATION_DELIMITER) if stops_at_punctuation else [sentence]
    indexed_words = chain.from_iterable(enumerate(clause.split()) for clause in clauses)
    for batch in batched(indexed_words, MAX_SENTENCE_TOKENS, strict=False):
        tokens: list[str] = []
        previous_word = ""
        for index, word in batch:
            if index and (phrase := phrases.get((previous_word, word))):
                tokens[-1], previous_word = phrase, ""
            else:
                tokens.append(previous_word := word)
        yield tokens
