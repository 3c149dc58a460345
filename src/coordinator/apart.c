#include "coordinator/apart.h"

#include <stdlib.h>

struct apart apart_open(struct run *run)
{
	struct team *team = run->team;
	struct apart apart = {
		.run = run,

		.host_of = must_calloc((size_t)team->evidence.nranks, sizeof(int)),
		.rounds = json_array(),
	};

	parties_unite(team);
	for (int rank = 0; rank < team->evidence.nranks; rank++)
		apart.host_of[rank] = team->members[rank].membership.host;
	apart.nhosts = team->members[0].membership.nhosts;
	apart.by_host = apart.nhosts > 1;
	return apart;
}

void apart_close(struct apart *apart)
{
	free(apart->host_of);
	json_decref(apart->rounds);
}

struct rankset apart_ranks_of(const struct apart *apart, const struct rankset *units)
{
	struct rankset ranks = {0};

	for (int rank = 0; rank < apart->run->team->evidence.nranks; rank++)
		if (rankset_has(units, apart->by_host ? apart->host_of[rank] : rank))
			rankset_add(&ranks, rank);
	return ranks;
}

/* A skip is no pass, either. */
static void drop_failed_parties(struct team *team)
{
	for (int rank = 0; rank < team->evidence.nranks; rank++) {
		const struct rank_evidence *seen = &team->evidence.ranks[rank];

		if (team->members[rank].party &&
		    (seen->state != RANK_DONE || seen->skipped || rank_saw_error(seen)))
			team->members[rank].party->dropped_out = true;
	}
}

bool apart_was_cut_short(const struct apart *apart)
{
	return team_is_interrupted(apart->run->team) || apart->run->policy.halted;
}

static bool can_go_on(struct run *run)
{
	if (team_is_interrupted(run->team))
		return false;
	policy_learn_from_ranks(&run->policy, &run->team->evidence);
	return !run->policy.halted;
}

static void begin_round(struct apart *apart)
{
	apart->run->isolation_round++;
	team_reset_evidence(apart->run->team, apart->check);
	parties_disband(apart->run->team);
}

static void record_round(struct apart *apart)
{
	const struct team *team = apart->run->team;
	json_t *groups = json_array();

	for (int i = 0; i < team->party_count; i++) {
		const struct party *party = &team->parties[i];
		struct rankset ranks = {0};

		for (int j = 0; j < party->size; j++)
			rankset_add(&ranks, party->ranks[j]);
		json_array_append_new(groups,
		                      json_pack("{so so sb}", "ranks", rankset_to_json(&ranks),
		                                "hosts", evidence_hosts_of(&team->evidence, &ranks),
		                                "passed", !party->dropped_out));
	}
	json_array_append_new(apart->rounds, json_pack("{so}", "groups", groups));
}

static bool play_round(struct apart *apart)
{
	struct run *run = apart->run;
	struct team *team = run->team;

	if (!can_go_on(run))
		return false;
	step_start(team, apart->check);
	drop_failed_parties(team);
	step_run(team, apart->check, apart->attempt.seed);
	drop_failed_parties(team);
	if (apart->attempt.in_teardown) {
		step_order(team, "finish", NULL);
		drop_failed_parties(team);
	}
	const bool counts = can_go_on(run);

	if (counts)
		record_round(apart);
	run_clear_workers(run);
	return counts;
}

static bool test_groups(void *self, struct group *groups, int count)
{
	struct apart *apart = self;
	struct team *team = apart->run->team;

	begin_round(apart);
	for (int i = 0; i < count; i++) {
		const struct rankset units = group_members(&groups[i]),
				     ranks = apart_ranks_of(apart, &units);

		parties_add(team, &ranks);
	}
	if (!play_round(apart))
		return false;
	for (int i = 0; i < count; i++)
		groups[i].passed = !team->parties[i].dropped_out;
	return true;
}

struct tester apart_tester(struct apart *apart)
{
	return (struct tester){test_groups, apart};
}

bool apart_passes(struct apart *apart, const struct rankset *ranks)
{
	begin_round(apart);
	parties_add(apart->run->team, ranks);
	return play_round(apart) && !apart->run->team->parties[0].dropped_out;
}
