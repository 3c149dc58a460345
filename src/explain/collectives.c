/* Ranks that make different calls at the same place in their sequence of collectives. */
#include "explain/calls.h"
#include "explain/inquiry.h"
#include "util/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define DIFFERENT_CALLS_WEIGHT 79
#define DIFFERENT_WAITS_WEIGHT 70
#define DIFFERENT_PLACES_WEIGHT 36
#define FEWER_CALLS_WEIGHT 35

/* What one rank did, of several that should all have done the same. */
struct vote {
	uint64_t choice;
	int rank;
	const void *source;
};

struct ballot {
	struct vote *votes;
	int count;
	/* The commonest choice, and whether more than half made it. */
	uint64_t usual;
	bool has_majority, unanimous;
};

static void count_votes(struct ballot *ballot)
{
	struct map tally = {0};
	int most = 0;

	for (int i = 0; i < ballot->count; i++) {
		int *votes = map_slot(&tally, ballot->votes[i].choice);

		*votes = GREATER(*votes, 0) + 1;
		if (*votes > most) {
			most = *votes;
			ballot->usual = ballot->votes[i].choice;
		}
	}
	ballot->has_majority = 2 * most > ballot->count;
	ballot->unanimous = most == ballot->count;
	map_clear(&tally);
}

static const struct vote *first_vote(const struct ballot *ballot, bool usual)
{
	const struct vote *vote = ballot->votes;

	while ((vote->choice == ballot->usual) != usual)
		vote++;
	return vote;
}

static void blame_minority(const struct inquiry *inquiry, const struct ballot *ballot,
                           struct theory *theory)
{
	struct rankset minority = {0};
	int usual = 0;

	for (int i = 0; i < ballot->count; i++)
		if (ballot->votes[i].choice == ballot->usual)
			usual++;
		else
			rankset_add(&minority, ballot->votes[i].rank);
	/* The ranks that were not heard could tip the balance. */
	if (ballot->has_majority && 2 * usual > inquiry->roster.world)
		theory->ranks = minority;
}

static bool differs_by_design(const char *operation)
{
	return !*operation || strstr(operation, "SEND") || strstr(operation, "RECV") ||
	       !strcmp(operation, "COALESCED");
}

static uint64_t choice_of_wait(const struct inquiry *inquiry, const struct sighting *seen)
{
	const char *operation = name_of(inquiry, seen->word);
	const bool uneven = strstr(operation, "ALLTOALL") || !strcmp(operation, "SCATTER") ||
	                    !strcmp(operation, "GATHER");

	return hash_pair((uint64_t)seen->word, uneven ? 0 : (uint64_t)seen->size);
}

/* Sizes differ from one collective to the next, but one element is a barrier or a metric. */
static uint64_t kind_of_wait(const struct sighting *seen)
{
	return hash_pair(seen->size == 1, (uint64_t)seen->word);
}

static char *wait_text(const struct inquiry *inquiry, const struct vote *vote)
{
	const struct sighting *seen = vote->source;
	char *text = text_format("rank %d waits in %s", seen->rank, name_of(inquiry, seen->word));

	if (seen->size != ABSENT)
		text_append(&text, " ", "of %lld element%s", seen->size, text_plural(seen->size));
	return text;
}

/* `at` is a sequence number, or ABSENT for each rank's first timeout. */
static void poll_waits(const struct inquiry *inquiry, struct ballot *ballot, long long at)
{
	struct rankset voted = {0};

	ballot->count = 0;
	for (const struct sighting *seen = NULL;
	     (seen = next_about(inquiry, TOPIC_WATCHDOG, seen));) {
		if (seen->rank == NO_RANK || rankset_has(&voted, seen->rank) ||
		    (at != ABSENT && seen->number != at) ||
		    differs_by_design(name_of(inquiry, seen->word)))
			continue;
		rankset_add(&voted, seen->rank);
		ballot->votes[ballot->count++] = (struct vote){
			at == ABSENT ? kind_of_wait(seen) : choice_of_wait(inquiry, seen),
			seen->rank, seen};
	}
	count_votes(ballot);
}

static void compare_waits(struct inquiry *inquiry, struct ballot *ballot)
{
	long long earliest = LLONG_MAX;

	for (const struct sighting *seen = NULL;
	     (seen = next_about(inquiry, TOPIC_WATCHDOG, seen));)
		if (seen->number != ABSENT)
			earliest = LESSER(earliest, seen->number);
	poll_waits(inquiry, ballot, earliest);
	const bool at_one_place = !ballot->unanimous;

	if (!at_one_place)
		poll_waits(inquiry, ballot, ABSENT);
	if (ballot->unanimous)
		return;
	const struct vote *odd = first_vote(ballot, false), *usual = first_vote(ballot, true);
	AUTO_TEXT odd_text = wait_text(inquiry, odd);
	AUTO_TEXT usual_text = wait_text(inquiry, usual);
	struct theory *theory =
		at_one_place
			? theory_add(inquiry, CAUSE_COLLECTIVE_MISMATCH, DIFFERENT_WAITS_WEIGHT,
	                             "at collective %lld, %s while %s", earliest, odd_text,
	                             usual_text)
			: theory_add(inquiry, CAUSE_COLLECTIVE_MISMATCH, DIFFERENT_PLACES_WEIGHT,
	                             "the ranks are out of step: %s while %s", odd_text,
	                             usual_text);

	if (at_one_place)
		blame_minority(inquiry, ballot, theory);
	theory_cite(inquiry, theory, odd->source);
	theory_cite(inquiry, theory, usual->source);
}

static const struct call *call_at(const struct series *series, long long index)
{
	return index >= 0 && index < series->length && index >= series->length - KEPT_CALLS
	               ? &series->latest[index % KEPT_CALLS]
	               : NULL;
}

static uint64_t choice_of_call(const struct call *call)
{
	const uint64_t shape = hash_pair(hash_pair((uint64_t)call->count, (uint64_t)call->datatype),
	                                 hash_pair((uint64_t)call->op, (uint64_t)call->root));

	return hash_span(shape, span_of(call->name));
}

static void cite_call(const struct inquiry *inquiry, struct theory *theory,
                      const struct series *series, long long index)
{
	const struct call *call = call_at(series, index);
	AUTO_TEXT quote =
		text_format("%s:%d %s count %lld datatype %d op %d root %d",
	                    name_of(inquiry, series->speaker.host), series->speaker.pid, call->name,
	                    call->count, call->datatype, call->op, call->root);

	theory_cite(inquiry, theory,
	            &(struct sighting){.file = series->file, .line = call->line, .quote = quote});
}

/* Those of the whole job's first communicator. None unless their logs begin at the same call. */
static int gather_series(const struct inquiry *inquiry, struct vote *members)
{
	const struct calls *calls = inquiry->digest->calls;
	int world = inquiry->roster.world, count = 0;

	for (int i = 0; i < calls->count; i++)
		world = GREATER(world, calls->series[i].nranks);
	for (int i = 0; i < calls->count && !calls->overflowed; i++) {
		const struct series *series = &calls->series[i];

		if (series->nranks != world || series->ordinal)
			continue;
		if (count == world ||
		    (count && series->first_op_count !=
		                      ((const struct series *)members->source)->first_op_count))
			return 0;
		members[count++] =
			(struct vote){hash_pair(0, (uint64_t)series->length),
		                      roster_rank_of(&inquiry->roster, &series->speaker), series};
	}
	return count;
}

static void suspect_fewer_calls(struct inquiry *inquiry, struct ballot *lengths)
{
	count_votes(lengths);
	if (lengths->unanimous || !lengths->has_majority || !inquiry->troubled ||
	    !inquiry->silence_counts)
		return;
	const struct series *usual = first_vote(lengths, true)->source,
			    *odd = first_vote(lengths, false)->source;

	for (int i = 0; i < lengths->count; i++)
		if (((const struct series *)lengths->votes[i].source)->length > usual->length)
			return;
	/* No rank is named, since a killed process loses the lines that it has not flushed. */
	struct theory *theory = theory_add(
		inquiry, CAUSE_RANK_MISSING, FEWER_CALLS_WEIGHT,
		"pid %d on %s logged %lld collectives, and most ranks %lld", odd->speaker.pid,
		name_of(inquiry, odd->speaker.host), odd->length, usual->length);

	cite_call(inquiry, theory, odd, odd->length - 1);
	cite_call(inquiry, theory, usual, usual->length - 1);
}

static void compare_calls(struct inquiry *inquiry, struct ballot *ballot, struct ballot *members)
{
	long long shortest = LLONG_MAX;

	members->count = gather_series(inquiry, members->votes);
	if (members->count < 2)
		return;
	for (int i = 0; i < members->count; i++)
		shortest =
			LESSER(shortest, ((const struct series *)members->votes[i].source)->length);
	for (long long index = GREATER(shortest - KEPT_CALLS, 0); index < shortest; index++) {
		ballot->count = 0;
		for (const struct vote *member = members->votes;
		     member < members->votes + members->count; member++)
			if (call_at(member->source, index))
				ballot->votes[ballot->count++] = (struct vote){
					choice_of_call(call_at(member->source, index)),
					member->rank, member->source};
		count_votes(ballot);
		if (ballot->unanimous)
			continue;
		/* A lost or garbled line shifts the count too, so a job that ended well is not
		 * failed. */
		const bool fatal = inquiry->troubled || !inquiry->worked;
		struct theory *theory = theory_add(
			inquiry, CAUSE_COLLECTIVE_MISMATCH,
			fatal ? DIFFERENT_CALLS_WEIGHT : ONLY_A_WARNING,
			"the ranks' calls differ at collective %lld of the log", index + 1);

		if (ballot->count == members->count &&
		    (shortest <= KEPT_CALLS || index > shortest - KEPT_CALLS))
			blame_minority(inquiry, ballot, theory);
		else if (fatal)
			theory->weight = DIFFERENT_PLACES_WEIGHT;
		cite_call(inquiry, theory, first_vote(ballot, false)->source, index);
		cite_call(inquiry, theory, first_vote(ballot, true)->source, index);
		return;
	}
	suspect_fewer_calls(inquiry, members);
}

void suspect_collectives(struct inquiry *inquiry)
{
	struct vote *votes = must_realloc(NULL, (size_t)2 * MAX_RANKS, sizeof(*votes));
	struct ballot ballot = {.votes = votes}, members = {.votes = votes + MAX_RANKS};

	if (scope_of_waits(inquiry) != SCOPE_SEVERAL)
		compare_waits(inquiry, &ballot);
	compare_calls(inquiry, &ballot, &members);
	free(votes);
}
