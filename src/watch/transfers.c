/* Sends and receives that will never get a partner. With two ranks to each, the culprit is the one
 * that the rest of the communicator makes look odd. */
#include "watch/judge.h"

#define FIX \
	"Give every ncclSend an ncclRecv on its peer, in the same order. Put those that must proceed together between ncclGroupStart and ncclGroupEnd."

static int involvement(const struct waits *waits, int rank)
{
	int count = 0;

	FOR_EACH_WAIT(wait, waits)
		count += wait_is_transfer(wait) && wait->process &&
		         (wait->rank == rank || member_rank(wait->waiter) == rank);
	return count;
}

/* A call that the pair never made before and that no third rank makes is one too many. Otherwise
 * its partner is one too few. */
static bool is_surplus(const struct wait *wait)
{
	const struct member *member;

	FOR_EACH_IN(member, wait->waiter->group->members)
		if (member != wait->waiter && member != wait->absent &&
		    member->latest_transfer.call)
			return false;
	return wait->waiter->group->size > 2 && wait->call->number == 1;
}

/* A wrong peer leaves two calls unmatched, and only the rank that named it is party to both. */
static struct rankset find_culprits(const struct waits *waits, const struct wait *first)
{
	struct rankset most_involved = {0};
	int most = 0;

	FOR_EACH_WAIT(wait, waits) {
		const int parties[] = {wait->rank, member_rank(wait->waiter)};

		for (size_t i = 0;
		     wait_is_transfer(wait) && wait->process && i < ARRAY_LEN(parties); i++) {
			const int count = involvement(waits, parties[i]);

			if (count > most)
				most_involved = (struct rankset){0};
			if (count >= most)
				rankset_add(&most_involved, parties[i]);
			most = GREATER(most, count);
		}
	}
	if (most_involved.count == 1)
		return most_involved;
	if (most > 1 || most_involved.count > 2)
		return (struct rankset){0};
	return rankset_of(is_surplus(first) ? member_rank(first->waiter) : first->rank);
}

bool report_unmatched_transfers(struct verdict *verdict, const struct waits *waits)
{
	struct finding *finding = NULL;

	FOR_EACH_WAIT(wait, waits) {
		if (!wait_is_transfer(wait) || !wait->process)
			continue;
		AUTO_TEXT call = numbered_call_at(wait->waiter, wait->call);
		AUTO_TEXT line =
			text_format("rank %d made %s, and rank %d has no %s for it",
		                    member_rank(wait->waiter), call, wait->rank,
		                    wait->call->call == CALL_ncclSend ? "ncclRecv" : "ncclSend");
		AUTO_TEXT leaving =
			wait->absent->left ? call_at(wait->process, &wait->absent->leaving) : NULL;
		AUTO_TEXT place = leaving ? text_format("left by %s", leaving)
		                          : whereabouts(wait->process, wait->absent);

		if (!finding) {
			const struct rankset culprits = find_culprits(waits, wait);

			finding = verdict_add(verdict, CAUSE_COLLECTIVE_MISMATCH, &culprits, FIX,
			                      "%s", line);
		}
		finding_add_evidence(finding, line);
		add_evidence(finding, "rank %d %s", wait->rank, place);
	}
	return finding;
}
