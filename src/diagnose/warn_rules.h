/* What NCCL's warnings mean. */
#ifndef BINDCHECK_DIAGNOSE_WARN_RULES_H
#define BINDCHECK_DIAGNOSE_WARN_RULES_H

#include "model/cause.h"

enum blame {
	BLAME_REPORTER,
	BLAME_NOBODY, /* the rank that says it need not be involved */
	BLAME_PEER,   /* the rank that says it is a victim */
};

struct warn_rule {
	const char *fragment;
	const char *also; /* a second fragment, or NULL */
	enum cause cause;
	enum blame blame;
};

/* A line that no rule knows gets CAUSE_NCCL_WARNING. */
const struct warn_rule *warn_rule_for(const char *line);
/* From "NCCL WARN" on, without the time, host and process that make every line differ. */
const char *warn_text(const char *line);

#endif
