# Snakemake reads this by itself. It makes the bare command safe to kill and to run again.

# lexmill takes a lock that ends with its process; Snakemake's own outlives a kill and blocks every later run.
nolock: true
rerun-incomplete: true
# A job's directory is named by a hash of its inputs, so no record of past runs is needed.
drop-metadata: true
rerun-triggers: [mtime]
# One corpus's failure does not stop the others.
keep-going: true
# The default scheduler starts a solver for every decision.
scheduler: greedy
# Jobs report for themselves.
quiet: [rules, progress, host]
