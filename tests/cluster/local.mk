launcher_tests = \
	%D%/deadline.test \
	%D%/hostfile.test \
	%D%/hosts.test \
	%D%/pods.test \
	%D%/rendezvous.test \
	%D%/slurm.test \
	%D%/strangers.test

TESTS += $(launcher_tests)
EXTRA_DIST += $(launcher_tests) %D%/lib.sh %D%/ranks.sh %D%/ssh docs/launchers.md
