/* libFuzzer target: saved traces, from their bytes to the record. Each magic begins a file. */
#include "watch/conclusion.h"
#include "watch/saved.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_FILES 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;

/* In place of sites.c, which would open whatever file the input names. */
const char *site_text(const struct process *process, uint64_t site)
{
	return process_text(process, TRACE_MODULE_PATH, (uint32_t)(site >> TRACE_SITE_BITS));
}

bool site_is_in_toolkit(const struct process *process, uint64_t site)
{
	return !*site_text(process, site);
}

static void remove_folder(void)
{
	rmdir(folder);
}

static void make_folder(void)
{
	folder = text_format("%s/fuzz-trace-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	if (!mkdtemp(folder) || atexit(remove_folder))
		abort();
}

/* Records are sealed again, or no mutation would get past the reader. An even seal stays broken. */
static void write_trace(const char *path, const uint8_t *data, size_t size)
{
	FILE *file = fopen(path, "wb");
	size_t at = LESSER(size, TRACE_HEADER_BYTES);
	struct trace_record record;

	if (!file)
		abort();
	fwrite(data, 1, at, file);
	for (uint64_t position = 0; at + sizeof(record) <= size; at += sizeof(record), position++) {
		memcpy(&record, data + at, sizeof(record));
		if (record.seal & 1)
			record.seal = trace_seal(&record, position);
		fwrite(&record, sizeof(record), 1, file);
	}
	fwrite(data + at, 1, size - at, file);
	fclose(file);
}

static void require_a_sound_record(const json_t *record)
{
	const json_t *first = json_array_get(json_object_get(record, "findings"), 0);
	const bool has_error = !strcmp(field_text(first, "severity"), "error");
	AUTO_TEXT text = json_dumps(record, JSON_COMPACT);

	if (!text || has_error != !strcmp(field_text(record, "verdict"), "fail"))
		abort();
}

static void explain(char *const *paths, int count)
{
	struct job_trace job = {.timeout = 600};

	saved_open(&job, paths, count);
	while (job_read(&job, 1, false, NULL))
		continue;
	saved_finish(&job);
	/* A live watcher judges many times before the last. */
	for (int final = 0; final < 2; final++) {
		struct verdict verdict = judge(&job, final);
		json_auto_t *record =
			conclusion_record(&verdict, &(struct ending){.command = "explain"});

		require_a_sound_record(record);
		findings_clear(&verdict.findings);
	}
	job_clear(&job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *paths[MOST_FILES];
	int count = 0;

	if (!folder)
		make_folder();
	for (size_t length; size && count < MOST_FILES; data += length, size -= length) {
		const uint8_t *next = memmem(data + 1, size - 1, TRACE_MAGIC, sizeof(TRACE_MAGIC));

		length = next ? (size_t)(next - data) : size;
		paths[count] = text_format("%s/%d" TRACE_SUFFIX, folder, count);
		write_trace(paths[count++], data, length);
	}
	explain(paths, count);
	while (count--) {
		unlink(paths[count]);
		free(paths[count]);
	}
	return 0;
}
