/* What follows the last check: the search for a culprit, and the lists of good and bad hosts. */
#include "coordinator/apart.h"
#include "util/text.h"

#include <string.h>

#define MOST_REPEATED_FINDINGS 8

static const char path_fix[] =
	"Check the path between them: routes, firewall, switch ports and NCCL_SOCKET_IFNAME. Until then, keep them in separate jobs.";
static const char library_fix[] =
	"No host is to blame. Try another NCCL version, without plugins, and with NCCL's default settings.";

static struct rankset blamed_so_far(const struct findings *findings)
{
	struct rankset ranks = {0};

	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].severity == SEVERITY_ERROR)
			rankset_add_all(&ranks, &findings->items[i].ranks);
	return ranks;
}

static struct isolated search(struct apart *apart, const struct rankset *units)
{
	struct isolated result = {.culprit = search_units(units, apart_tester(apart))};
	struct culprit *culprit = &result.culprit;
	const int bad_units = culprit->bad.count;

	culprit->bad = apart_ranks_of(apart, &culprit->bad);
	culprit->good = apart_ranks_of(apart, &culprit->good);
	if (culprit->kind == CULPRIT_SPLIT)
		return result;
	if (culprit->bad.count == bad_units) {
		result.blamed = culprit->bad;
	} else if (culprit->kind == CULPRIT_UNITS) {
		apart->by_host = false;
		result.blamed = search_suspects(&culprit->bad, &culprit->good, apart_tester(apart));
	}
	return result;
}

static void blame(struct finding *finding, const struct apart *apart, const struct isolated *result)
{
	const enum culprit_kind kind = result->culprit.kind;

	if (kind == CULPRIT_EVERYONE) {
		finding->owner = "library";
		finding->fix = library_fix;
	}
	if (kind == CULPRIT_SPLIT || kind == CULPRIT_PAIR)
		finding->fix = path_fix;
	if (kind == CULPRIT_UNITS)
		finding->fix = NULL;
	if (kind != CULPRIT_UNITS && kind != CULPRIT_PAIR)
		return;
	finding->ranks = result->blamed;
	if (!finding->details)
		finding->details = json_object();
	/* A host may be known when its rank is not. */
	json_object_set_new(finding->details, "hosts",
	                    evidence_hosts_of(&apart->run->team->evidence, &result->culprit.bad));
}

static void record_search(const struct apart *apart, const struct isolated *result)
{
	static const char *const outcomes[] = {
		[CULPRIT_UNKNOWN] = "unresolved",  [CULPRIT_UNITS] = "found",
		[CULPRIT_PAIR] = "found",          [CULPRIT_SPLIT] = "found",
		[CULPRIT_EVERYONE] = "unresolved", [CULPRIT_GONE] = "not-reproduced",
	};
	AUTO_TEXT summary = isolation_summary(apart, result);

	json_object_set_new(apart->run->record.json, "isolation",
	                    json_pack("{ss ss so sO}", "check", apart->check->name, "outcome",
	                              outcomes[result->culprit.kind], "summary",
	                              text_to_json(summary), "rounds", apart->rounds));
}

/* The hosts, or on a single host the ranks, that no error names. */
static struct rankset unblamed_units(const struct apart *apart, const struct rankset *blamed)
{
	const struct rankset all =
		rankset_first(apart->by_host ? apart->nhosts : apart->run->team->evidence.nranks);
	struct rankset named = {0};

	FOR_EACH_RANK(rank, blamed)
		rankset_add(&named, apart->by_host ? apart->host_of[rank] : rank);
	return rankset_without(&all, &named);
}

/* The first guarantee that found it and can run in a group; check_count if there is none. */
static size_t check_to_repeat(const struct run *run, const struct finding *finding)
{
	for (size_t i = 0; i < json_array_size(finding->checks); i++)
		for (size_t at = 0; at < run->plan->check_count; at++) {
			const struct check *check = run->plan->checks[at];

			if (!strcmp(check->name,
			            json_string_value(json_array_get(finding->checks, i))) &&
			    check->needs.communicator && !check->hazard &&
			    check->worker != WORKER_MPI)
				return at;
		}
	return run->plan->check_count;
}

static bool repeat_check_of(struct apart *apart, const struct finding *finding)
{
	const struct run *run = apart->run;
	const size_t at = check_to_repeat(run, finding);

	if (at == run->plan->check_count)
		return false;
	apart->check = run->plan->checks[at];
	apart->attempt = run->attempts[at];
	return true;
}

/* After culprits have changed, findings that are now alike become one. */
static void merge_again(struct findings *findings)
{
	struct findings all = *findings;

	*findings = (struct findings){0};
	findings_merge(findings, &all, NULL);
}

/* For when the others have the fault too: a rank that was named had only shown it first. */
static void retract_wrong_data(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].cause == CAUSE_WRONG_RESULT &&
		    findings->items[i].severity == SEVERITY_ERROR)
			findings->items[i].ranks = (struct rankset){0};
	merge_again(findings);
}

static struct rankset search_among_the_others(struct apart *apart, struct findings *findings,
                                              enum cause cause, const struct rankset *units)
{
	const struct isolated result = search(apart, units);
	const enum culprit_kind kind = result.culprit.kind;

	record_search(apart, &result);
	if (apart_was_cut_short(apart))
		return (struct rankset){0};
	if (cause == CAUSE_WRONG_RESULT && findings->items[0].cause == cause &&
	    (kind == CULPRIT_EVERYONE || kind == CULPRIT_UNKNOWN)) {
		retract_wrong_data(findings);
		blame(&findings->items[0], apart, &result);
		return (struct rankset){0};
	}
	if (!result.culprit.bad.count)
		return (struct rankset){0};
	struct finding *second = findings_add(findings, cause, SEVERITY_ERROR, NULL,
	                                      "the check also fails without the culprit above");

	json_array_append_new(second->checks, json_string(apart->check->name));
	blame(second, apart, &result);
	findings_sort(findings);
	return result.culprit.good;
}

/* Repeats the failed checks without the culprit. If they pass, it explains them all. */
static struct rankset clear_the_others(struct apart *apart, struct findings *findings)
{
	const struct rankset blamed = blamed_so_far(findings),
			     units = unblamed_units(apart, &blamed);
	struct rankset others = apart_ranks_of(apart, &units);

	for (size_t i = 0; others.count && i < findings->count; i++) {
		struct finding *finding = &findings->items[i];
		/* On a single host there are no hosts to clear. */
		const bool tells_more = apart->nhosts > 1 || finding->cause == CAUSE_WRONG_RESULT;

		if (finding->severity != SEVERITY_ERROR || !tells_more ||
		    !repeat_check_of(apart, finding))
			continue;
		if (i >= MOST_REPEATED_FINDINGS || !apart_passes(apart, &others)) {
			if (i < MOST_REPEATED_FINDINGS && !apart_was_cut_short(apart))
				return search_among_the_others(apart, findings, finding->cause,
				                               &units);
			others = (struct rankset){0};
		} else if (!finding->ranks.count && finding->cause == findings->items[0].cause) {
			finding->ranks = findings->items[0].ranks;
		}
	}
	merge_again(findings);
	return others;
}

/* Between hosts, the rank that is left waiting may only be at one end of a broken link. */
static bool has_culprit(const struct apart *apart, const struct findings *findings)
{
	if (!findings->items[0].ranks.count || apart->nhosts == 1)
		return findings->items[0].ranks.count;
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].severity == SEVERITY_ERROR &&
		    findings->items[i].ranks.count && !findings->items[i].is_presumed)
			return true;
	return false;
}

static void drop_presumptions(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].is_presumed)
			findings->items[i].ranks = (struct rankset){0};
	merge_again(findings);
}

static struct rankset find_culprit(struct apart *apart, struct findings *findings)
{
	const struct rankset nobody = {0}, units = unblamed_units(apart, &nobody);
	const struct isolated result = search(apart, &units);

	record_search(apart, &result);
	if (result.culprit.bad.count)
		drop_presumptions(findings);
	blame(&findings->items[0], apart, &result);
	return result.culprit.good;
}

static struct rankset good_ranks(struct run *run)
{
	struct findings *findings = &run->record.findings;
	const int nranks = run->team->evidence.nranks;
	struct rankset good = {0};

	if (!findings_have(findings, SEVERITY_ERROR))
		return record_is_conclusive(&run->record) ? rankset_first(nranks) : good;
	if (nranks > 1 && blamed_so_far(findings).count == nranks)
		retract_wrong_data(findings);
	if (nranks < 2 || run->team->job->no_isolation || run->policy.halted)
		return good;
	struct apart apart = apart_open(run);

	if (repeat_check_of(&apart, &findings->items[0]))
		good = has_culprit(&apart, findings) ? clear_the_others(&apart, findings)
		                                     : find_culprit(&apart, findings);
	apart_close(&apart);
	return apart.nhosts > 1 ? good : (struct rankset){0};
}

void run_isolate(struct run *run)
{
	const struct rankset good = good_ranks(run);
	json_auto_t *findings = findings_to_json(&run->record.findings, run->team->evidence.table);
	json_t *bad = json_array(), *finding, *host;
	size_t i, j;

	json_array_foreach(run->record.unusable ? NULL : findings, i, finding)
		if (!strcmp(field_text(finding, "severity"), "error"))
			json_array_foreach(json_object_get(finding, "hosts"), j, host)
				array_add_once(bad, json_incref(host));
	json_object_set_new(run->record.json, "good_hosts",
	                    evidence_hosts_of(&run->team->evidence, &good));
	json_object_set_new(run->record.json, "bad_hosts", bad);
}
