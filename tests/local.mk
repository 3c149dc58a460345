include tests/cli/local.mk
include tests/report/local.mk
include tests/explain/local.mk
include tests/unit/local.mk
