/* The head of the text report: what ran, and which rank had which GPU. */
#include "model/rankset.h"
#include "report/text.h"
#include "util/text.h"

#include <string.h>

#define MOST_RANK_ROWS 16
#define MOST_HOST_ROWS 16

/* From each host's name to its ranks. */
static json_t *group_by_host(const json_t *ranks)
{
	json_t *hosts = json_object();
	const json_t *row;
	size_t rank;

	json_array_foreach(ranks, rank, row) {
		const char *host = field_text(row, "host");

		if (!*host)
			continue;
		if (!json_object_get(hosts, host))
			json_object_set_new(hosts, host, json_array());
		json_array_append_new(json_object_get(hosts, host), json_integer((json_int_t)rank));
	}
	return hosts;
}

static int host_columns(json_t *hosts)
{
	size_t widest = strlen("host");
	const char *host;
	json_t *members;

	json_object_foreach(hosts, host, members)
		widest = GREATER(widest, strlen(host));
	return (int)widest;
}

static void print_rank_rows(FILE *out, const json_t *ranks, int columns)
{
	const json_t *row;
	size_t rank;

	fprintf(out, "rank  %-*s  GPU  %-12s  %-40s  model\n", columns, "host", "bus id", "UUID");
	json_array_foreach(ranks, rank, row) {
		fprintf(out, "%4zu  %-*s  ", rank, columns,
		        *field_text(row, "host") ? field_text(row, "host") : "?");
		if (*field_text(row, "uuid"))
			fprintf(out, "%3d  %-12s  %-40s  %s\n", field_int(row, "device"),
			        field_text(row, "bus_id"), field_text(row, "uuid"),
			        field_text(row, "gpu"));
		else
			fputs("  ?\n", out);
	}
}

static void print_host_row(FILE *out, const json_t *ranks, const json_t *members)
{
	const struct rankset here = rankset_from_json(members);
	json_auto_t *uuids = json_object();
	AUTO_TEXT who = rankset_text(&here);
	const char *model = "";

	FOR_EACH_RANK(rank, &here) {
		const json_t *row = json_array_get(ranks, (size_t)rank);

		if (*field_text(row, "uuid")) {
			json_object_set_new(uuids, field_text(row, "uuid"), json_null());
			model = field_text(row, "gpu");
		}
	}
	fprintf(out, "%s on %zu GPU%s%s%s\n", who, json_object_size(uuids),
	        text_plural((long)json_object_size(uuids)), *model ? ", " : "", model);
}

static void print_host_rows(FILE *out, const json_t *ranks, json_t *hosts)
{
	const int columns = host_columns(hosts);
	size_t printed = 0;
	const char *host;
	json_t *members;

	json_object_foreach(hosts, host, members) {
		if (printed++ == MOST_HOST_ROWS) {
			fprintf(out, "and %zu more hosts; --verbose shows every rank\n",
			        json_object_size(hosts) - MOST_HOST_ROWS);
			return;
		}
		fprintf(out, "%-*s  ", columns, host);
		print_host_row(out, ranks, members);
	}
}

static void print_launch(struct terminal *terminal, const json_t *launch)
{
	const char *meeting = field_text(launch, "meeting");

	if (launch && strcmp(meeting, "environment"))
		terminal_line(terminal, TONE_PLAIN, "", 0,
		              "Started by %s: rank from %s, local rank from %s, meeting %s",
		              field_text(launch, "launcher"), field_text(launch, "rank_from"),
		              field_text(launch, "local_rank_from"),
		              strcmp(meeting, "mpi") ? "at --rendezvous" : "over MPI");
}

void text_print_layout(struct text_report *report, const json_t *record)
{
	struct terminal *terminal = &report->terminal;
	const json_t *ranks = json_object_get(record, "ranks");
	const json_t *libraries = json_object_get(record, "libraries");
	const size_t nranks = json_array_size(ranks);
	json_auto_t *hosts = group_by_host(ranks);

	terminal_line(
		terminal, TONE_PLAIN, "", 0,
		"bindcheck %s: %zu rank%s on %zu host%s, level %s, seed %" JSON_INTEGER_FORMAT,
		field_text(record, "version"), nranks, text_plural((long)nranks),
		json_object_size(hosts), text_plural((long)json_object_size(hosts)),
		field_text(record, "level"), json_integer_value(json_object_get(record, "seed")));
	print_launch(terminal, json_object_get(record, "launch"));
	if (field_flag(record, "simulated"))
		terminal_line(terminal, TONE_NOTABLE, "SIMULATED:", 0, "no real GPU was tested");
	if (json_is_object(libraries))
		terminal_line(terminal, TONE_PLAIN, "", 0,
		              "NCCL %s, CUDA runtime %s, driver for CUDA %s",
		              field_text(libraries, "nccl"), field_text(libraries, "cuda_runtime"),
		              field_text(libraries, "cuda_driver"));
	terminal_blank_line(terminal);
	if (nranks <= MOST_RANK_ROWS || report->verbose)
		print_rank_rows(terminal->out, ranks, host_columns(hosts));
	else
		print_host_rows(terminal->out, ranks, hosts);
	terminal_blank_line(terminal);
}
