/* From sightings to theories of what went wrong. Each theory is weighed by how specific its
 * evidence is, on the scale of the rules, and the heaviest is the root cause. */
#ifndef BINDCHECK_EXPLAIN_INQUIRY_H
#define BINDCHECK_EXPLAIN_INQUIRY_H

#include "explain/roster.h"

/* Two for each cause, and one for each other line of reasoning. */
#define MOST_THEORIES (2 * CAUSE_COUNT + 32)
/* The weight of a theory that is no more than a warning, whatever else the logs hold. */
#define ONLY_A_WARNING 0

/* The process groups that ranks wait in. Sequence numbers and "[Rank N]" count within one. */
enum scope {
	SCOPE_JOB,
	SCOPE_FIRST_RANKS, /* one that numbers its ranks as the job does, and may hold them all */
	SCOPE_ONE_GROUP,
	SCOPE_SEVERAL,
};

struct theory {
	enum cause cause;
	int weight;
	struct rankset ranks; /* culprits only */
	json_t *hosts;        /* likewise, beside those of the ranks */
	int gpu, bus;
	char *message;
	const char *fix; /* NULL for the cause's own */
	json_t *evidence;
	int evidence_left_out;
};

struct inquiry {
	struct digest *digest;
	struct roster roster;
	/* Something went wrong that the job is not seen to get past. */
	bool troubled;
	/* The logs show work being done, or a good end. */
	bool worked, succeeded;
	/* Every rank's words are here as far as can be told, so silence is evidence. */
	bool silence_counts;
	struct theory theories[MOST_THEORIES];
	int theory_count;
};

/* The theories come out heaviest first. */
void inquiry_open(struct inquiry *inquiry, struct digest *digest);
void inquiry_close(struct inquiry *inquiry);

/* Each gives the next after `seen`, the first after NULL, and NULL at the end. They leave out the
 * troubles that the job survived. */
const struct sighting *next_about(const struct inquiry *inquiry, enum topic topic,
                                  const struct sighting *seen);
const struct sighting *next_in_role(const struct inquiry *inquiry, enum role role,
                                    const struct sighting *seen);
const struct sighting *first_fault(const struct inquiry *inquiry, enum cause cause);
struct rankset ranks_in_role(const struct inquiry *inquiry, enum role role);
/* False across files, whose order says nothing. */
bool comes_before(const struct sighting *first, const struct sighting *second);
bool role_comes_before(enum role role, const struct sighting *seen);
bool failed_in_set_up(const struct inquiry *inquiry);
/* Something that NCCL itself did went wrong, as against the program or its launcher. */
bool communication_failed(const struct inquiry *inquiry);
/* The ranks of the job that are not in `ranks`. */
struct rankset other_ranks(const struct inquiry *inquiry, const struct rankset *ranks);
const char *name_of(const struct inquiry *inquiry, int name);

struct theory *theory_add(struct inquiry *inquiry, enum cause cause, int weight, const char *format,
                          ...) PRINTF_LIKE(4);
void theory_cite(const struct inquiry *inquiry, struct theory *theory, const struct sighting *seen);
void theory_cite_all(const struct inquiry *inquiry, struct theory *theory, enum role role);
void theory_blame_host(const struct inquiry *inquiry, struct theory *theory, int host);
/* "FILE:LINE: what it says" */
json_t *citation(const struct digest *digest, const struct sighting *seen);

/* The lines of reasoning */
void mark_survived(struct inquiry *inquiry);
void suspect_faults(struct inquiry *inquiry);
void suspect_deaths(struct inquiry *inquiry);
void suspect_waits(struct inquiry *inquiry);
void suspect_collectives(struct inquiry *inquiry);
void suspect_binding(struct inquiry *inquiry);
void suspect_skew(struct inquiry *inquiry);
void suspect_paths(struct inquiry *inquiry);
/* The one process that the launcher saw fail, if no rank complains of another. */
int lone_failed_rank(const struct inquiry *inquiry);
enum scope scope_of_waits(const struct inquiry *inquiry);
bool stays_a_warning(const struct sighting *seen);

#endif
