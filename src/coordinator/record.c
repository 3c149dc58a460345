#include "coordinator/record.h"

#include "diagnose/warn_rules.h"
#include "util/text.h"

#include <string.h>

static json_t *part(const struct record *record, const char *key)
{
	return json_object_get(record->json, key);
}

static json_t *rounded(double seconds)
{
	return json_real((double)(long long)(seconds * 1000 + 0.5) / 1000);
}

void record_open(struct record *record, const struct team *team, uint64_t seed, bool strict)
{
	const struct job *job = team->job;

	*record = (struct record){.strict = strict, .started = clock_now()};
	record->json =
		json_pack("{si ss ss ss sb sI ss sb sn sn sb sn sn sn sO s[] s[] sn s[] s[] s[]}",
	                  "schema", RECORD_SCHEMA, "command", "run", "version", PACKAGE_VERSION,
	                  "backend", job->simulate ? "sim" : "cuda", "simulated", job->simulate,
	                  "seed", (json_int_t)seed, "level", level_name(job->level), "strict",
	                  strict, "verdict", "exit_code", "complete", false, "seconds", "timeouts",
	                  "libraries", "ranks", team->evidence.table, "checks", "findings",
	                  "barrier_order", "warnings", "settings", "notes");
	json_object_set(record->json, "launch", team->launch);
	if (job->share_gpu)
		record_note(record,
		            "--share-gpu makes NCCL take each rank for a host of its own. That "
		            "leaves untested: a GPU per rank, NCCL's duplicate-GPU check, and "
		            "the P2P, shared-memory and NVLS transports.");
}

void record_close(struct record *record)
{
	json_decref(record->json);
	findings_clear(&record->findings);
}

void record_note(struct record *record, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_TEXT note = text_vformat(format, arguments);
	va_end(arguments);
	array_add_once(part(record, "notes"), text_to_json(note));
}

static void add_check(struct record *record, const struct check *check,
                      const struct diagnosis *diagnosis, double seconds)
{
	json_t *entry = json_pack("{ss ss so sb si sO?}", "name", check->name, "status",
	                          status_name(diagnosis->status), "seconds", rounded(seconds),
	                          "hazard", check->hazard != NULL, "expectations",
	                          diagnosis->expectations, "message", diagnosis->message);

	if (check->hazard)
		json_object_set_new(entry, "twin", json_string(check->hazard->twin));
	json_array_append_new(part(record, "checks"), entry);
	record->statuses[diagnosis->status]++;
}

void record_skip(struct record *record, const struct check *check, const char *reason)
{
	struct diagnosis skip = {.status = STATUS_SKIP, .message = text_to_json(reason)};

	add_check(record, check, &skip, 0);
	diagnosis_release(&skip);
}

static void add_warnings(struct record *record, const struct evidence *evidence, int rank)
{
	json_auto_t *by_text = json_object();
	json_t *line;
	size_t index;

	json_array_foreach(evidence->ranks[rank].warnings, index, line) {
		const char *text = warn_text(json_string_value(line));
		json_t *entry = json_object_get(by_text, text);

		if (!entry) {
			entry = json_pack("{si ss sO}", "rank", rank, "check",
			                  evidence->check->name, "line", line);
			json_object_set(by_text, text, entry);
			json_array_append_new(part(record, "warnings"), entry);
		}
		json_object_set_new(entry, "count", json_integer(field_int(entry, "count") + 1));
	}
}

static void add_settings(struct record *record, const struct team *team)
{
	const struct check *check = team->evidence.check;
	const char *name;
	json_t *value;

	json_object_foreach(team->settings, name, value) {
		const bool only_this = check->setting.name && !strcmp(check->setting.name, name);

		array_add_once(part(record, "settings"),
		               json_pack("{ss sO ss?}", "name", name, "value", value, "check",
		                         only_this ? check->name : NULL));
	}
}

void record_check(struct record *record, const struct team *team, struct diagnosis *diagnosis,
                  double seconds)
{
	add_check(record, team->evidence.check, diagnosis, seconds);
	findings_merge(&record->findings, &diagnosis->findings, team->evidence.check->name);
	for (int rank = 0; rank < team->evidence.nranks; rank++)
		add_warnings(record, &team->evidence, rank);
	add_settings(record, team);
}

static enum exit_code outcome_of(const struct record *record, bool complete)
{
	const int skipped = record->statuses[STATUS_SKIP];

	if (findings_have(&record->findings, SEVERITY_ERROR))
		return record->unusable ? EXIT_UNTESTED : EXIT_FAULT;
	if (!complete || record->untested ||
	    (size_t)skipped == json_array_size(part(record, "checks")))
		return EXIT_UNTESTED;
	if (record->strict && (skipped || findings_have(&record->findings, SEVERITY_WARNING)))
		return EXIT_FAULT;
	return EXIT_NO_FAULT;
}

int record_update(struct record *record, const struct team *team, bool complete)
{
	const enum exit_code outcome = outcome_of(record, complete && !team->signal_received);
	const int code =
		team->signal_received ? EXIT_SIGNAL_BASE + team->signal_received : (int)outcome;
	json_auto_t *news = json_pack(
		"{sb ss so sb so s{so so} sO? so ss?}", "simulated",
		team->job->simulate || team->simulated, "verdict", verdict_name(outcome),
		"exit_code", complete ? json_integer(code) : json_null(), "complete",
		complete && !record->untested, "seconds", rounded(clock_now() - record->started),
		"timeouts", "operation",
		rounded(job_operation_timeout(team->job, team->retry_window)), "setup",
		rounded(job_setup_timeout(team->job, team->retry_window, team->evidence.nranks)),
		"libraries", team->libraries, "findings",
		findings_to_json(&record->findings, team->evidence.table), "barrier_order",
		diagnose_barrier_order(part(record, "checks")));

	json_object_update(record->json, news);
	return code;
}
