#include "explain/conclusion.h"

#include "explain/advice.h"
#include "explain/calls.h"
#include "explain/inquiry.h"
#include "model/finding.h"
#include "model/outcome.h"
#include "util/text.h"

#include <stdlib.h>

/* A lighter theory that lost is only a vaguer account of the same failure. */
#define WORTH_A_MENTION 55

static json_t *number_or_null(int number)
{
	return number == ABSENT ? json_null() : json_integer(number);
}

static json_t *bus_or_null(int bus)
{
	return bus == ABSENT ? json_null()
	                     : text_format_json("%04x:%02x:%02x.0", bus >> 16, bus >> 8 & 0xff,
	                                        bus & 0xff);
}

/* Indexed by rank, with null for those that the logs say nothing of. */
static json_t *rank_table(const struct inquiry *inquiry)
{
	json_t *table = json_array();

	for (int rank = 0; rank < inquiry->roster.world; rank++) {
		const struct seat *seat = &inquiry->roster.seats[rank];

		if (!rankset_has(&inquiry->roster.heard, rank)) {
			json_array_append_new(table, json_null());
			continue;
		}

		json_array_append_new(table,
		                      json_pack("{si ss? so so so}", "rank", rank, "host",
		                                seat->host ? name_of(inquiry, seat->host) : NULL,
		                                "local_rank", number_or_null(seat->local), "device",
		                                number_or_null(seat->gpu), "bus_id",
		                                bus_or_null(seat->bus)));
	}
	return table;
}

/* "63 ranks then lost their connection", for each kind of victim. */
static json_t *consequences_of(const struct inquiry *inquiry, const struct theory *root)
{
	static const struct {
		enum role role;
		const char *what;
	} kinds[] = {{ROLE_WAIT, "timed out waiting"},
	             {ROLE_LOST_PEER, "lost their connection"},
	             {ROLE_ECHO, "failed in a call"}};
	struct rankset counted = root->ranks;
	AUTO_TEXT text = NULL;

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		const int before = counted.count;
		bool nameless = false;

		for (const struct sighting *seen = NULL;
		     (seen = next_in_role(inquiry, kinds[i].role, seen));) {
			rankset_add(&counted, seen->rank);
			nameless |= seen->rank == NO_RANK && kinds[i].role != ROLE_ECHO;
		}
		const int count = counted.count - before;
		const char *what = kinds[i].role == ROLE_LOST_PEER && count == 1
		                           ? "lost its connection"
		                           : kinds[i].what;

		if (count)
			text_append(&text, "; ", "%s%d rank%s then %s",
			            inquiry->silence_counts ? "" : "at least ", count,
			            text_plural(count), what);
		else if (nameless)
			text_append(&text, "; ", "other processes then %s", what);
	}
	return text ? json_string(text) : json_null();
}

static void add_gpu(json_t *finding, const struct inquiry *inquiry, const struct theory *theory)
{
	const int rank = rankset_next(&theory->ranks, 0);
	int gpu = theory->gpu, bus = theory->bus;

	if (theory->ranks.count == 1 && rank < inquiry->roster.world &&
	    inquiry->roster.seats[rank].gpu != ABSENT) {
		gpu = inquiry->roster.seats[rank].gpu;
		bus = inquiry->roster.seats[rank].bus;
	} else if (theory->ranks.count > 1 || json_object_size(theory->hosts) > 1) {
		gpu = bus = ABSENT;
	}
	json_object_set_new(finding, "device", number_or_null(gpu));
	json_object_set_new(finding, "bus_id", bus_or_null(bus));
}

static json_t *finding_of(const struct inquiry *inquiry, const struct theory *theory,
                          enum severity severity, const json_t *ranks)
{
	const struct advice *advice = advice_for(theory->cause);
	struct findings list = {0};
	struct finding *made =
		findings_add(&list, theory->cause, severity, &theory->ranks, "%s", theory->message);
	const char *host;
	json_t *value;

	made->fix = theory->fix ? theory->fix : advice->fix;
	made->owner = advice->owner;
	made->evidence_left_out = theory->evidence_left_out;
	json_array_extend(made->evidence, theory->evidence);
	json_auto_t *array = findings_to_json(&list, ranks);
	json_t *finding = json_incref(json_array_get(array, 0));

	findings_clear(&list);
	json_object_foreach(theory->hosts, host, value)
		array_add_once(json_object_get(finding, "hosts"), json_string(host));
	add_gpu(finding, inquiry, theory);
	json_object_set_new(finding, "confirm",
	                    advice->checks ? text_format_json("bindcheck run %s", advice->checks)
	                                   : json_null());
	json_object_set_new(finding, "consequences",
	                    severity == SEVERITY_ERROR ? consequences_of(inquiry, theory)
	                                               : json_null());
	return finding;
}

static json_t *findings_of(struct inquiry *inquiry, const json_t *ranks)
{
	const bool has_root = inquiry->theory_count && inquiry->theories[0].weight;
	bool reported[CAUSE_COUNT] = {0};
	json_t *findings = json_array();

	for (int i = 0; i < inquiry->theory_count; i++) {
		struct theory *theory = &inquiry->theories[i];
		const bool is_root = has_root && i == 0,
			   is_unknown = theory->cause == CAUSE_NCCL_WARNING;

		if (!is_unknown && (reported[theory->cause] || (!is_root && theory->weight &&
		                                                theory->weight < WORTH_A_MENTION)))
			continue;
		reported[theory->cause] = true;
		/* Whoever reports something else may be a victim of the root cause. */
		if (has_root && !is_root) {
			theory->ranks = (struct rankset){0};
			if (theory->weight)
				json_object_clear(theory->hosts);
		}
		json_array_append_new(
			findings, finding_of(inquiry, theory,
		                             is_root ? SEVERITY_ERROR : SEVERITY_WARNING, ranks));
	}
	return findings;
}

/* One entry for each rule. */
static json_t *harmless_of(const struct digest *digest)
{
	json_t *list = json_array();
	struct map entries = {0};

	for (int i = 0; i < digest->count; i++) {
		const struct sighting *seen = &digest->sightings[i];

		if (seen->rule->role != ROLE_HARMLESS && (!seen->survived || stays_a_warning(seen)))
			continue;
		int *index = map_slot(&entries, hash_pair(0, (uintptr_t)seen->rule));

		if (*index == ABSENT) {
			*index = (int)json_array_size(list);
			json_array_append_new(
				list, json_pack("{ss so}", "reason",
			                        seen->survived ? "the job carried on after it"
			                                       : seen->rule->meaning,
			                        "evidence", citation(digest, seen)));
		}
		json_t *entry = json_array_get(list, (size_t)*index);

		json_object_set_new(
			entry, "count",
			json_integer(json_integer_value(json_object_get(entry, "count")) +
		                     seen->count));
	}
	map_clear(&entries);
	return list;
}

/* Words such as "loss" or "exit code 0" alone do not make it a GPU job's log. */
static bool shows_a_job(const struct digest *digest)
{
	for (int i = 0; i < digest->count; i++) {
		const struct warn_rule *rule = digest->sightings[i].rule;

		if (rule->role != ROLE_CRASH && rule->topic != TOPIC_SUCCESS &&
		    rule->topic != TOPIC_MEMLOCK && rule->topic != TOPIC_FOLDED)
			return true;
	}
	return digest->calls->count;
}

/* Whether the program still wrote something after the last line that a rule knows. */
static bool goes_on(const struct digest *digest)
{
	const struct sighting *last = digest->count ? &digest->sightings[digest->count - 1] : NULL;

	return last && digest->files[last->file].lines > last->last_line;
}

/* Why logs without a root cause are still no pass, or NULL. */
static const char *doubt_about(const struct inquiry *inquiry, bool has_remarks)
{
	if (!shows_a_job(inquiry->digest))
		return "Nothing in the input was recognised as coming from NCCL, CUDA, PyTorch or a launcher.";
	if (inquiry->troubled)
		return "The job was stopped or failed, but the logs show no cause that bindcheck knows.";
	if (!inquiry->worked && !(has_remarks && goes_on(inquiry->digest)) &&
	    !next_about(inquiry, TOPIC_INIT_COMPLETE, NULL) && !inquiry->digest->calls->count)
		return "The logs end before the job is seen to do anything. If it hung, run it again with NCCL_DEBUG=INFO.";
	return NULL;
}

static enum exit_code judge(const struct inquiry *inquiry, bool has_remarks)
{
	struct digest *digest = inquiry->digest;

	if (inquiry->theory_count && inquiry->theories[0].weight)
		return EXIT_FAULT;
	const char *doubt = doubt_about(inquiry, has_remarks);
	const struct sighting *end = next_in_role(inquiry, ROLE_CRASH, NULL);

	if (!end)
		end = next_in_role(inquiry, ROLE_TEARDOWN, NULL);
	if (end) {
		json_auto_t *line = citation(digest, end);

		digest_note(digest, "The first sign of the end is %s", json_string_value(line));
	}
	if (!doubt && digest->partial)
		doubt = "No fault was found, but not all of the input could be used.";
	/* The last note is the one that the reports give as the reason. */
	if (doubt)
		json_array_append_new(digest->notes, json_string(doubt));
	else if (!inquiry->succeeded)
		digest_note(
			digest,
			"The logs do not show how the job ended, and a hang can leave no trace.");
	return doubt ? EXIT_UNTESTED : EXIT_NO_FAULT;
}

json_t *conclude(struct digest *digest, int signal_received, double seconds)
{
	struct inquiry *inquiry = must_calloc(1, sizeof(*inquiry));

	inquiry_open(inquiry, digest);
	json_t *ranks = rank_table(inquiry), *findings = findings_of(inquiry, ranks),
	       *harmless = harmless_of(digest);
	const enum exit_code outcome =
		judge(inquiry, json_array_size(findings) || json_array_size(harmless));

	inquiry_close(inquiry);
	free(inquiry);
	return json_pack("{si ss ss sb ss si sb sf s{si sI sI} so s[] so so sO}", "schema",
	                 RECORD_SCHEMA, "command", "explain", "version", PACKAGE_VERSION,
	                 "simulated", false, "verdict", verdict_name(outcome), "exit_code",
	                 signal_received ? EXIT_SIGNAL_BASE + signal_received : (int)outcome,
	                 "complete", !digest->partial, "seconds",
	                 (double)(long long)(seconds * 1000) / 1000, "input", "files",
	                 digest->file_count, "lines", (json_int_t)digest->lines, "bytes",
	                 (json_int_t)digest->bytes, "ranks", ranks, "checks", "findings", findings,
	                 "harmless", harmless, "notes", digest->notes);
}
