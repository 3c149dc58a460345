/* Ranks that time out are victims. The culprit is the one that is named, behind, or silent. */
#include "explain/inquiry.h"

#include "explain/links.h"
#include "util/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define KNOWN_BEHIND_WEIGHT 53
#define SILENT_WEIGHT 39
#define UNFINISHED_SET_UP_WEIGHT 21
#define TIME_LIMIT_WEIGHT 13

static void add_listed(struct rankset *ranks, const char *list)
{
	for (char *end; *(list += strspn(list, ", ")); list = end) {
		const long rank = strtol(list, &end, 10);

		if (end == list)
			return;
		if (rank < MAX_RANKS)
			rankset_add(ranks, (int)rank);
	}
}

static void suspect_named(struct inquiry *inquiry)
{
	const struct sighting *seen = next_about(inquiry, TOPIC_NAMES_ABSENT, NULL);

	if (!seen)
		return;
	struct theory *theory = theory_add(inquiry, CAUSE_RANK_MISSING, seen->rule->weight, "%s",
	                                   seen->rule->meaning);
	const struct rankset waiters = ranks_in_role(inquiry, ROLE_WAIT);
	struct rankset listed = {0};

	for (; seen; seen = next_about(inquiry, TOPIC_NAMES_ABSENT, seen)) {
		add_listed(&listed, name_of(inquiry, seen->word));
		theory_cite(inquiry, theory, seen);
	}
	/* Ranks that wait for each other's tensors are all listed, and none is absent. */
	if (listed.count > 1 && rankset_has(&listed, 0) && listed.count >= inquiry->roster.world &&
	    waiters.count) {
		theory->cause = CAUSE_COLLECTIVE_MISMATCH;
		return;
	}
	theory->ranks = listed;
}

enum scope scope_of_waits(const struct inquiry *inquiry)
{
	bool renumbered = false, several = false;
	struct map ranks_by_member = {0};
	int group = ABSENT;

	for (int i = 0; i < inquiry->digest->count; i++) {
		const struct sighting *seen = &inquiry->digest->sightings[i];
		const struct speaker *who = &seen->speaker;

		if ((seen->rule->role != ROLE_WAIT && seen->rule->topic != TOPIC_ENQUEUED) ||
		    who->member == ABSENT)
			continue;
		/* Groups of one kind share their number, so a second "Rank 0" is another group's.
		 */
		several |=
			!link_set(&ranks_by_member, RANK_OF_MEMBER, 0, who->member, seen->rank) ||
			(group != ABSENT && who->group != ABSENT && who->group != group);
		renumbered |= who->member != seen->rank;
		group = GREATER(group, who->group);
	}
	map_clear(&ranks_by_member);
	if (several || (renumbered && group <= 0))
		return SCOPE_SEVERAL;
	return renumbered ? SCOPE_ONE_GROUP : group > 0 ? SCOPE_FIRST_RANKS : SCOPE_JOB;
}

/* When one rank times out, PyTorch has every rank say how far it got. */
static bool suspect_behind(struct inquiry *inquiry)
{
	struct rankset timed_out = {0};
	struct theory *theory = NULL;
	const struct sighting *seen;
	long long stuck_at = LLONG_MAX;

	for (seen = NULL; (seen = next_about(inquiry, TOPIC_WATCHDOG, seen));) {
		rankset_add(&timed_out, seen->rank);
		if (seen->number != ABSENT)
			stuck_at = LESSER(stuck_at, seen->number);
	}
	for (seen = NULL; (seen = next_about(inquiry, TOPIC_ENQUEUED, seen));)
		if (seen->number > seen->size)
			stuck_at = LESSER(stuck_at, seen->size + 1);
	for (seen = NULL;
	     stuck_at != LLONG_MAX && (seen = next_about(inquiry, TOPIC_ENQUEUED, seen));) {
		if (seen->rank == NO_RANK || rankset_has(&timed_out, seen->rank) ||
		    seen->number >= stuck_at || seen->number != seen->size)
			continue;
		if (!theory)
			theory = theory_add(
				inquiry, CAUSE_RANK_MISSING, KNOWN_BEHIND_WEIGHT,
				"collective %lld timed out because not every rank had started it",
				stuck_at);
		rankset_add(&theory->ranks, seen->rank);
		theory_cite(inquiry, theory, seen);
	}
	if (theory)
		theory_cite(inquiry, theory, next_about(inquiry, TOPIC_WATCHDOG, NULL));
	return theory;
}

static bool fill_one_host(const struct roster *roster, const struct rankset *ranks)
{
	const int host = roster->seats[rankset_next(ranks, 0)].host;

	for (int rank = 0; rank < roster->world; rank++)
		if ((roster->seats[rank].host == host) != rankset_has(ranks, rank))
			return false;
	return host;
}

static bool stopped_just_one(const struct inquiry *inquiry)
{
	const struct sighting *stopped = next_about(inquiry, TOPIC_STOPPED_PID, NULL);

	return stopped && !next_about(inquiry, TOPIC_STOPPED_PID, stopped);
}

/* No line is from those ranks, and the ones heard are numbered as a later host's. */
static bool log_lacks_their_host(const struct roster *roster, const struct rankset *silent)
{
	const int first = rankset_next(&roster->heard, 0);

	if (first <= 0 || rankset_next(silent, first) != NO_RANK)
		return false;
	FOR_EACH_RANK(rank, &roster->heard)
		if (roster->seats[rank].local != ABSENT)
			return rank - roster->seats[rank].local == first;
	return false;
}

/* A launcher kills the others once one has timed out, and a user may hold only one node's log.
 * So silence names a rank only when it stands out. */
static bool stands_out(const struct inquiry *inquiry, const struct rankset *silent,
                       const struct rankset *waiters)
{
	const struct roster *roster = &inquiry->roster;

	if (!inquiry->silence_counts || !silent->count || silent->count > waiters->count)
		return false;
	if (silent->count > 1)
		return fill_one_host(roster, silent);
	return waiters->count > 1 || rankset_has(&roster->heard, rankset_next(silent, 0)) ||
	       stopped_just_one(inquiry);
}

static const struct sighting *heaviest_wait(const struct inquiry *inquiry)
{
	const struct sighting *best = NULL;

	for (const struct sighting *seen = NULL; (seen = next_in_role(inquiry, ROLE_WAIT, seen));)
		if (seen->rule->topic != TOPIC_NAMES_ABSENT &&
		    (!best || seen->rule->weight > best->rule->weight))
			best = seen;
	return best;
}

static void suspect_silent(struct inquiry *inquiry, const struct sighting *wait, enum scope scope)
{
	struct rankset waiters = ranks_in_role(inquiry, ROLE_WAIT),
		       accounted = ranks_in_role(inquiry, ROLE_LOST_PEER);
	struct theory *theory = theory_add(inquiry, wait->rule->cause, wait->rule->weight, "%s",
	                                   wait->rule->meaning);

	theory_cite(inquiry, theory, wait);
	theory_cite_all(inquiry, theory, ROLE_WAIT);
	rankset_add_all(&accounted, &waiters);
	const struct rankset silent = other_ranks(inquiry, &accounted);

	/* Ranks above the last that waits need not belong to the group. */
	if (scope > SCOPE_FIRST_RANKS ||
	    (scope == SCOPE_FIRST_RANKS && !rankset_has(&waiters, inquiry->roster.world - 1)))
		return;
	if (wait->rule->topic == TOPIC_UNIQUE_ID) {
		/* The id comes from rank 0, except for a pair of ranks, whose key is "A:B". */
		if (!rankset_has(&waiters, 0) && !strchr(name_of(inquiry, wait->word), ':'))
			rankset_add(&theory->ranks, 0);
	} else if (silent.count && log_lacks_their_host(&inquiry->roster, &silent)) {
		text_append(&theory->message, "; ",
		            "the first host's log is not here, and may say why");
	} else if (silent.count && silent.count <= waiters.count && inquiry->silence_counts) {
		theory->cause = CAUSE_RANK_MISSING;
		theory->weight = SILENT_WEIGHT;
		text_append(&theory->message, ": ",
		            "%d of %d ranks waited, and nothing shows that the rest arrived",
		            waiters.count, inquiry->roster.world);
		if (stands_out(inquiry, &silent, &waiters))
			theory->ranks = silent;
	} else if (!silent.count && accounted.count > waiters.count &&
	           2 * waiters.count > accounted.count) {
		/* No rank is named, since its own watchdog may only have been a moment slower. */
		theory->cause = CAUSE_RANK_MISSING;
		text_append(&theory->message, ": ",
		            "%d of %d ranks waited, and the rest then found them gone",
		            waiters.count, accounted.count);
	} else if (!silent.count && waiters.count > 1 && wait->rule->topic == TOPIC_WATCHDOG) {
		text_append(&theory->message, ", ",
		            "though all %d ranks that the logs show were waiting", waiters.count);
	}
}

static void suspect_unfinished_set_up(struct inquiry *inquiry)
{
	const struct sighting *start = next_about(inquiry, TOPIC_INIT_START, NULL);
	struct rankset started = {0};

	if (!start || next_about(inquiry, TOPIC_INIT_COMPLETE, NULL) || inquiry->succeeded ||
	    inquiry->digest->partial ||
	    inquiry->digest->files[start->file].steady_progress > start->line)
		return;
	struct theory *theory = theory_add(inquiry, CAUSE_HANG, UNFINISHED_SET_UP_WEIGHT,
	                                   "NCCL's set-up began and never completed");

	for (; start; start = next_about(inquiry, TOPIC_INIT_START, start)) {
		rankset_add(&started, start->rank);
		theory_cite(inquiry, theory, start);
	}
	const struct rankset absent = other_ranks(inquiry, &started);

	if (!absent.count || !started.count || !inquiry->silence_counts)
		return;
	theory->cause = CAUSE_RANK_MISSING;
	text_append(&theory->message, ": ", "%d of %d ranks entered it", started.count,
	            inquiry->roster.world);
	if (stands_out(inquiry, &absent, &started))
		theory->ranks = absent;
}

/* Older PyTorch reports every ten seconds how many ranks have joined. */
static void suspect_unfinished_joining(struct inquiry *inquiry)
{
	const struct sighting *last = NULL;

	for (const struct sighting *seen = NULL; (seen = next_about(inquiry, TOPIC_JOINING, seen));)
		last = seen;
	if (!last || inquiry->worked || next_about(inquiry, TOPIC_IDENTITY, last) ||
	    next_about(inquiry, TOPIC_NCCL_VERSION, last))
		return;
	theory_cite(inquiry,
	            theory_add(inquiry, CAUSE_RANK_MISSING, UNFINISHED_SET_UP_WEIGHT,
	                       "only %lld of %d ranks joined the process group", last->number,
	                       inquiry->roster.world),
	            last);
}

void suspect_waits(struct inquiry *inquiry)
{
	const struct sighting *wait = heaviest_wait(inquiry);
	const struct sighting *limit = next_about(inquiry, TOPIC_TIME_LIMIT, NULL);
	const enum scope scope = scope_of_waits(inquiry);

	suspect_named(inquiry);
	if (wait && !(scope != SCOPE_SEVERAL && suspect_behind(inquiry)))
		suspect_silent(inquiry, wait, scope);
	suspect_unfinished_set_up(inquiry);
	suspect_unfinished_joining(inquiry);
	if (limit && !inquiry->worked && inquiry->roster.world)
		theory_cite(inquiry,
		            theory_add(inquiry, CAUSE_HANG, TIME_LIMIT_WEIGHT,
		                       "the job reached its time limit with no sign of work"),
		            limit);
}
