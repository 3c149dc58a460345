/* Reaches NCCL as Python does, with no link to it.
 *
 *   loader LIBRARY NAME RANKS   runs a scenario from a library that is loaded privately
 *   loader --ctypes             calls through dlsym(), and frees a buffer that is still in use
 *   loader --lookups            prints what dlsym() says, which the tracer must not change */
#include "sim/exports.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define LOOK_UP(handle, name) ((__typeof__(&name))dlsym(handle, #name))

static int use_handles(void)
{
	void *nccl = dlopen("libnccl.so.2", RTLD_NOW),
	     *runtime = dlopen("libcudart.so.12", RTLD_NOW);
	ncclComm_t comm;
	void *buffer;

	return !nccl || !runtime || LOOK_UP(nccl, ncclCommInitAll)(&comm, 1, NULL) ||
	       LOOK_UP(runtime, cudaMalloc)(&buffer, 4) ||
	       LOOK_UP(nccl, ncclAllReduce)(buffer, buffer, 1, ncclInt32, ncclSum, comm, NULL) ||
	       LOOK_UP(runtime, cudaFree)(buffer);
}

static void print_lookup(void *handle, const char *name)
{
	Dl_info info = {.dli_fname = "nowhere"};
	const void *found = dlsym(handle, name);
	const char *error = dlerror();

	if (found)
		dladdr(found, &info);
	printf("%s: %s, %s\n", name, info.dli_fname, error ? "an error" : "no error");
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--ctypes"))
		return use_handles();
	if (argc == 2) {
		print_lookup(RTLD_DEFAULT, "cudaMalloc");
		print_lookup(dlopen(NULL, RTLD_NOW), "ncclAllReduce");
		print_lookup(RTLD_DEFAULT, "fopen");
		print_lookup(RTLD_NEXT, "nothing");
		return 0;
	}
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
	int (*run)(int, char **) =
		library ? (int (*)(int, char **))dlsym(library, "scenario_main") : NULL;

	return run ? run(argc - 1, argv + 1) : 2;
}
