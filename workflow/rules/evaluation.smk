# From models to scores. Each item's result is kept, for paired comparisons.


rule prepare_datasets:
    """Read the evaluation datasets through the corpus's tokenizer."""
    input:
        downloads=get_downloads,
        tokenizer=get_outputs("corpus", "tokenizer/tokenizer.json"),
    output:
        datasets="results/{corpus}/sets/{name}-{key}/sets.json",
    log:
        "results/{corpus}/sets/{name}-{key}.log",
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} prepare-datasets {output.datasets:q} {threads}"


rule evaluate_vectors:
    """Align a model's vectors with the release in use, and score the aligned vectors."""
    input:
        model=get_outputs("model", "model.json"),
        datasets=get_outputs("datasets", "sets.json"),
    output:
        vectors="results/{corpus}/align/{name}-{key}/vectors.npy",
        results="results/{corpus}/align/{name}-{key}/outcomes.npz",
    log:
        "results/{corpus}/align/{name}-{key}.log",
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} evaluate-vectors {output.results:q} {threads}"


rule evaluate_language_model:
    """Score a language model on the valid and test text."""
    input:
        models=get_outputs("models", "model.json"),
        text=get_outputs("corpus", "test.tokens.npy"),
    output:
        results="results/{corpus}/evaluate/{name}-{key}/outcomes.npz",
    log:
        "results/{corpus}/evaluate/{name}-{key}.log",
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} evaluate-language-model {output.results:q} {threads}"
