# What users ask for: one release, one corpus, one model, or a release's manifest as the input of their own rule.

from contextlib import suppress

from lexmill.pipeline.paths import RELEASES_DIRECTORY
from lexmill.release.store import ReleaseStore

CORPUS_NAMES = [corpus.name for corpus in adapter.config.corpora]


def get_release_targets(*corpora):
    """Return an input function for these corpora's releases. A drawing shows the jobs of up-to-date ones too."""

    def get_input(wildcards):
        run, is_forced = adapter.run, adapter.is_forced or workflow.executor_plugin is None
        return [str(path) for corpus in corpora if (path := run.request_release(corpus, is_forced))]

    return get_input


def get_trial_targets(corpus, stages, names, file_name):
    return lambda _: [str(job.output.directory / file_name) for job in adapter.run.request_trial(corpus, stages, names)]


def get_release_manifest(corpus):
    """Return an input function for the manifest.json of the version that `latest` points to after this run."""
    if corpus not in CORPUS_NAMES:
        raise WorkflowError(f"get_release_manifest: no corpus is named {corpus}; choose from {', '.join(CORPUS_NAMES)}")

    def get_input(wildcards):
        store = ReleaseStore(RELEASES_DIRECTORY / corpus)
        if workflow.is_main_process:
            targets = get_release_targets(corpus)(wildcards)
            if not targets or not Path(targets[0]).is_relative_to(RELEASES_DIRECTORY):
                checkpoints.resolve_latest.get(corpus=corpus)
            if adapter.run.status_file:
                touch_latest_manifest(store.directory / "latest")
        return str((store.get_latest() or store.directory / "latest") / "manifest.json")

    return get_input


def touch_latest_manifest(link):
    """Snakemake compares timestamps, and after a rollback or a promotion the version in use is an older one."""
    with suppress(OSError):
        if (link_time := link.lstat().st_mtime_ns) > (link / "manifest.json").stat().st_mtime_ns:
            os.utime(link / "manifest.json", ns=(link_time, link_time))


for corpus in adapter.config.corpora:

    rule:
        """Bring this corpus's release up to date."""
        name:
            f"releases/{corpus.name}/latest"
        input:
            get_release_targets(corpus.name),

    rule:
        """Build this corpus's token ids, and train nothing."""
        name:
            f"corpus/{corpus.name}"
        input:
            get_trial_targets(corpus.name, ["corpus"], ["tokens"], "vocab.json"),

    for group in adapter.config.get_corpus_groups(corpus):
        variant_names = [model.name for model in group.variants]

        rule:
            """Train and evaluate this model, print its metrics, and publish nothing."""
            name:
                f"model/{corpus.name}/{group.name}"
            input:
                get_trial_targets(corpus.name, ["align", "evaluate"], variant_names, "outcomes.npz"),
