EXTRA_DIST += bootstrap docs/hardware.md docs/install.md \
	%D%/count-tests \
	%D%/find-nvidia-device \
	%D%/install-packages \
	%D%/lint \
	%D%/make-bundle \
	%D%/run-tests

include tests/gpu/local.mk
include tests/install/local.mk

# For bootstrap, run-tests and lint.
test-programs: all
	@test -n '$(CHECK_LIBS)' || \
		{ echo 'The unit tests need Check.' >&2; exit 1; }
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)
print-test-logs:
	@echo $(TEST_LOGS)
print-compile-flags:
	@echo $(DEFS) -I. $(AM_CPPFLAGS) $(MPICH_CFLAGS) $(CHECK_CFLAGS) $(CPPFLAGS) $(AM_CFLAGS)

bundle_name = $(PACKAGE)-$(VERSION)-linux-$$(uname -m)
BUNDLE = $(bundle_name).tar.gz
BUNDLE_MOST_BYTES = 30000000
CLEANFILES += $(PACKAGE)-$(VERSION)-linux-*.tar.gz

bundle: all
	$(AM_V_GEN)set -e; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	$(MAKE) $(AM_MAKEFLAGS) install DESTDIR="$$stage/root" >/dev/null; \
	tree=$$stage/$(bundle_name); \
	mv "$$stage/root$(prefix)" "$$tree"; \
	$(MKDIR_P) "$$tree/share/doc/bindcheck"; \
	cp $(srcdir)/docs/*.md $(srcdir)/docs/*.png "$$tree/share/doc/bindcheck"; \
	$(srcdir)/%D%/make-bundle "$$tree" \
		"$$tree/$$(realpath -ms --relative-to='$(prefix)' '$(pkglibexecdir)')" \
		'$(MPIEXEC)' "$(BUNDLE)" $(BUNDLE_MOST_BYTES)

installcheck-local:
	'$(DESTDIR)$(bindir)'/bindcheck run --backend sim -n 2

# Automake leaves folders behind, and these are bindcheck's alone.
uninstall-hook:
	rmdir '$(DESTDIR)$(simdir)' '$(DESTDIR)$(pkglibexecdir)' 2>/dev/null || true

.PHONY: test-programs print-test-logs print-compile-flags bundle
