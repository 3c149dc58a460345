include tests/cli/local.mk
