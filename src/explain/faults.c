/* Lines that name a cause by themselves, and those that no rule knows. */
#include "explain/inquiry.h"

#include "util/text.h"

#define UNKNOWN_WARNING_WEIGHT 34
#define BARE_FAILURE_WEIGHT 15
/* A message this much vaguer than the best of its cause is an echo of it, and blames nobody. */
#define AS_SPECIFIC 12

/* The other causes lie in a host's or the job's set-up, and which rank trips first is chance. */
static bool belongs_to_a_rank(enum cause cause)
{
	return cause == CAUSE_INVALID_DEVICE || cause == CAUSE_GPU_HARDWARE ||
	       cause == CAUSE_OUT_OF_MEMORY || cause == CAUSE_WRONG_DEVICE ||
	       cause == CAUSE_CALL_FAILED;
}

/* A kernel log also covers the GPUs of other jobs. */
static bool is_foreign_gpu(const struct inquiry *inquiry, const struct sighting *seen)
{
	const struct roster *roster = &inquiry->roster;

	if (seen->bus == ABSENT || seen->rank != NO_RANK ||
	    seen->rule->cause == CAUSE_DUPLICATE_GPU || !roster->world_stated)
		return false;
	for (int rank = 0; rank < roster->world; rank++)
		if (roster->seats[rank].bus == ABSENT || roster->seats[rank].bus == seen->bus)
			return false;
	return true;
}

static const struct sighting *next_of_cause(const struct inquiry *inquiry, enum cause cause,
                                            const struct sighting *seen)
{
	while ((seen = next_in_role(inquiry, ROLE_FAULT, seen)) && seen->rule->cause != cause)
		;
	return seen;
}

/* When several hosts get no answer from one that has no complaint itself, it is that one. */
static void blame_common_peer(const struct inquiry *inquiry, struct theory *theory,
                              const struct sighting *best)
{
	const int peer = best->word ? roster_host_at(&inquiry->roster, inquiry->digest, best->word)
	                            : NO_NAME;
	bool several = false;

	for (const struct sighting *seen = NULL;
	     (seen = next_of_cause(inquiry, theory->cause, seen));) {
		if (seen->speaker.host == peer || (seen->word && seen->word != best->word))
			return;
		several |= seen->speaker.host && seen->speaker.host != best->speaker.host;
	}
	if (several)
		theory_blame_host(inquiry, theory, peer);
}

/* A fault of the set-up has a culprit after all when one rank has it and the others only suffer. */
static bool stands_alone(const struct inquiry *inquiry, enum cause cause,
                         const struct rankset *reporters)
{
	struct rankset all = ranks_in_role(inquiry, ROLE_LOST_PEER);
	const struct rankset waiters = ranks_in_role(inquiry, ROLE_WAIT);

	if (cause == CAUSE_SHM_EXHAUSTED || cause == CAUSE_DUPLICATE_GPU ||
	    cause == CAUSE_LINK_DOWN || reporters->count != 1)
		return false;
	rankset_add_all(&all, &waiters);
	rankset_add_all(&all, reporters);
	return all.count > 1 && all.count == inquiry->roster.world;
}

/* For an error that does not say whose it is. */
static void blame_failed_rank(const struct inquiry *inquiry, struct theory *theory)
{
	const int rank = lone_failed_rank(inquiry);
	const struct sighting *death = next_in_role(inquiry, ROLE_DEATH, NULL);

	if (rank == NO_RANK && death && death->speaker.local != ABSENT)
		text_append(&theory->message, "; ", "the launcher saw local rank %d fail",
		            death->speaker.local);
	/* GPU 0 says nothing, since it may be the only one that a process sees. */
	else if (rank != NO_RANK &&
	         (theory->gpu <= 0 || theory->gpu == inquiry->roster.seats[rank].local))
		rankset_add(&theory->ranks, rank);
}

static void blame_reporters(const struct inquiry *inquiry, struct theory *theory,
                            const struct sighting *best)
{
	bool anonymous = false;

	for (const struct sighting *seen = NULL;
	     (seen = next_of_cause(inquiry, theory->cause, seen));) {
		/* The driver knows which GPU broke; its peers may get errors of their own from it.
		 */
		if (seen->rule->blame != BLAME_REPORTER ||
		    seen->rule->weight + AS_SPECIFIC < best->rule->weight ||
		    (best->bus != ABSENT && best->rank != NO_RANK && seen->bus == ABSENT))
			continue;
		anonymous |= seen->rank == NO_RANK && seen->bus == ABSENT && !seen->only_logged;
		rankset_add(&theory->ranks, seen->rank);
		theory_blame_host(inquiry, theory, seen->speaker.host);
	}
	if (belongs_to_a_rank(theory->cause) && anonymous && !theory->ranks.count)
		blame_failed_rank(inquiry, theory);
	if (!belongs_to_a_rank(theory->cause) &&
	    !stands_alone(inquiry, theory->cause, &theory->ranks))
		theory->ranks = (struct rankset){0};
	if (theory->ranks.count > 1 && theory->ranks.count == inquiry->roster.world) {
		text_append(&theory->message, ", ", "on every rank that the logs show");
		theory->ranks = (struct rankset){0};
	}
}

static void suspect_cause(struct inquiry *inquiry, enum cause cause)
{
	const struct sighting *best = first_fault(inquiry, cause);

	if (!best)
		return;
	for (const struct sighting *seen = best; (seen = next_of_cause(inquiry, cause, seen));)
		if (seen->rule->weight > best->rule->weight)
			best = seen;
	const bool foreign = is_foreign_gpu(inquiry, best);
	struct theory *theory = theory_add(
		inquiry, cause, foreign ? ONLY_A_WARNING : best->rule->weight, "%s%s",
		best->rule->meaning, foreign ? "; no rank of this job used that GPU" : "");

	theory->fix = best->rule->fix;
	theory->gpu = best->gpu;
	theory->bus = best->bus;
	theory_cite(inquiry, theory, best);
	for (const struct sighting *seen = NULL; (seen = next_of_cause(inquiry, cause, seen));)
		if (seen != best)
			theory_cite(inquiry, theory, seen);
	if (cause == CAUSE_MEMLOCK_LIMIT)
		theory_cite(inquiry, theory, next_about(inquiry, TOPIC_MEMLOCK, NULL));
	if (best->rule->blame == BLAME_PEER)
		blame_common_peer(inquiry, theory, best);
	else
		blame_reporters(inquiry, theory, best);
}

/* Hardware that fails and recovers, and a message that nobody has judged, deserve a look even so.
 */
bool stays_a_warning(const struct sighting *seen)
{
	const enum cause cause = seen->rule->cause;

	return seen->survived && (seen->rule->role == ROLE_UNKNOWN || cause == CAUSE_GPU_HARDWARE ||
	                          cause == CAUSE_LINK_DOWN || cause == CAUSE_IB_TRANSPORT_ERROR);
}

static void warn_of_survived(struct inquiry *inquiry)
{
	struct theory *theories[CAUSE_COUNT] = {0};

	for (int i = 0; i < inquiry->digest->count; i++) {
		const struct sighting *seen = &inquiry->digest->sightings[i];
		struct theory **theory = &theories[seen->rule->cause];

		if (!stays_a_warning(seen))
			continue;
		if (!*theory)
			*theory =
				theory_add(inquiry, seen->rule->cause, ONLY_A_WARNING,
			                   "%s, but the job carried on",
			                   seen->rule->meaning
			                           ? seen->rule->meaning
			                           : "a library gave a warning that no rule knows");
		theory_cite(inquiry, *theory, seen);
		if (seen->rule->role == ROLE_FAULT && seen->rule->blame == BLAME_REPORTER)
			theory_blame_host(inquiry, *theory, seen->speaker.host);
	}
}

void suspect_faults(struct inquiry *inquiry)
{
	const struct sighting *unknown = next_in_role(inquiry, ROLE_UNKNOWN, NULL);

	for (enum cause cause = CAUSE_NONE; cause < CAUSE_COUNT; cause++)
		suspect_cause(inquiry, cause);
	warn_of_survived(inquiry);
	if (unknown)
		theory_cite_all(
			inquiry,
			theory_add(inquiry, CAUSE_NCCL_WARNING, UNKNOWN_WARNING_WEIGHT,
		                   "no rule knows this: %s",
		                   unknown->quote ? warn_text(unknown->quote) : "see the evidence"),
			ROLE_UNKNOWN);
	if (next_in_role(inquiry, ROLE_ECHO, NULL))
		theory_cite_all(inquiry,
		                theory_add(inquiry, CAUSE_CALL_FAILED, BARE_FAILURE_WEIGHT,
		                           "a call failed, and the logs do not say why"),
		                ROLE_ECHO);
}
