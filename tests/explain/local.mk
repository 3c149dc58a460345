explain_tests = \
	%D%/cases.test \
	%D%/inputs.test \
	%D%/limits.test \
	%D%/messy.test \
	%D%/reports.test

TESTS += $(explain_tests)
EXTRA_DIST += $(explain_tests) %D%/lib.sh tests/data/logs docs/explain.md \
	bench/explain.sh bench/warn-sites.sh

if HAVE_CHECK
check_PROGRAMS += tests/bin/rules
TESTS += tests/bin/rules
tests_bin_rules_SOURCES = %D%/rules.c
tests_bin_rules_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_bin_rules_LDADD = $(explain_libraries) $(explain_dependencies) $(CHECK_LIBS)
endif

# Only on request, since it needs clang.
EXTRA_PROGRAMS = tests/bin/fuzz-explain
CLEANFILES += tests/bin/fuzz-explain
tests_bin_fuzz_explain_SOURCES = %D%/fuzz.c
tests_bin_fuzz_explain_LDFLAGS = -fsanitize=fuzzer
tests_bin_fuzz_explain_LDADD = $(explain_libraries) $(explain_dependencies)

FUZZ_SECONDS = 600
fuzz: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/bin/fuzz-explain
	$(MKDIR_P) fuzz-corpus
	cp $(srcdir)/tests/data/logs/*.log fuzz-corpus
	cat $(srcdir)/tests/data/logs/*.cases | csplit -sz -n 3 -f fuzz-corpus/case- - '/^### /' '{*}'
	tests/bin/fuzz-explain -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 fuzz-corpus

.PHONY: fuzz
