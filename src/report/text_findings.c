/* The findings of the text report: cause, ranks and fix. */
#include "model/rankset.h"
#include "report/text.h"
#include "util/text.h"

#include <string.h>

#define MOST_EVIDENCE_LINES 5
#define MOST_NAMES 4
#define LABEL_COLUMNS 12

/* "a, b, c and 7 more", or NULL. */
static char *some_names(const json_t *names, bool all)
{
	const size_t count = json_array_size(names);
	const size_t shown = all || count <= MOST_NAMES ? count : MOST_NAMES - 1;
	char *list = NULL;

	for (size_t i = 0; i < shown; i++)
		text_append(&list, ", ", "%s", json_string_value(json_array_get(names, i)));
	if (shown < count)
		text_append(&list, " ", "and %zu more", count - shown);
	return list;
}

static char *culprits_text(const json_t *finding, bool all)
{
	const struct rankset ranks = rankset_from_json(json_object_get(finding, "ranks"));
	AUTO_TEXT hosts = some_names(json_object_get(finding, "hosts"), all);

	if (!ranks.count)
		return text_format("the evidence singles out no rank");
	char *text = rankset_text(&ranks);

	if (hosts)
		text_append(&text, " on ", "%s", hosts);
	return text;
}

static void print_evidence(struct text_report *report, const json_t *finding)
{
	const char *label = "  evidence:";
	size_t index;
	const json_t *line;

	json_array_foreach(json_object_get(finding, "evidence"), index, line) {
		const bool enough = index == MOST_EVIDENCE_LINES && !report->verbose;

		terminal_line(&report->terminal, TONE_PLAIN, label, LABEL_COLUMNS, "%s",
		              enough ? "(more with --verbose or --json)" : json_string_value(line));
		if (enough)
			return;
		label = "";
	}
}

static void print_finding(struct text_report *report, const json_t *finding)
{
	struct terminal *terminal = &report->terminal;
	const char *severity = field_text(finding, "severity");
	const enum tone tone = !strcmp(severity, "error")     ? TONE_BAD
	                       : !strcmp(severity, "warning") ? TONE_NOTABLE
	                                                      : TONE_QUIET;
	AUTO_TEXT title = text_format("%s: %s", severity, field_text(finding, "cause"));
	AUTO_TEXT checks = some_names(json_object_get(finding, "checks"), report->verbose);
	AUTO_TEXT culprits = culprits_text(finding, report->verbose);

	terminal_line(terminal, tone, title, 0, "%s%s", checks ? "in " : "", checks ? checks : "");
	terminal_line(terminal, TONE_PLAIN, "  culprit:", LABEL_COLUMNS, "%s", culprits);
	terminal_line(terminal, TONE_PLAIN, "  seen:", LABEL_COLUMNS, "%s",
	              field_text(finding, "message"));
	print_evidence(report, finding);
	terminal_line(terminal, TONE_PLAIN, "  fix:", LABEL_COLUMNS, "%s",
	              field_text(finding, "fix"));
	terminal_blank_line(terminal);
}

void text_print_findings(struct text_report *report, const json_t *record)
{
	const json_t *finding;
	size_t index;

	/* The checks' own lines say what the info findings do. */
	json_array_foreach(json_object_get(record, "findings"), index, finding)
		if (report->verbose || strcmp(field_text(finding, "severity"), "info"))
			print_finding(report, finding);
}
