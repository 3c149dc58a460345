/* What follows the last check: the search for a culprit, and the lists of good and bad hosts. */
#include "coordinator/apart.h"
#include "util/text.h"

#include <string.h>

#define MOST_NAMED_HOSTS 8

static const char path_fix[] =
	"Check the path between them: routes, firewall, switch ports and NCCL_SOCKET_IFNAME. Until then, keep them in separate jobs.";
static const char library_fix[] =
	"No host is to blame. Try another NCCL version, without plugins, and with NCCL's default settings.";

/* In ranks */
struct result {
	struct culprit culprit;
	struct rankset blamed;
};

static struct rankset blamed_so_far(const struct findings *findings)
{
	struct rankset ranks = {0};

	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].severity == SEVERITY_ERROR)
			rankset_add_all(&ranks, &findings->items[i].ranks);
	return ranks;
}

/* "node3,node7", or "ranks 1,5" where all are on one host. */
static char *name_of(const struct apart *apart, const struct rankset *ranks)
{
	json_auto_t *hosts = evidence_hosts_of(&apart->run->team->evidence, ranks);
	const size_t count = json_array_size(hosts);
	char *text = NULL;

	if (apart->nhosts == 1)
		return rankset_text(ranks);
	for (size_t i = 0; i < LESSER(count, MOST_NAMED_HOSTS); i++)
		text_append(&text, ",", "%s", json_string_value(json_array_get(hosts, i)));
	if (count > MOST_NAMED_HOSTS)
		text_append(&text, " ", "and %zu more", count - MOST_NAMED_HOSTS);
	return text;
}

static char *describe_units(const struct apart *apart, const struct result *result)
{
	const struct evidence *evidence = &apart->run->team->evidence;
	AUTO_TEXT bad = name_of(apart, &result->culprit.bad);
	AUTO_TEXT ranks = rankset_text(&result->blamed);
	char *text = text_format("the fault follows %s%s", bad,
	                         result->culprit.is_intermittent ? " (not in every round)" : "");

	if (apart->nhosts > 1 && result->blamed.count == 1)
		text_append(&text, ", ", "and there %s on GPU %d", ranks,
		            field_int(evidence_row(evidence, rankset_next(&result->blamed, 0)),
		                      "device"));
	else if (apart->nhosts > 1 && result->blamed.count)
		text_append(&text, ", ", "and there %s", ranks);
	text_append(&text, "; ", "the others pass");
	return text;
}

static char *describe(const struct apart *apart, const struct result *result)
{
	const struct culprit *culprit = &result->culprit;
	const char *unit = apart->nhosts > 1 ? "host" : "rank";
	AUTO_TEXT bad = culprit->bad.count ? name_of(apart, &culprit->bad) : NULL;
	AUTO_TEXT good = culprit->good.count ? name_of(apart, &culprit->good) : NULL;

	switch (culprit->kind) {
	case CULPRIT_UNITS:
		return describe_units(apart, result);
	case CULPRIT_PAIR:
		return text_format("%s fail together, and each passes with every other %s", bad,
		                   unit);
	case CULPRIT_SPLIT:
		return text_format("%s and %s each pass apart, and cannot work with one another",
		                   good, bad);
	case CULPRIT_EVERYONE:
		return text_format(
			"every %s fails by itself, which points to the library or its settings",
			unit);
	case CULPRIT_GONE:
		return text_format("the check passed every time that it was repeated");
	case CULPRIT_UNKNOWN:
		break;
	}
	if (team_is_interrupted(apart->run->team) || apart->run->policy.halted)
		return text_format("the search was cut short");
	return text_format("no one %s or pair explains which groups fail", unit);
}

static struct result search(struct apart *apart, const struct rankset *units)
{
	struct result result = {.culprit = search_units(units, apart_tester(apart))};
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

static void blame(struct finding *finding, const struct apart *apart, const struct result *result)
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

static void record_search(const struct apart *apart, const struct result *result)
{
	static const char *const outcomes[] = {
		[CULPRIT_UNKNOWN] = "unresolved",  [CULPRIT_UNITS] = "found",
		[CULPRIT_PAIR] = "found",          [CULPRIT_SPLIT] = "found",
		[CULPRIT_EVERYONE] = "unresolved", [CULPRIT_GONE] = "not-reproduced",
	};
	AUTO_TEXT summary = describe(apart, result);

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

/* A named culprit may hide a second fault, so the others are good only once they pass without it.
 */
static struct rankset clear_the_others(struct apart *apart, struct findings *findings)
{
	const struct rankset blamed = blamed_so_far(findings),
			     units = unblamed_units(apart, &blamed);
	const struct rankset ranks = apart_ranks_of(apart, &units);

	if (!apart->by_host || !units.count)
		return (struct rankset){0};
	if (apart_passes(apart, &ranks))
		return ranks;
	if (units.count < 2 || !json_array_size(apart->rounds))
		return (struct rankset){0};
	const struct result result = search(apart, &units);
	struct finding *second =
		findings_add(findings, findings->items[0].cause, SEVERITY_ERROR, NULL,
	                     "the check also fails without the hosts named above");

	json_array_append_new(second->checks, json_string(apart->check->name));
	record_search(apart, &result);
	blame(second, apart, &result);
	findings_sort(findings);
	return result.culprit.good;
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
	struct findings all = *findings;

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i].is_presumed)
			all.items[i].ranks = (struct rankset){0};
	*findings = (struct findings){0};
	findings_merge(findings, &all, NULL);
}

static struct rankset find_culprit(struct apart *apart, struct findings *findings)
{
	const struct rankset nobody = {0}, units = unblamed_units(apart, &nobody);
	const struct result result = search(apart, &units);

	record_search(apart, &result);
	if (result.culprit.bad.count)
		drop_presumptions(findings);
	blame(&findings->items[0], apart, &result);
	return apart->nhosts > 1 ? result.culprit.good : nobody;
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

static struct rankset good_ranks(struct run *run)
{
	struct findings *findings = &run->record.findings;
	const int nranks = run->team->evidence.nranks;
	struct rankset good = {0};

	if (!findings_have(findings, SEVERITY_ERROR))
		return record_is_conclusive(&run->record) ? rankset_first(nranks) : good;
	const size_t at = check_to_repeat(run, &findings->items[0]);

	if (at == run->plan->check_count || nranks < 2 || run->team->job->no_isolation ||
	    run->policy.halted)
		return good;
	struct apart apart = apart_open(run, run->plan->checks[at], run->attempts[at]);

	good = has_culprit(&apart, findings) ? clear_the_others(&apart, findings)
	                                     : find_culprit(&apart, findings);
	apart_close(&apart);
	return good;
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
