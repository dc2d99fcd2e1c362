"""Export word vectors with their tokenizer, for model2vec, sentence-transformers and their ports."""
