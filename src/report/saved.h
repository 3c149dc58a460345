/* Reading a saved record, which is a user's file. */
#ifndef BINDCHECK_REPORT_SAVED_H
#define BINDCHECK_REPORT_SAVED_H

#include <jansson.h>

/* Returns NULL and sets *record, or says what is wrong. "-" is standard input. */
char *saved_load(const char *path, json_t **record);

#endif
