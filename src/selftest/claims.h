/* The faults that each guarantee claims to catch. Only selftest reads them: no check does. */
#ifndef BINDCHECK_SELFTEST_CLAIMS_H
#define BINDCHECK_SELFTEST_CLAIMS_H

#include "model/cause.h"
#include "model/job.h"

/* At the end of a fault, it stands for a topology file in which the GPUs are far from every CPU. */
#define FAR_TOPOLOGY "@far"

struct claim {
	const char *check;
	const char *fault; /* as BINDCHECK_SIM_FAULT */
	enum cause cause;
	const char *ranks;   /* the culprits, as JSON */
	const char *options; /* for bindcheck run, or NULL */
	const char *host;    /* the culprit, where no rank is one */
	bool is_heavy;       /* it needs 9 GiB and a minute */
};

/* NULL past the last. */
const struct claim *claim_at(size_t index);

#endif
