#!/bin/bash
#SBATCH --job-name=bindcheck
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --time=30
#
# Validates an allocation and says which nodes to avoid:
#
#   sbatch --nodes=64 validate.sbatch [OPTION]...
#
# The options go to "bindcheck run". The reports land in bindcheck-JOBID/.
set -u

reports=bindcheck-$SLURM_JOB_ID
mkdir -p "$reports" || exit 3
BINDCHECK_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
export BINDCHECK_TOKEN

# --rendezvous has a rank that never starts named, and PMI lets the mpi.* checks run. No rank may
# be killed for another's sake before the report is out, but --wait ends one that is stuck.
srun --mpi=pmi2 --kill-on-bad-exit=0 --wait=300 \
	bindcheck run --rendezvous ":$((20000 + SLURM_JOB_ID % 10000))" --deadline 1500 \
	--json "$reports/report.json" --html "$reports/report.html" \
	--good-hosts "$reports/good-hosts" --bad-hosts "$reports/bad-hosts" "$@"
status=$?

if grep -qs . "$reports/bad-hosts"; then
	echo "Avoid the faulty nodes with: sbatch --exclude=$(<"$reports/bad-hosts")"
fi
exit $status
