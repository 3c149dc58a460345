dist_bin_SCRIPTS = %D%/bindcheck-hardware-test

TESTS += %D%/on-gpus %D%/rehearsal.test
EXTRA_DIST += %D%/on-gpus %D%/rehearsal.test

clean-local:
	rm -rf tests/gpu/results
