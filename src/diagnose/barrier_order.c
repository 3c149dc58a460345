/* There are two fixes for a barrier that comes too early: bind first, and pass the device. */
#include "diagnose/diagnose.h"
#include "util/text.h"

#include <string.h>

static bool ended(const json_t *checks, const char *name, enum status status)
{
	const json_t *check;
	size_t index;

	json_array_foreach(checks, index, check)
		if (!strcmp(field_text(check, "name"), name))
			return !strcmp(field_text(check, "status"), status_name(status));
	return false;
}

const char *diagnose_barrier_order(const json_t *checks)
{
	const bool unbound_breaks = ended(checks, "barrier.before-set-device", STATUS_EXPOSED);
	const bool guess_breaks = ended(checks, "barrier.guessed-device", STATUS_EXPOSED);

	if (!ended(checks, "barrier.after-set-device", STATUS_PASS) ||
	    !ended(checks, "barrier.explicit-device", STATUS_PASS) ||
	    !(unbound_breaks || ended(checks, "barrier.before-set-device", STATUS_MASKED)) ||
	    !(guess_breaks || ended(checks, "barrier.guessed-device", STATUS_MASKED)))
		return NULL;
	if (guess_breaks)
		return "Passing the device to the barrier is what matters here. PyTorch's guess is wrong "
		       "on this layout even after set_device; binding first cures only a barrier that "
		       "takes the current device.";
	if (unbound_breaks)
		return "A barrier on the current device breaks here before set_device; binding first "
		       "and passing the device each cure it. PyTorch's guess happens to be right on this "
		       "layout.";
	return "Neither binding first nor passing the device changes anything here, because each "
	       "rank's GPU is its device 0. Do both anyway: other layouts need them.";
}
