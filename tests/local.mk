include tests/cli/local.mk
include tests/report/local.mk
include tests/explain/local.mk
include tests/kernels/local.mk
include tests/unit/local.mk
include tests/watch/local.mk
include tests/scale/local.mk
include tests/fuzz/local.mk
