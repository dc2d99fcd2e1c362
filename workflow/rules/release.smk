# From models and scores to a release. No release is an output: Snakemake deletes outputs before a rerun.


rule publish_release:
    """Compare with the release in use, gate, render the report, and move latest unless a gate holds the version."""
    input:
        vocabulary=get_outputs("corpus", "vocab.json"),
        models=get_outputs("models", "model.json"),
        vector_results=get_outputs("vector_evaluations", "outcomes.npz"),
        language_model_results=get_outputs("language_model_evaluations", "outcomes.npz"),
    output:
        version="results/{corpus}/publish/{name}-{key}/version.txt",
    log:
        "results/{corpus}/publish/{name}-{key}.log",
    threads: get_threads
    resources:
        mem_mb=get_memory_mb,
        runtime=get_runtime,
    shell:
        "{STEP:q} publish {output.version:q} {threads}"


START_MARKER = workflow.snakemake_tmp_dir / "start"
START_MARKER.touch()


checkpoint resolve_latest:
    """Wait for a corpus's release, so that the user's rules read the version that is then in use."""
    input:
        release=lambda wildcards: get_release_targets(wildcards.corpus)(wildcards),
        # Newer than any output of the user's rules, which would otherwise count as up to date.
        start_time=str(START_MARKER),
    output:
        str(workflow.snakemake_tmp_dir / "{corpus}.latest"),
    localrule: True
    shell:
        # Without a publish job, the corpus could not be planned, and the user's rules must not run.
        "test -n '{input.release}' && touch {output:q}"
