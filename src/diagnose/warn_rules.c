#include "diagnose/warn_rules.h"

#include "util/base.h"

#include <string.h>

static const struct warn_rule rules[] = {
	{"Duplicate GPU detected", NULL, CAUSE_DUPLICATE_GPU, BLAME_REPORTER},
	{"Multiple ranks detected using the same GPU", NULL, CAUSE_DUPLICATE_GPU, BLAME_NOBODY},
	{"Multiple Ranks are using the same GPU", NULL, CAUSE_DUPLICATE_GPU, BLAME_NOBODY},
	{"mismatchs with NCCL device", NULL, CAUSE_WRONG_DEVICE, BLAME_REPORTER},
	{"invalid device ordinal", NULL, CAUSE_INVALID_DEVICE, BLAME_REPORTER},
	{"no CUDA-capable device", NULL, CAUSE_NO_DEVICE, BLAME_REPORTER},
	{"driver version is insufficient", NULL, CAUSE_DRIVER_TOO_OLD, BLAME_REPORTER},
	{"Mismatched NCCL version", NULL, CAUSE_VERSION_MISMATCH, BLAME_NOBODY},
	{"Cuda failure", "uncorrectable", CAUSE_GPU_HARDWARE, BLAME_REPORTER},
	{"Cuda failure", "out of memory", CAUSE_OUT_OF_MEMORY, BLAME_REPORTER},
	{"peer access is not supported", NULL, CAUSE_P2P_UNAVAILABLE, BLAME_NOBODY},
	{"No space left on device", NULL, CAUSE_SHM_EXHAUSTED, BLAME_REPORTER},
	{"Error while creating shared memory", NULL, CAUSE_SHM_EXHAUSTED, BLAME_REPORTER},
	{"Call to ibv_", "Cannot allocate memory", CAUSE_MEMLOCK_LIMIT, BLAME_REPORTER},
	{"no socket interface found", NULL, CAUSE_WRONG_INTERFACE, BLAME_REPORTER},
	{"No route to host", NULL, CAUSE_WRONG_INTERFACE, BLAME_NOBODY},
	{"async event", "port error", CAUSE_LINK_DOWN, BLAME_REPORTER},
	{"Got completion from peer", NULL, CAUSE_IB_TRANSPORT_ERROR, BLAME_PEER},
	{"essage truncated", NULL, CAUSE_COLLECTIVE_MISMATCH, BLAME_NOBODY},
	{"Connection closed by remote peer", NULL, CAUSE_PEER_DIED, BLAME_PEER},
	{"Connection reset by peer", NULL, CAUSE_PEER_DIED, BLAME_PEER},
	{"Connection refused", NULL, CAUSE_PEER_DIED, BLAME_PEER},
	{"Broken pipe", NULL, CAUSE_PEER_DIED, BLAME_PEER},
};

const struct warn_rule *warn_rule_for(const char *line)
{
	static const struct warn_rule unknown = {.cause = CAUSE_NCCL_WARNING};

	for (size_t i = 0; i < ARRAY_LEN(rules); i++)
		if (strstr(line, rules[i].fragment) &&
		    (!rules[i].also || strstr(line, rules[i].also)))
			return &rules[i];
	return &unknown;
}

const char *warn_text(const char *line)
{
	const char *text = strstr(line, "NCCL WARN");

	return text ? text : line;
}
