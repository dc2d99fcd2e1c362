"""A one-layer teacher with known meanings. Writing it takes NumPy alone."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

TOPICS = [
    ["cat", "dog", "horse", "sheep", "goat", "mouse", "rabbit", "pony", "猫", "狗", "马", "羊"],
    ["bank", "loan", "money", "credit", "debt", "cash", "coin", "wallet", "钱", "债", "币", "账"],
    ["rain", "snow", "wind", "storm", "cloud", "fog", "frost", "hail", "雨", "雪", "风", "云"],
]
CORPUS_WORD_COUNT = 6  # Of each topic. The other English words are in no corpus.
SIZE = 32
MODULES = [
    {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"},
    {"idx": 1, "name": "1", "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
]


def make_sentences(count, seed=0, word_slice=slice(CORPUS_WORD_COUNT), length=6):
    """Sentence i has the topic i % 3."""
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(TOPICS[index % 3][word_slice], length)) for index in range(count)]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def write_teacher(directory, seed=0):
    characters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", ",", *characters, *(f"##{letter}" for letter in characters), "varga"]
    rng = np.random.default_rng(seed)
    embeddings = [0.1 * rng.normal(size=(len(tokens), SIZE))]
    for words in TOPICS:
        embeddings.append(0.1 * rng.normal(size=SIZE) + 0.05 * rng.normal(size=(len(words), SIZE)))
        tokens += words
    tokenizer = Tokenizer(models.WordPiece({token: index for index, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    weights = {"embeddings.word_embeddings.weight": np.concatenate(embeddings)}
    for name, row_count in (("position", 64), ("token_type", 2)):
        weights[f"embeddings.{name}_embeddings.weight"] = 0.01 * rng.normal(size=(row_count, SIZE))
    attention = ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense")
    for name in (*attention, "intermediate.dense", "output.dense"):
        weights[f"encoder.layer.0.{name}.weight"] = 0.1 * rng.normal(size=(SIZE, SIZE))
        weights[f"encoder.layer.0.{name}.bias"] = np.zeros(SIZE)
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(SIZE), f"{name}.LayerNorm.bias": np.zeros(SIZE)}
    config = {"model_type": "bert", "vocab_size": len(tokens), "max_position_embeddings": 64, "num_hidden_layers": 1}
    config |= {"hidden_size": SIZE, "intermediate_size": SIZE, "num_attention_heads": 2}
    write_json(directory / "config.json", config)
    write_json(directory / "modules.json", MODULES)
    write_json(
        directory / "1_Pooling/config.json", {"word_embedding_dimension": SIZE, "pooling_mode_mean_tokens": True}
    )
    tokenizer.save(str(directory / "tokenizer.json"))
    save_file({name: value.astype(np.float32) for name, value in weights.items()}, directory / "model.safetensors")
    return directory
