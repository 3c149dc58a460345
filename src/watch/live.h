/* The helper's part in bindcheck watch. */
#ifndef BINDCHECK_WATCH_LIVE_H
#define BINDCHECK_WATCH_LIVE_H

#include "watch/job.h"

/* Follows the traces in `folder` until bindcheck says to finish, or has gone. `shared` may be NULL.
 */
void watch_live(struct job_trace *job, const char *folder, const char *shared);

#endif
