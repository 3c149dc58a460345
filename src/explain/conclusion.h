/* The JSON record of `bindcheck explain`. Every report is made from it. */
#ifndef BINDCHECK_EXPLAIN_CONCLUSION_H
#define BINDCHECK_EXPLAIN_CONCLUSION_H

#include "explain/digest.h"

json_t *conclude(struct digest *digest, int signal_received, double seconds);

#endif
