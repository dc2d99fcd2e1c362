# lexmill: text in; versioned, evaluated word vectors and language models out.
#
# Each job's directory is named by a hash of all that determines its result, so Snakemake builds only what is missing.


include: "workflow/rules/common.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/release.smk"
include: "workflow/rules/targets.smk"


rule all:
    """Bring every corpus's release up to date."""
    default_target: True
    input:
        get_release_targets(*CORPUS_NAMES),


onstart:
    adapter.prepare_execution()


for rule_file in adapter.config.rule_files:

    include: rule_file.absolute()


adapter.has_loaded_rules = True
