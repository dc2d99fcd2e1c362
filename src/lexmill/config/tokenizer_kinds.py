"""Groups of tokenizer kinds. Consumers import this, so it does not import pydantic."""

# By default no character of their tokens is changed, and a token never matches a word in another case.
VERBATIM_KINDS = ("function", "ids")
