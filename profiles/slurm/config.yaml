# `snakemake --profile profiles/slurm` submits every job to SLURM. It requires the `slurm` extra.
executor: slurm
# The maximum number of concurrently submitted jobs.
jobs: 100
# The maximum thread count per job; it must not exceed a node's core count.
cores: 16
# Seconds to wait for one node's output files to become visible to another on a shared file system.
latency-wait: 60
# default-resources: {slurm_account: my-account, slurm_partition: my-partition}
# On a cluster without an accounting database:
# slurm-status-command: squeue
