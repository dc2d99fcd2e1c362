#!/usr/bin/env bash
# Start a one-node SLURM on loopback, run the workflow through it, and verify the release. `make test-cluster` calls it.
# It runs as root, and keeps its config, key and state in a temporary directory.
set -euo pipefail
[[ $EUID == 0 ]] || { echo "SLURM's daemons need root: sudo make test-cluster" >&2; exit 1; }

if ! command -v slurmctld slurmd sbatch munged | wc -l | grep -qx 4; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends slurmctld slurmd slurm-client munge
fi

state_directory=$(mktemp -d)
chmod 755 "$state_directory"
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$state_directory"' EXIT
export SLURM_CONF=$state_directory/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state_directory/munge.socket
SlurmUser=root
MinJobAge=3600
StateSaveLocation=$state_directory/controller
SlurmdSpoolDir=$state_directory/node
SlurmctldPidFile=$state_directory/slurmctld.pid
SlurmdPidFile=$state_directory/slurmd.pid
SlurmctldLogFile=$state_directory/slurmctld.log
SlurmdLogFile=$state_directory/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF

# The executor plugin drops every SLURM_ variable, so this srun wrapper sets SLURM_CONF again.
# It also gives the node a different CPU type from the submitting host, with which it shares the Numba cache.
export NUMBA_CACHE_DIR=$state_directory/compiled
mkdir "$state_directory/bin"
printf '#!/bin/sh\nNUMBA_CPU_NAME=generic SLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" \
  >"$state_directory/bin/srun"
chmod +x "$state_directory/bin/srun"
PATH=$state_directory/bin:$PATH

wait_until() {
  for _ in $(seq 60); do "$@" && return; sleep 1; done
  cat "$state_directory"/*.log >&2
  return 1
}
is_node_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

mungekey --create --keyfile="$state_directory/munge.key"
munged --foreground --force --socket="$state_directory/munge.socket" --key-file="$state_directory/munge.key" \
  --pid-file="$state_directory/munged.pid" --seed-file="$state_directory/munged.seed" 2>"$state_directory/munged.log" &
wait_until test -S "$state_directory/munge.socket"
slurmctld -D 2>/dev/null &
slurmd -D 2>/dev/null &
wait_until is_node_idle

mkdir "$state_directory/work"
cd "$state_directory/work"
python -c 'from tests.support import make_topic_sentences; print(*make_topic_sentences(30_000), sep="\n")' >news.txt
lexmill init --corpus news.txt --language en --no-distilled
echo 'models: [{name: skipgram, kind: skipgram}, {name: kn3, kind: kneser_ney, order: 3}]' >>config.yaml
run_command=(lexmill run --profile profiles/slurm --cores 2 --slurm-status-command squeue)
run_command+=(--slurm-init-seconds-before-status-checks 5 --seconds-between-status-checks 2)

"${run_command[@]}" &
first_run_pid=$!
wait_until test -e results/.run.json
if "${run_command[@]}" 2>second.log || ! grep -q "another run is active" second.log; then
  echo "a concurrent run was not rejected" >&2
  exit 1
fi
wait "$first_run_pid"
lexmill verify releases/news/latest

# SLURM ran 8 jobs: tokenize, corpus, sets, train and evaluate for two models, and publish. A rerun submits none.
count_completed_jobs() { squeue --noheader --states=completed | wc -l; }
[[ $(count_completed_jobs) == 8 ]]
"${run_command[@]}" | grep "news: unchanged"
lexmill run --cores 2 | grep "news: unchanged"
[[ $(count_completed_jobs) == 8 ]]

# The host caches its kernels separately from the node's, and gets the same score from the node's model.
count_cached_kernels() { find "$NUMBA_CACHE_DIR" -name '*.nbi' | wc -l; }
node_kernel_count=$(count_cached_kernels)
text=$(head -n 1 news.txt)
node_score=$(NUMBA_CPU_NAME=generic lexmill score releases/news/latest/kn3 "$text")
[[ $(count_cached_kernels) == "$node_kernel_count" ]]
[[ $(lexmill score releases/news/latest/kn3 "$text") == "$node_score" ]]
(($(count_cached_kernels) > node_kernel_count))
echo "The workflow ran through SLURM, and its release verifies."
