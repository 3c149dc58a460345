/* What went wrong, whose fault it is and what to change. */
#ifndef BINDCHECK_MODEL_FINDING_H
#define BINDCHECK_MODEL_FINDING_H

#include "model/cause.h"
#include "model/rankset.h"

enum severity {
	SEVERITY_ERROR,
	SEVERITY_WARNING,
	SEVERITY_INFO
};

struct finding {
	enum cause cause;
	enum severity severity;
	struct rankset ranks; /* culprits only */
	bool is_presumed;     /* they wait for a peer, so the fault may lie between them and it */
	const char *fix;      /* NULL for the cause's own */
	const char *owner;    /* likewise */
	json_t *message;
	json_t *checks;
	json_t *evidence;
	int evidence_left_out;
	json_t *details; /* more fields for the report, or NULL */
};

struct findings {
	struct finding *items;
	size_t count;
};

/* The result is valid until the list next changes. `culprits` may be NULL. */
struct finding *findings_add(struct findings *list, enum cause cause, enum severity severity,
                             const struct rankset *culprits, const char *format, ...)
	PRINTF_LIKE(5);
void finding_add_evidence(struct finding *finding, const char *line);

/* Errors first, and within a severity the root cause first. */
void findings_sort(struct findings *list);
/* Empties `more`, found by `check` (or NULL), into `list`, merging repeats of one cause on the
 * same ranks. */
void findings_merge(struct findings *list, struct findings *more, const char *check);
bool findings_have(const struct findings *list, enum severity severity);
void findings_clear(struct findings *list);

/* `ranks` is the record's rank table, which gives the culprits' hosts. */
json_t *findings_to_json(const struct findings *list, const json_t *ranks);

#endif
