report_tests = \
	%D%/formats.test \
	%D%/page.test \
	%D%/saved.test \
	%D%/scheduler.test \
	%D%/schema.test \
	%D%/terminal.test \
	%D%/verdict.test

TESTS += $(report_tests)
EXTRA_DIST += $(report_tests) %D%/cluster.jq %D%/lib.sh tests/data/reports
