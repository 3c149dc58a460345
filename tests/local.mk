include tests/cli/local.mk
include tests/report/local.mk
