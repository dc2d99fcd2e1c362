"""The names of the files in releases/."""

import re

VERSION_NAME = re.compile(r"v[0-9]{4,}")

# Beside a corpus's versions.
LATEST_LINK = "latest"
ID_REGISTRY_FILE = "ids.json"
IMPORT_DIRECTORY, IMPORT_FILE = "imported", "import.json"

# Beside a corpus's versions in a mirror.
POINTER_FILE = "latest.json"
CLAIMS_DIRECTORY = ".lexmill-mirror"

FINDER_METADATA = ".DS_Store"  # macOS writes this file into any directory that a user opens.

# In a version, beside its models' directories.
MANIFEST_FILE = "manifest.json"
METRICS_FILE, METRICS_CSV_FILE = "metrics.json", "metrics.csv"
REPORT_FILE = "report.html"
WORDS_FILE = "words.json"  # The corpus's vocabulary, which a release without vectors has nowhere else.
WORD_COUNTS_FILE = "word-counts.npy"
TOKENIZER_DIRECTORY, TOKENIZER_FILE = "tokenizer", "tokenizer.json"

# In any model's directory.
MODEL_FILE = "model.json"
RESULTS_FILE = "outcomes.npz"

# In a model with vectors.
VOCABULARY_FILE = "vocab.json"
VECTORS_FILE, TEXT_VECTORS_FILE, BINARY_VECTORS_FILE = "vectors.npy", "vectors.txt", "vectors.bin"
SUBWORD_SETTINGS_FILE, SUBWORD_VECTORS_FILE = "subwords.json", "subwords.npy"
ANCHORS_FILE = "anchors.npz"
WARM_START_WEIGHTS_FILE = "weights/words-and-contexts.npy"

# In a language model.
NGRAMS_FILE, UNIGRAMS_FILE = "ngrams.json", "1-gram.probabilities.npy"
NGRAM_STARTS_FILE = "{order}-gram.starts.npy"
NGRAM_WORDS_FILE = "{order}-gram.words.npy"
NGRAM_PROBABILITIES_FILE = "{order}-gram.shares.npy"
NETWORK_FILE, NETWORK_WEIGHT_FILE = "network/network.json", "network/{name}.npy"
MIXTURE_FILE, MIXTURE_COUNTS_FILE = "mixture.json", "counts.npy"
FILTER_FILE, FILTER_COUNTS_FILE, FILTER_PAIRS_FILE = "filter.json", "filter-counts.npy", "filter-pairs.npy"
