# From source files to token ids.


rule download:
    """Download a file into the cache, and verify its checksum."""
    output:
        file="results/{corpus}/download/{name}-{key}/file",
    log:
        "results/{corpus}/download/{name}-{key}.log",
    priority: 3
    # Cluster nodes need no network.
    localrule: True
    shell:
        "{STEP:q} download {output.file:q} {threads}"


rule tokenize_shard:
    """Read, normalize and tokenize one shard: a large file, or many small ones."""
    input:
        downloads=get_downloads,
    output:
        tokens="results/{corpus}/tokenize/{name}-{key}/tokens.bin",
    log:
        "results/{corpus}/tokenize/{name}-{key}.log",
    priority: 2
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} tokenize {output.tokens:q} {threads}"


rule build_corpus:
    """Deduplicate, split, count and shuffle the shards into memory-mapped token ids."""
    input:
        shards=get_outputs("shards", "tokens.bin"),
    output:
        vocabulary="results/{corpus}/corpus/{name}-{key}/vocab.json",
        train="results/{corpus}/corpus/{name}-{key}/train.tokens.npy",
        valid="results/{corpus}/corpus/{name}-{key}/valid.tokens.npy",
        test="results/{corpus}/corpus/{name}-{key}/test.tokens.npy",
        tokenizer="results/{corpus}/corpus/{name}-{key}/tokenizer/tokenizer.json",
    log:
        "results/{corpus}/corpus/{name}-{key}.log",
    priority: 2
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} build-corpus {output.vocabulary:q} {threads}"
