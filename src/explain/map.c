#include "explain/map.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* Zero marks a free place, so every stored hash has its top bit set. */
static uint64_t stored(uint64_t hash)
{
	return hash | UINT64_C(1) << 63;
}

static size_t place_of(const struct map *map, uint64_t hash)
{
	size_t place = hash & (map->capacity - 1);

	while (map->hashes[place] && map->hashes[place] != stored(hash))
		place = (place + 1) & (map->capacity - 1);
	return place;
}

int map_get(const struct map *map, uint64_t hash)
{
	if (!map->count)
		return ABSENT;
	const size_t place = place_of(map, hash);

	return map->hashes[place] ? map->values[place] : ABSENT;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = GREATER(2 * old.capacity, FIRST_CAPACITY);
	map->hashes = must_calloc(map->capacity, sizeof(*map->hashes));
	map->values = must_calloc(map->capacity, sizeof(*map->values));
	for (size_t i = 0; i < old.capacity; i++) {
		if (!old.hashes[i])
			continue;
		const size_t place = place_of(map, old.hashes[i]);

		map->hashes[place] = old.hashes[i];
		map->values[place] = old.values[i];
	}
	map_clear(&old);
}

int *map_slot(struct map *map, uint64_t hash)
{
	if (4 * map->count >= 3 * map->capacity)
		grow(map);
	const size_t place = place_of(map, hash);

	if (!map->hashes[place]) {
		map->hashes[place] = stored(hash);
		map->values[place] = ABSENT;
		map->count++;
	}
	return &map->values[place];
}

void map_clear(struct map *map)
{
	free(map->hashes);
	free(map->values);
	*map = (struct map){0};
}

static uint64_t stir(uint64_t value)
{
	value *= GOLDEN;
	return value ^ value >> 29;
}

uint64_t hash_pair(uint64_t first, uint64_t second)
{
	return stir(stir(stir(first + GOLDEN)) ^ second);
}

uint64_t hash_span(uint64_t seed, struct span text)
{
	uint64_t hash = hash_pair(seed, text.length), word = 0;
	size_t at = 0;

	for (; at + sizeof(word) <= text.length; at += sizeof(word)) {
		memcpy(&word, text.start + at, sizeof(word));
		hash = stir(hash ^ word);
	}
	for (word = 0; at < text.length; at++)
		word = word << 8 | (unsigned char)text.start[at];
	return stir(stir(hash ^ word));
}
