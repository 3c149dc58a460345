/* Which process went first, when the others only report that it has gone. */
#include "explain/inquiry.h"

#include "util/text.h"

#define OWN_ERROR_WEIGHT 63
#define EXPLAINED_KILL_WEIGHT 42
#define NAMELESS_ERROR_WEIGHT 41
#define FIRST_LOSS_WEIGHT 40
#define KILL_AFTER_WAIT_WEIGHT 23
#define LATE_ERROR_WEIGHT 14
/* Above the network errors that a peer's death can bring about. */
#define OWN_FAULT_WEIGHT 61

/* Ranks that have given a reason for their end. */
static struct rankset complainers(const struct inquiry *inquiry)
{
	static const enum role roles[] = {ROLE_LOST_PEER, ROLE_WAIT, ROLE_ECHO, ROLE_FAULT};
	struct rankset ranks = {0};

	for (size_t i = 0; i < ARRAY_LEN(roles); i++) {
		const struct rankset more = ranks_in_role(inquiry, roles[i]);

		rankset_add_all(&ranks, &more);
	}
	return ranks;
}

/* Launchers kill the remaining tasks once one has failed. */
static bool is_launchers_doing(const struct sighting *seen)
{
	return seen->rule->topic == TOPIC_TASK_KILLED &&
	       (role_comes_before(ROLE_TEARDOWN, seen) || seen->follows_failed_task);
}

/* The rank of every death outside `excused`, if that is one rank and none is nameless. */
static int only_death(const struct inquiry *inquiry, const struct rankset *excused)
{
	int rank = NO_RANK;

	for (const struct sighting *seen = NULL;
	     (seen = next_in_role(inquiry, ROLE_DEATH, seen));) {
		/* A launcher's first words on a process may lack the rank that its summary has. */
		if (rankset_has(excused, seen->rank) || is_launchers_doing(seen))
			continue;
		if (seen->rank == NO_RANK || (rank != NO_RANK && rank != seen->rank))
			return NO_RANK;
		rank = seen->rank;
	}
	return rank;
}

int lone_failed_rank(const struct inquiry *inquiry)
{
	if (next_in_role(inquiry, ROLE_LOST_PEER, NULL) || next_in_role(inquiry, ROLE_WAIT, NULL))
		return NO_RANK;
	return only_death(inquiry, &(struct rankset){.count = 0});
}

struct suspects {
	struct rankset excused;
	/* Processes that the launcher stopped, or that had reported a fault before they crashed. */
	struct map excused_pids;
	const struct sighting *own_fault;
};

static int weigh_kill(const struct suspects *suspects, const struct sighting *seen)
{
	const enum topic topic = seen->rule->topic;

	if ((topic != TOPIC_KILLED && topic != TOPIC_TASK_KILLED) || is_launchers_doing(seen) ||
	    map_get(&suspects->excused_pids,
	            hash_pair((uint64_t)seen->file, (uint64_t)seen->speaker.pid)) != ABSENT ||
	    rankset_has(&suspects->excused, seen->rank))
		return 0;
	if (seen->rank == NO_RANK && role_comes_before(ROLE_WAIT, seen) &&
	    seen->rule->weight < OWN_FAULT_WEIGHT)
		return KILL_AFTER_WAIT_WEIGHT;
	return comes_before(suspects->own_fault, seen) ? EXPLAINED_KILL_WEIGHT : seen->rule->weight;
}

static void describe_process(struct theory *theory, const struct sighting *seen)
{
	if (theory->ranks.count)
		return;
	if (seen->speaker.local != ABSENT)
		text_append(&theory->message, "; ", "it had local rank %d", seen->speaker.local);
	else if (seen->speaker.pid != ABSENT)
		text_append(&theory->message, "; ", "it had pid %d", seen->speaker.pid);
}

static void blame_lost_peer(const struct inquiry *inquiry, const struct suspects *suspects,
                            struct theory *theory);

static void suspect_kills(struct inquiry *inquiry, const struct suspects *suspects)
{
	const struct sighting *best = NULL, *seen;
	int most = 0;

	for (seen = NULL; (seen = next_in_role(inquiry, ROLE_DEATH, seen));)
		if (weigh_kill(suspects, seen) > most) {
			most = weigh_kill(suspects, seen);
			best = seen;
		}
	if (!best)
		return;
	struct theory *theory =
		theory_add(inquiry, CAUSE_PEER_DIED, most, "%s", best->rule->meaning);

	theory->fix = best->rule->fix;
	theory_cite(inquiry, theory, best);
	for (seen = NULL; (seen = next_in_role(inquiry, ROLE_DEATH, seen));) {
		if (weigh_kill(suspects, seen) < LESSER(most, OWN_FAULT_WEIGHT))
			continue;
		theory_cite(inquiry, theory, seen);
		rankset_add(&theory->ranks, seen->rank);
		theory_blame_host(inquiry, theory, seen->speaker.host);
	}
	if (theory->ranks.count > 1 && theory->ranks.count == inquiry->roster.world)
		theory->ranks = (struct rankset){0};
	else if (!theory->ranks.count && !json_object_size(theory->hosts))
		blame_lost_peer(inquiry, suspects, theory);
	describe_process(theory, best);
}

/* The host that others lost and that lost nobody itself, if there is just one. */
static int only_lost_host(const struct inquiry *inquiry)
{
	struct map complaining = {0};
	const struct sighting *seen;
	int host = NO_NAME;
	bool several = false;

	for (seen = NULL; (seen = next_in_role(inquiry, ROLE_LOST_PEER, seen));)
		*map_slot(&complaining, hash_pair(0, (uint64_t)seen->speaker.host)) = 0;
	for (seen = NULL; (seen = next_in_role(inquiry, ROLE_LOST_PEER, seen));) {
		const int peer =
			seen->word && seen->speaker.host
				? roster_host_at(&inquiry->roster, inquiry->digest, seen->word)
				: NO_NAME;

		if (!peer || map_get(&complaining, hash_pair(0, (uint64_t)peer)) != ABSENT)
			continue;
		several |= host && host != peer;
		host = peer;
	}
	map_clear(&complaining);
	return several ? NO_NAME : host;
}

static bool lost_more_than_the_store(const struct inquiry *inquiry)
{
	for (const struct sighting *seen = NULL;
	     (seen = next_in_role(inquiry, ROLE_LOST_PEER, seen));)
		if (seen->rule->topic != TOPIC_STORE_LOST)
			return true;
	return false;
}

static void blame_lost_peer(const struct inquiry *inquiry, const struct suspects *suspects,
                            struct theory *theory)
{
	const struct roster *roster = &inquiry->roster;
	const struct rankset losers = ranks_in_role(inquiry, ROLE_LOST_PEER);
	const struct rankset silent = other_ranks(inquiry, &suspects->excused);
	/* The store lives with rank 0, so its loss says nothing of another rank. */
	const bool could_be_lost = rankset_has(&silent, 0) || lost_more_than_the_store(inquiry);
	const int host = only_lost_host(inquiry);

	if (!inquiry->silence_counts)
		return;
	theory_blame_host(inquiry, theory, host);
	if (host)
		rankset_add(&theory->ranks, roster_only_rank_on(roster, host));
	else if (silent.count == 1 && could_be_lost &&
	         losers.count >= (roster->world_stated ? 1 : 2))
		theory->ranks = silent;
	else if (losers.count)
		rankset_add(&theory->ranks, only_death(inquiry, &suspects->excused));
}

static void suspect_losses(struct inquiry *inquiry, const struct suspects *suspects)
{
	const struct sighting *lost = next_in_role(inquiry, ROLE_LOST_PEER, NULL);
	const struct sighting *wait = next_in_role(inquiry, ROLE_WAIT, NULL);

	if (!lost)
		return;
	/* A rank that gives up waiting, or is told to stop, takes its connections with it. */
	const bool came_first = (!wait || comes_before(lost, wait)) &&
	                        !role_comes_before(ROLE_TEARDOWN, lost) &&
	                        !role_comes_before(ROLE_UNKNOWN, lost);
	struct theory *theory = theory_add(inquiry, CAUSE_PEER_DIED,
	                                   came_first ? FIRST_LOSS_WEIGHT : lost->rule->weight,
	                                   "a process went away, and the logs do not say why");

	if (came_first)
		blame_lost_peer(inquiry, suspects, theory);
	theory_cite_all(inquiry, theory, ROLE_LOST_PEER);
}

static bool came_unprovoked(const struct sighting *seen)
{
	/* Other ranks' timeouts raise no error in a rank that has not timed out itself. */
	return !role_comes_before(ROLE_FAULT, seen) && !role_comes_before(ROLE_UNKNOWN, seen) &&
	       (seen->rank != NO_RANK || !role_comes_before(ROLE_WAIT, seen));
}

static int weigh_error(const struct suspects *suspects, const struct sighting *seen)
{
	if (!came_unprovoked(seen) || role_comes_before(ROLE_TEARDOWN, seen))
		return LATE_ERROR_WEIGHT;
	if (seen->rank != NO_RANK)
		return rankset_has(&suspects->excused, seen->rank) ? LATE_ERROR_WEIGHT
		                                                   : OWN_ERROR_WEIGHT;
	return role_comes_before(ROLE_LOST_PEER, seen) || role_comes_before(ROLE_ECHO, seen)
	               ? LATE_ERROR_WEIGHT
	               : NAMELESS_ERROR_WEIGHT;
}

static void suspect_own_errors(struct inquiry *inquiry, const struct suspects *suspects)
{
	const struct sighting *seen;
	int most = 0;

	for (seen = NULL; (seen = next_in_role(inquiry, ROLE_CRASH, seen));)
		most = GREATER(most, weigh_error(suspects, seen));
	/* A traceback with no sign of a job around it is not bindcheck's to judge. */
	if (!most || (!inquiry->roster.world && !next_in_role(inquiry, ROLE_DEATH, NULL) &&
	              !next_in_role(inquiry, ROLE_LOST_PEER, NULL)))
		return;
	struct theory *theory = theory_add(inquiry, CAUSE_PEER_DIED, most,
	                                   "the program ended with an error of its own");

	theory->fix = "Fix that error: its traceback stands above the line quoted.";
	for (seen = NULL; (seen = next_in_role(inquiry, ROLE_CRASH, seen));) {
		if (weigh_error(suspects, seen) == most)
			theory_cite(inquiry, theory, seen);
		if (weigh_error(suspects, seen) == OWN_ERROR_WEIGHT)
			rankset_add(&theory->ranks, seen->rank);
	}
	if (most == NAMELESS_ERROR_WEIGHT)
		rankset_add(&theory->ranks, lone_failed_rank(inquiry));
	if (most == NAMELESS_ERROR_WEIGHT && !theory->ranks.count)
		blame_lost_peer(inquiry, suspects, theory);
	if (theory->ranks.count > 1 && theory->ranks.count == inquiry->roster.world)
		theory->ranks = (struct rankset){0};
}

static void suspect_bare_exit(struct inquiry *inquiry)
{
	const struct sighting *exit = next_in_role(inquiry, ROLE_DEATH, NULL);

	while (exit && exit->rule->topic != TOPIC_NONE)
		exit = next_in_role(inquiry, ROLE_DEATH, exit);
	if (!exit)
		return;
	struct theory *theory = theory_add(inquiry, CAUSE_PEER_DIED, exit->rule->weight,
	                                   "%s, and the logs do not say why", exit->rule->meaning);

	theory->fix =
		"Give bindcheck that process's own output too, or run again with NCCL_DEBUG=INFO.";
	rankset_add(&theory->ranks, lone_failed_rank(inquiry));
	theory_cite_all(inquiry, theory, ROLE_DEATH);
	describe_process(theory, exit);
}

void suspect_deaths(struct inquiry *inquiry)
{
	struct suspects suspects = {.excused = complainers(inquiry)};
	const struct sighting *seen;

	for (seen = NULL; (seen = next_about(inquiry, TOPIC_STOPPED_PID, seen));)
		*map_slot(&suspects.excused_pids,
		          hash_pair((uint64_t)seen->file, (uint64_t)seen->speaker.pid)) = 0;
	for (seen = NULL; (seen = next_in_role(inquiry, ROLE_FAULT, seen));)
		if (seen->speaker.pid != ABSENT)
			*map_slot(&suspects.excused_pids,
			          hash_pair((uint64_t)seen->file, (uint64_t)seen->speaker.pid)) = 0;
	for (seen = NULL; !suspects.own_fault && (seen = next_in_role(inquiry, ROLE_FAULT, seen));)
		if (seen->rule->blame == BLAME_REPORTER ||
		    (seen->rule->blame == BLAME_NOBODY && seen->rule->weight >= OWN_FAULT_WEIGHT))
			suspects.own_fault = seen;
	suspect_kills(inquiry, &suspects);
	suspect_own_errors(inquiry, &suspects);
	suspect_losses(inquiry, &suspects);
	suspect_bare_exit(inquiry);
	map_clear(&suspects.excused_pids);
}
