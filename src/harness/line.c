/* What a rank tells the coordinator and asks of it. */
#include "harness/harness.h"
#include "model/outcome.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_OBSERVATIONS 8
#define MARK_POLL_SECONDS 0.002

void line_say(struct ctx *c, const char *kind, json_t *fields)
{
	struct harness *harness = c->harness;

	pthread_mutex_lock(&harness->channel_lock);
	channel_say(&harness->channel, kind, fields);
	while (!channel_flush(&harness->channel))
		poll(&(struct pollfd){.fd = WORKER_FD_CHANNEL, .events = POLLOUT}, 1, -1);
	pthread_mutex_unlock(&harness->channel_lock);
}

json_t *line_await(struct ctx *c)
{
	json_t *message;

	while (!(message = channel_receive(&c->harness->channel))) {
		if (!channel_is_open(&c->harness->channel))
			_exit(EXIT_UNTESTED);
		poll(&(struct pollfd){.fd = WORKER_FD_CHANNEL, .events = POLLIN}, 1, -1);
	}
	return message;
}

static json_t *ask(struct ctx *c, const char *kind, json_t *fields)
{
	line_say(c, kind, fields);
	return line_await(c);
}

void line_park(void)
{
	for (;;)
		pause();
}

void line_report_failure(struct ctx *c, enum cause cause, bool blames_peer, const char *message)
{
	if (!atomic_exchange(&c->harness->ending, true))
		line_say(c, "failed",
		         json_pack("{ss sb so}", "cause", cause_info(cause)->name, "blames_peer",
		                   blames_peer, "message", text_to_json(message)));
}

void ctx_fail(struct ctx *c, enum cause cause, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_TEXT message = text_vformat(format, arguments);
	va_end(arguments);
	line_report_failure(c, cause, false, message);
	line_park();
}

bool ctx_expect(struct ctx *c, bool holds, struct observation otherwise, const char *format, ...)
{
	va_list arguments;

	c->harness->expectations++;
	if (holds || ++c->harness->failed_expectations > MOST_OBSERVATIONS)
		return holds;
	va_start(arguments, format);
	AUTO_TEXT message = text_vformat(format, arguments);
	va_end(arguments);
	line_say(c, "observed",
	         json_pack("{ss sb si so}", "cause", cause_info(otherwise.cause)->name,
	                   "only_warns", otherwise.only_warns, "peer",
	                   otherwise.has_peer ? otherwise.peer : NO_RANK, "message",
	                   text_to_json(message)));
	return false;
}

bool ctx_has_failed(const struct ctx *c)
{
	return c->harness->failed_expectations;
}

void ctx_provoke(struct ctx *c)
{
	json_decref(ask(c, "provoke", NULL));
}

/* Every rank gets back one of the values given, or nothing if none was. */
static json_t *meet_with(struct ctx *c, json_t *value)
{
	return ask(c, "meet", json_pack("{so*}", "value", value));
}

void ctx_meet(struct ctx *c)
{
	json_decref(meet_with(c, NULL));
}

bool ctx_any(struct ctx *c, bool mine)
{
	json_auto_t *reply = meet_with(c, mine ? json_true() : NULL);

	return field_flag(reply, "value");
}

void ctx_share(struct ctx *c, int root, void *bytes, size_t size)
{
	unsigned char *byte = bytes;
	json_t *mine = c->rank == root ? json_array() : NULL;

	for (size_t i = 0; mine && i < size; i++)
		json_array_append_new(mine, json_integer(byte[i]));
	json_auto_t *reply = meet_with(c, mine);
	const json_t *shared = json_object_get(reply, "value");

	for (size_t i = 0; i < size; i++)
		byte[i] = (unsigned char)json_integer_value(json_array_get(shared, i));
}

void ctx_mark(struct ctx *c, const char *name)
{
	json_decref(ask(c, "mark", json_pack("{ss}", "name", name)));
}

bool ctx_await_mark(struct ctx *c, const char *name, double seconds)
{
	const double deadline = clock_now() + seconds;

	for (;;) {
		json_auto_t *reply = ask(c, "is-marked", json_pack("{ss}", "name", name));
		const bool marked = field_flag(reply, "value");

		if (marked || clock_now() >= deadline)
			return marked;
		clock_sleep(MARK_POLL_SECONDS);
	}
}
