TEST_EXTENSIONS = .test
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = export BUILD='$(abs_builddir)' MPIEXEC='$(MPIEXEC)';

cli_tests = \
	%D%/usage.test

TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests) %D%/lib.sh
