/* NCCL's settings, from the environment and its configuration files. */
#include "families.h"
#include "util/text.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Parts of names whose values rightly differ from host to host, or that only change the log. */
static const char *const local_words[] = {
	"DEBUG", "IFNAME", "_HCA",  "_GID_", "HOSTID", "_ADDR", "COMM_ID",  "CLIQUE",
	"_FILE", "_DIR",   "_PATH", "_HOME", "_ROOT",  "_RAS_", "PROFILER",
};

static bool is_local(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(local_words); i++)
		if (strstr(name, local_words[i]))
			return true;
	return false;
}

static void add_unless_set(json_t *settings, const char *line)
{
	const size_t length = strcspn(line, "=");
	AUTO_TEXT name = text_format("%.*s", (int)length, line);

	if (text_starts_with(name, "NCCL_") && line[length] && !json_object_get(settings, name))
		json_object_set_new(settings, name,
		                    text_format_json("%.*s", (int)strcspn(line + length + 1, "\n"),
		                                     line + length + 1));
}

static void add_file(json_t *settings, const char *path)
{
	FILE *file = fopen(path, "re");
	char line[2048];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file))
		add_unless_set(settings, line);
	fclose(file);
}

/* In NCCL's order of precedence. */
static json_t *all_settings(void)
{
	const struct passwd *user = getpwuid(getuid());
	const char *chosen = getenv("NCCL_CONF_FILE");
	AUTO_TEXT users_file = text_format("%s/.nccl.conf", user ? user->pw_dir : "");
	json_t *settings = json_object();

	for (char **entry = environ; *entry; entry++)
		add_unless_set(settings, *entry);
	add_file(settings, chosen && *chosen ? chosen : users_file);
	add_file(settings, "/etc/nccl.conf");
	return settings;
}

const char *nccl_setting(struct ctx *c, const char *name)
{
	json_auto_t *settings = all_settings();
	const char *value = field_text(settings, name);

	return *value ? ctx_free_later(c, text_format("%s", value)) : NULL;
}

void compare_settings(struct ctx *c)
{
	json_auto_t *settings = all_settings();
	const char *protocol = field_text(settings, "NCCL_PROTO"), *name;
	const struct observation forced = {
		.cause = CAUSE_KNOWN_BUG, .severity = SEVERITY_INFO, .blames_nobody = true};
	json_t *value;
	int compared = 0;

	json_object_foreach(settings, name, value) {
		/* Ranks that choose different paths wait for each other for ever. */
		const bool picks_path = !strcmp(name, "NCCL_ALGO") || !strcmp(name, "NCCL_PROTO");
		AUTO_TEXT text = text_format("%s", json_string_value(value));

		if (is_local(name))
			continue;
		for (char *letter = text; picks_path && *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);
		ctx_state(c,
		          (struct observation){.cause = CAUSE_CONFIG_SKEW,
		                               .severity = picks_path ? SEVERITY_ERROR
		                                                      : SEVERITY_WARNING},
		          name, text);
		compared++;
	}
	ctx_expect(c, !*protocol || (*protocol == '^') == !!strcasestr(protocol, "LL128"), forced,
	           "NCCL_PROTO=%s forces LL128, which corrupts data on hardware that lacks it",
	           protocol);
	ctx_answer(c, "%d setting%s compared", compared, text_plural(compared));
}
