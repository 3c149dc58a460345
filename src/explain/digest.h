/* What is kept of the logs: each distinct thing that a process said, in bounded memory. */
#ifndef BINDCHECK_EXPLAIN_DIGEST_H
#define BINDCHECK_EXPLAIN_DIGEST_H

#include "diagnose/warn_rules.h"
#include "explain/map.h"
#include "model/rankset.h"

#define MOST_SIGHTINGS 120000
#define MOST_FILES 65536
#define NO_NAME 0

#define LARGEST_ID 999999999

/* Whom a line is from, or about, as far as the line itself says. ABSENT where it does not. */
struct speaker {
	int host;  /* a name, or NO_NAME */
	int alias; /* what the launcher calls that host */
	int pid, rank, member, group, task, local;
	int device; /* the thread's current GPU, which says little about its rank */
};

struct sighting {
	const struct warn_rule *rule;
	struct speaker speaker;
	int file;
	int gpu, bus, world;
	int word; /* a name, or NO_NAME */
	long long number, size;
	long long line, last_line, count;
	char *quote; /* NULL once there is no more room for quotes */
	/* A library's log line, which unlike an exception does not show that anything stopped. */
	bool only_logged;
	/* Worked out after the last line */
	bool survived, follows_failed_task;
	uint16_t roles_before; /* a bit for each role among the live troubles earlier in its file */
	int rank;
};

struct log_file {
	char *name;
	int rank, local; /* as its name gives them, or ABSENT */
	/* The last line that shows work being done. Since one such line may only have been slow to
	 * arrive, also the one before it, and the like before the first failure. */
	long long progress, steady_progress, steady_before_failure;
	bool has_failure;
	/* Its last words are the like of "Done". */
	bool ends_well;
	long long lines;
};

struct digest {
	struct sighting *sightings;
	int count;
	bool overflowed, too_many_ranks;
	int count_of_rule[MOST_RULES];
	struct map by_content;
	size_t quote_bytes;

	struct log_file *files;
	int file_count;
	long long lines, bytes;

	char **names;
	int name_count;
	struct map by_name;

	struct calls *calls;
	json_t *notes;
	/* Some of the input is missing here, so a rank's silence means nothing. */
	bool partial;
};

void digest_open(struct digest *digest);
void digest_close(struct digest *digest);
void digest_note(struct digest *digest, const char *format, ...) PRINTF_LIKE(2);
/* A note on something that was not read or not kept. */
void digest_note_loss(struct digest *digest, const char *format, ...) PRINTF_LIKE(2);
void digest_note_large_job(struct digest *digest);

/* The file's number, or ABSENT past the limit. */
int digest_add_file(struct digest *digest, const char *name);
/* The number of the sighting, which may be an earlier equal; ABSENT past the limit. */
int digest_add(struct digest *digest, int rule, const struct sighting *sighting, struct span quote);

/* Equal texts get equal numbers. */
int digest_name(struct digest *digest, struct span text);
const char *digest_name_text(const struct digest *digest, int name);
/* Without its domain, as NCCL prints it. */
struct span short_host(struct span host);

bool sighting_is_trouble(const struct sighting *sighting);
/* Whether the line itself shows that a process failed. */
bool sighting_is_failure(const struct sighting *sighting);

#endif
