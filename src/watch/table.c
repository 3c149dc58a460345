#include "watch/table.h"

#include <search.h>
#include <stdlib.h>

void *list_make_room(void *items, size_t count)
{
	return count & (count - 1) ? items
	                           : must_realloc(items, count ? 2 * count : 1, sizeof(void *));
}

static int compare(const void *a, const void *b)
{
	const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

void *table_find(void *const *table, uint64_t key)
{
	void **node = tfind(&key, table, compare);

	return node ? *node : NULL;
}

void *table_get(void **table, uint64_t key, size_t size)
{
	uint64_t *entry = table_find(table, key);

	if (entry)
		return entry;
	entry = must_calloc(1, size);
	*entry = key;
	if (!tsearch(entry, table, compare))
		abort();
	return entry;
}

void *table_take(void **table, uint64_t key)
{
	void *entry = table_find(table, key);

	tdelete(&key, table, compare);
	return entry;
}

void table_clear(void **table, void (*free_entry)(void *))
{
	tdestroy(*table, free_entry);
	*table = NULL;
}
