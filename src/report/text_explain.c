/* The text report of `bindcheck explain`. */
#include "model/rankset.h"
#include "report/text.h"
#include "util/text.h"

#include <string.h>

#define LABEL_COLUMNS 12
#define MOST_LINES 4

static const char *text_of(const json_t *value)
{
	return json_is_string(value) ? json_string_value(value) : "";
}

static void print_field(struct text_report *report, const char *label, const char *text)
{
	if (text && *text)
		terminal_line(&report->terminal, TONE_PLAIN, label, LABEL_COLUMNS, "%s", text);
}

/* NULL if there is none. */
static char *culprit_text(const json_t *finding, bool verbose)
{
	const struct rankset ranks = rankset_from_json(json_object_get(finding, "ranks"));
	const json_t *hosts = json_object_get(finding, "hosts");
	const size_t count = json_array_size(hosts),
		     shown = verbose ? count : LESSER(count, MOST_LINES);
	char *text = ranks.count ? rankset_text(&ranks) : NULL;

	for (size_t i = 0; i < shown; i++)
		text_append(&text, i ? ", " : " on ", "%s%s",
		            text        ? ""
		            : count > 1 ? "hosts "
		                        : "host ",
		            text_of(json_array_get(hosts, i)));
	if (shown < count)
		text_append(&text, " ", "and %zu more", count - shown);
	if (json_is_integer(json_object_get(finding, "device")))
		text_append(&text, ", ", "GPU %d", field_int(finding, "device"));
	if (*field_text(finding, "bus_id"))
		text_append(&text, ", ", "bus id %s", field_text(finding, "bus_id"));
	return text;
}

static void print_finding(struct text_report *report, const json_t *finding)
{
	const bool is_root = !strcmp(field_text(finding, "severity"), "error");
	const json_t *evidence = json_object_get(finding, "evidence");
	AUTO_TEXT title = text_format("%s: %s", is_root ? "root cause" : "warning",
	                              field_text(finding, "cause"));
	AUTO_TEXT culprit = culprit_text(finding, report->verbose);

	terminal_line(&report->terminal, is_root ? TONE_BAD : TONE_NOTABLE, title, 0, "%s", "");
	print_field(report, "  culprit:",
	            culprit || !is_root ? culprit : "the evidence singles out no rank");
	print_field(report, "  seen:", field_text(finding, "message"));
	for (size_t i = 0; i < json_array_size(evidence); i++) {
		const bool enough = i == MOST_LINES && !report->verbose;

		print_field(report, i ? "" : "  evidence:",
		            enough ? "(more with --verbose or --json)"
		                   : text_of(json_array_get(evidence, i)));
		if (enough)
			break;
	}
	print_field(report, "  effects:", field_text(finding, "consequences"));
	print_field(report, "  fix:", field_text(finding, "fix"));
	if (*field_text(finding, "confirm"))
		terminal_line(&report->terminal, TONE_PLAIN, "  confirm:", LABEL_COLUMNS,
		              "%s   # started as the job was", field_text(finding, "confirm"));
	terminal_blank_line(&report->terminal);
}

static void print_harmless(struct text_report *report, const json_t *list)
{
	const json_t *entry;
	size_t index;

	json_array_foreach(list, index, entry) {
		terminal_line(&report->terminal, TONE_QUIET, "harmless:", LABEL_COLUMNS, "%s",
		              field_text(entry, "reason"));
		print_field(report, "", field_text(entry, "evidence"));
	}
	if (json_array_size(list))
		terminal_blank_line(&report->terminal);
}

static void print_verdict(struct terminal *terminal, const json_t *record)
{
	const json_t *input = json_object_get(record, "input");
	const json_int_t lines = json_integer_value(json_object_get(input, "lines"));
	const char *verdict = field_text(record, "verdict");
	const int files = field_int(input, "files");
	AUTO_TEXT extent = text_format("in %" JSON_INTEGER_FORMAT " line%s of %d file%s", lines,
	                               text_plural((long)lines), files, text_plural(files));

	if (!strcmp(verdict, "fail"))
		terminal_line(
			terminal, TONE_BAD, "FAIL:", 0, "%s, %s",
			field_text(json_array_get(json_object_get(record, "findings"), 0), "cause"),
			extent);
	else if (!strcmp(verdict, "pass"))
		terminal_line(terminal, TONE_GOOD, "PASS:", 0, "no fault %s", extent);
	else
		terminal_line(terminal, TONE_NOTABLE, "INCONCLUSIVE:", 0,
		              "no verdict can be found %s", extent);
}

void text_print_explanation(struct text_report *report, const json_t *record)
{
	const json_t *item;
	size_t index;

	json_array_foreach(json_object_get(record, "findings"), index, item)
		print_finding(report, item);
	print_harmless(report, json_object_get(record, "harmless"));
	json_array_foreach(json_object_get(record, "notes"), index, item)
		terminal_line(&report->terminal, TONE_NOTABLE, "Note:", 0, "%s", text_of(item));
	print_verdict(&report->terminal, record);
}
