# text8: 17 million words of English Wikipedia, lowercased, on a single line. lexmill splits it at word boundaries.

corpora:
  - name: text8
    language: en
    tokenizer: whitespace
    sources:
      - url: http://mattmahoney.net/dc/text8.zip
        sha256: a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232
        credit: English Wikipedia, as prepared by Matt Mahoney

# The text has no sentence boundaries for a language model to learn.
models:
  - {name: cbow, kind: cbow}
  - {name: skipgram, kind: skipgram}
