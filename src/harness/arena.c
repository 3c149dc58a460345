/* Moves a batch's buffers to the GPU and back through a window of pinned memory, so that a buffer
 * may be larger than the host could pin. */
#include "harness/batch.h"
#include "harness/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define WINDOW_BYTES (32 * MIB)
#define LEAST_BYTES (256 * KIB)
#define GUARD_BYTE 0xa5

/* The part of a region that lies in the window. */
struct slice {
	struct oracle_case data;
	size_t size; /* of an element */
	size_t skipped, count;
	size_t at; /* in the window */
};

static struct slice slice_of(const struct region *region, size_t start)
{
	struct slice slice = {.data = region->call->data,
	                      .size = oracle_type_size(region->call->data.type)};
	const size_t from = GREATER(region->at, start);
	const size_t to = LESSER(region->at + region->count * slice.size, start + WINDOW_BYTES);

	slice.data.source = region->source;
	if (from < to) {
		slice.skipped = (from - region->at) / slice.size;
		slice.count = (to - from) / slice.size;
		slice.at = from - start;
	}
	return slice;
}

static void stage(char *window, const struct batch *batch, size_t start, bool results_too)
{
	for (size_t i = 0; i < batch->region_count; i++) {
		const struct region *region = &batch->regions[i];
		const struct slice slice = slice_of(region, start);
		const size_t first = region->first + slice.skipped;

		if (region->is_result && !results_too)
			continue;
		if (region->filling == FILL_GUARD)
			memset(window + slice.at, GUARD_BYTE, slice.count * slice.size);
		else if (region->filling == FILL_INPUT)
			oracle_fill_input(&slice.data, batch->comm->rank, first, slice.count,
			                  window + slice.at);
		else
			oracle_fill_poison(&slice.data, first, slice.count, window + slice.at);
	}
}

void arena_release(struct ctx *c)
{
	struct arena *arena = &c->harness->arena;

	if (!arena->bytes)
		return;
	MUST_CUDA(c, cudaFree(arena->device));
	MUST_CUDA(c, cudaFreeHost(arena->sent));
	*arena = (struct arena){0};
}

static void reserve(struct ctx *c, size_t needed)
{
	struct arena *arena = &c->harness->arena;
	size_t bytes = LEAST_BYTES;

	if (needed <= arena->bytes)
		return;
	/* In few steps, since allocating stalls a GPU. */
	while (bytes < needed)
		bytes = bytes < WINDOW_BYTES ? LESSER(16 * bytes, WINDOW_BYTES) : needed;
	const size_t window = LESSER(bytes, WINDOW_BYTES);

	arena_release(c);
	MUST_CUDA(c, cudaMalloc((void **)&arena->device, bytes));
	MUST_CUDA(c, cudaMallocHost((void **)&arena->sent, 2 * window));
	arena->received = arena->sent + window;
	arena->bytes = bytes;
}

void arena_shrink(struct ctx *c)
{
	if (c->harness->arena.bytes > WINDOW_BYTES)
		arena_release(c);
}

char *arena_fill(struct ctx *c, struct comm *comm, const struct batch *batch)
{
	const struct arena *arena = &c->harness->arena;

	reserve(c, batch->bytes);
	for (size_t start = 0; start < batch->bytes; start += WINDOW_BYTES) {
		stage(arena->sent, batch, start, true);
		stream_upload(c, comm->stream, arena->device + start, arena->sent,
		              LESSER(batch->bytes - start, WINDOW_BYTES));
		stream_drain(c, comm->stream);
	}
	return arena->device;
}

static void inspect_result(const struct ctx *c, const struct region *region,
                           const struct slice *slice, int rank, const char *found)
{
	struct flaw *flaw = &region->call->result;
	const size_t first = region->first + slice->skipped;
	struct oracle_mismatch mismatch;

	if (oracle_verify(&slice->data, first, slice->count, found, &mismatch))
		return;
	/* Explaining is slow, and of no use once the rank has said all that it may. */
	if (flaw->mismatch.wrong || verdicts_are_full(c)) {
		flaw->mismatch.wrong += mismatch.wrong;
		return;
	}
	oracle_explain(&slice->data, rank, region->filling == FILL_INPUT, first, slice->count,
	               found, &flaw->mismatch);
	flaw->offset = region->offset + (long long)(mismatch.first_index - region->first);
}

static void print_bits(char *text, size_t room, const char *element, size_t size)
{
	uint64_t bits = 0;

	memcpy(&bits, element, size);
	snprintf(text, room, "0x%0*" PRIx64, 2 * (int)size, bits);
}

static void inspect_rest(const struct region *region, const struct slice *slice, const char *sent,
                         const char *found)
{
	struct flaw *flaw = &region->call->rest;
	struct oracle_mismatch *mismatch = &flaw->mismatch;

	if (!memcmp(sent, found, slice->count * slice->size))
		return;
	for (size_t i = 0; i < slice->count; i++, sent += slice->size, found += slice->size) {
		if (!memcmp(sent, found, slice->size) || mismatch->wrong++)
			continue;
		mismatch->kind = region->filling == FILL_INPUT ? ORACLE_FAULT_INPUT_DAMAGED
		                                               : ORACLE_FAULT_OUT_OF_BOUNDS;
		mismatch->rank = NO_RANK;
		flaw->offset = region->offset + (long long)(slice->skipped + i);
		print_bits(mismatch->expected, sizeof(mismatch->expected), sent, slice->size);
		print_bits(mismatch->found, sizeof(mismatch->found), found, slice->size);
	}
}

void arena_inspect(struct ctx *c, struct comm *comm, const struct batch *batch)
{
	const struct arena *arena = &c->harness->arena;

	for (size_t start = 0; start < batch->bytes; start += WINDOW_BYTES) {
		stream_download(c, comm->stream, arena->received, arena->device + start,
		                LESSER(batch->bytes - start, WINDOW_BYTES));
		comm_wait(c, comm);
		if (batch->bytes > WINDOW_BYTES)
			stage(arena->sent, batch, start, false);
		for (size_t i = 0; i < batch->region_count; i++) {
			const struct region *region = &batch->regions[i];
			const struct slice slice = slice_of(region, start);

			if (region->is_result)
				inspect_result(c, region, &slice, comm->rank,
				               arena->received + slice.at);
			else
				inspect_rest(region, &slice, arena->sent + slice.at,
				             arena->received + slice.at);
		}
	}
}
