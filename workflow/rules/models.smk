# From token ids to models. Training goes before evaluation, whose jobs are then left to share the cores.


rule train_word2vec:
    """Train CBOW or skip-gram vectors."""
    input:
        tokens=get_outputs("corpus", "train.tokens.npy"),
    output:
        model="results/{corpus}/train/{name}-{key}/model.json",
        vectors="results/{corpus}/train/{name}-{key}/vectors.npy",
    log:
        "results/{corpus}/train/{name}-{key}.log",
    wildcard_constraints:
        name=get_model_pattern("cbow", "skipgram"),
    priority: 1
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} train {output.model:q} {threads}"


use rule train_word2vec as train_svd with:
    wildcard_constraints:
        name=get_model_pattern("svd"),


use rule train_word2vec as train_distilled with:
    wildcard_constraints:
        name=get_model_pattern("distilled"),


rule train_ngram_model:
    """Train a Kneser-Ney or neural n-gram model, or fit a mixture of them."""
    input:
        tokens=get_outputs("corpus", "train.tokens.npy"),
        components=get_outputs("components", "model.json"),
    output:
        model="results/{corpus}/train/{name}-{key}/model.json",
    log:
        "results/{corpus}/train/{name}-{key}.log",
    wildcard_constraints:
        name=get_model_pattern("kneser_ney", "nnlm", "mixture"),
    priority: 1
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} train {output.model:q} {threads}"
