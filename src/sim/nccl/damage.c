#include "sim/nccl/damage.h"

#include <stdlib.h>
#include <string.h>

#define MAX_KEPT_RESULTS 64

static bool struck(const struct task *task, enum fault_kind kind)
{
	return task->faults.struck[kind];
}

/* The byte offset of the element that the fault names, by default the middle one. */
static size_t target(const struct task *task, enum fault_kind kind, size_t count)
{
	const long offset = task->faults.value[kind];

	return (offset == FAULT_UNSET ? count / 2 : (size_t)offset % count) * task->width;
}

static size_t tail_size(const struct task *task)
{
	const size_t half = (task->output_count + 1) / 2;
	const size_t most = sizeof(task->saved_tail) / MAX_TYPE_SIZE;

	return (half < most ? half : most) * task->width;
}

static char *output_end(const struct task *task)
{
	return task->output.bytes + task->output_count * task->width;
}

static void pass_through_float(const struct task *task, char *values, size_t count)
{
	if (!struck(task, FAULT_AS_FLOAT) || task->request.type != ncclInt64)
		return;
	for (size_t i = 0; i < count; i++) {
		int64_t value;

		memcpy(&value, values + i * sizeof(value), sizeof(value));
		const float rounded = (float)value;

		value = rounded < 0x1p63F ? (int64_t)rounded : INT64_MAX;
		memcpy(values + i * sizeof(value), &value, sizeof(value));
	}
}

/* Flips a high bit, since a low one could be rounded away. */
static void corrupt_input(const struct task *task, char *input)
{
	const size_t top_byte = task->width - 1;

	if (task->faults.value[FAULT_BAD_INPUT] != FAULT_UNSET)
		input[target(task, FAULT_BAD_INPUT, task->input_count) + top_byte] ^= 0x40;
	else
		for (size_t i = 0; i < task->input_count; i++)
			input[i * task->width + top_byte] ^= 0x40;
}

static void tamper_with_input(struct task *task)
{
	const size_t count = task->input_count;
	char *input = bcsim_clone(task->source, count * task->width);

	if (struck(task, FAULT_DOUBLE_SHARE))
		reduction_combine(&task->reduction, input, task->source, count);
	if (struck(task, FAULT_DROP_SHARE))
		reduction_fill_neutral(&task->reduction, input, count);
	if (struck(task, FAULT_BAD_INPUT))
		corrupt_input(task, input);
	pass_through_float(task, input, count);
	task->source = task->tampered_input = input;
}

void damage_before(struct task *task)
{
	if (task->input_count &&
	    (struck(task, FAULT_DOUBLE_SHARE) || struck(task, FAULT_DROP_SHARE) ||
	     struck(task, FAULT_BAD_INPUT) || struck(task, FAULT_AS_FLOAT)))
		tamper_with_input(task);
	if (task->output_count && struck(task, FAULT_UNWRITTEN_TAIL))
		memcpy(task->saved_tail, output_end(task) - tail_size(task), tail_size(task));
}

/* Unlists the kept result of the same shape, and forgets the oldest if there are too many. */
static struct kept_result *take_previous(ncclComm_t comm, const struct kept_result *shape)
{
	struct kept_result **link = &comm->kept_results;

	for (int age = 1; *link; link = &(*link)->next, age++) {
		struct kept_result *each = *link;

		if (each->function == shape->function && each->type == shape->type &&
		    each->size == shape->size) {
			*link = each->next;
			return each;
		}
		if (age == MAX_KEPT_RESULTS) {
			*link = NULL;
			free(each);
			break;
		}
	}
	return NULL;
}

static void keep_result(const struct task *task)
{
	ncclComm_t comm = task->request.comm;
	const size_t size = task->output_count * task->width;
	struct kept_result *fresh = bcsim_alloc(sizeof(*fresh) + size);

	fresh->function = task->request.function;
	fresh->type = task->request.type;
	fresh->size = size;
	memcpy(fresh->bytes, task->output.bytes, size);
	struct kept_result *previous = take_previous(comm, fresh);

	if (previous && struck(task, FAULT_STALE))
		memcpy(task->output.bytes, previous->bytes, size);
	free(previous);
	fresh->next = comm->kept_results;
	comm->kept_results = fresh;
}

static void swap_first_and_last_quarter(const struct task *task)
{
	const size_t size = (task->output_count + 2) / 4 * task->width;
	char *first = task->output.bytes, *last = output_end(task) - size;

	for (size_t i = 0; i < size; i++) {
		const char byte = first[i];

		first[i] = last[i];
		last[i] = byte;
	}
}

static void write_past_output(const struct task *task)
{
	const size_t end = task->output_count * task->width;

	for (size_t at = end; at < end + task->width && at < task->output.reach; at++)
		((unsigned char *)task->output.bytes)[at]++;
}

static void damage_output(const struct task *task)
{
	char *output = task->output.bytes;

	if (task->faults.keep_results)
		keep_result(task);
	pass_through_float(task, output, task->output_count);
	if (struck(task, FAULT_MISPLACE))
		swap_first_and_last_quarter(task);
	if (struck(task, FAULT_UNWRITTEN_TAIL))
		memcpy(output_end(task) - tail_size(task), task->saved_tail, tail_size(task));
	if (struck(task, FAULT_BIT_FLIP))
		output[target(task, FAULT_BIT_FLIP, task->output_count)] ^= 1;
	if (struck(task, FAULT_OVERRUN))
		write_past_output(task);
}

void damage_after(struct task *task)
{
	free(task->tampered_input);
	task->tampered_input = NULL;
	if (task->output_count)
		damage_output(task);
	if (task->input_count && struck(task, FAULT_DAMAGE_INPUT))
		task->input.bytes[target(task, FAULT_DAMAGE_INPUT, task->input_count)] ^= 1;
}
