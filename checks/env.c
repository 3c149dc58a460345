/* The environment, as each launched rank sees it. */
#include "families.h"
#include "util/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* NCCL's shared-memory transport takes about 10 MiB for each connection, and a rank has several. */
#define SHM_BYTES_PER_RANK (32 * MIB)
#define LEAST_MEMLOCK_BYTES (1024 * MIB)

static const struct {
	int version;
	const char *fault;
} corruption_fixes[] = {
	{21803, "Tree with LL128 and one NIC per GPU, and CollNet"},
	{22003, "registers clobbered by CPUID"},
	{22703, "split communicators that share resources"},
	{22807, "symmetric kernels at odd sizes or in groups"},
	{22907, "avg on one-rank communicators"},
	{23003, "symmetric kernels on unaligned buffers, and copy-engine collectives"},
};

static void note_missing_fixes(struct ctx *c, const char *version)
{
	const struct observation known = {
		.cause = CAUSE_KNOWN_BUG, .severity = SEVERITY_INFO, .blames_nobody = true};
	AUTO_TEXT missing = NULL;

	for (size_t i = 0; i < ARRAY_LEN(corruption_fixes); i++) {
		AUTO_TEXT fixed_in = nccl_version_text(corruption_fixes[i].version);

		if (c->backend->nccl_version < corruption_fixes[i].version)
			text_append(&missing, "; ", "%s (%s)", corruption_fixes[i].fault, fixed_in);
	}
	ctx_expect(c, !missing, known, "NCCL %s predates fixes for silent corruption in %s",
	           version, missing);
}

/* The file that NCCL would load, by its real name, which usually holds a version. */
static char *network_plugin(struct ctx *c)
{
	const char *chosen = nccl_setting(c, "NCCL_NET_PLUGIN");
	AUTO_TEXT name =
		text_format("%.*s", chosen ? (int)strcspn(chosen, ",") : 0, chosen ? chosen : "");
	AUTO_TEXT by_suffix = text_format("libnccl-net%s%s.so", *name ? "-" : "", name);
	const char *const files[] = {name, by_suffix};
	struct link_map *map;

	for (size_t i = !*name; i < ARRAY_LEN(files); i++) {
		ctx_call_begin(c, "dlopen");
		void *plugin = dlopen(files[i], RTLD_LAZY | RTLD_LOCAL);

		ctx_call_end(c);
		AUTO_TEXT path = plugin && !dlinfo(plugin, RTLD_DI_LINKMAP, &map)
		                         ? realpath(map->l_name, NULL)
		                         : NULL;

		if (path)
			return text_format("%s", basename(path));
	}
	return text_format("none");
}

static void state_kernel_driver(struct ctx *c, struct observation otherwise)
{
	FILE *file = fopen("/sys/module/nvidia/version", "re");
	char version[64];

	if (file && fscanf(file, "%63s", version) == 1)
		ctx_state(c, otherwise, "the kernel driver", version);
	if (file)
		fclose(file);
}

static void versions(struct ctx *c)
{
	const struct observation fatal = {.cause = CAUSE_VERSION_MISMATCH,
	                                  .severity = SEVERITY_ERROR};
	const struct observation odd = {.cause = CAUSE_VERSION_MISMATCH,
	                                .severity = SEVERITY_WARNING};
	AUTO_TEXT nccl = nccl_version_text(c->backend->nccl_version);
	AUTO_TEXT runtime = cuda_version_text(c->backend->runtime_version);
	AUTO_TEXT driver = cuda_version_text(c->backend->driver_version);
	AUTO_TEXT plugin = network_plugin(c);

	ctx_state(c, fatal, "NCCL", nccl);
	ctx_state(c, odd, "the CUDA runtime", runtime);
	ctx_state(c, odd, "the driver's CUDA version", driver);
	ctx_state(c, odd, "the network plugin", plugin);
	state_kernel_driver(c, odd);
	note_missing_fixes(c, nccl);
	ctx_answer(c, "NCCL %s, CUDA %s, driver for CUDA %s, network plugin: %s", nccl, runtime,
	           driver, plugin);
}

static void gpus(struct ctx *c)
{
	const struct observation odd = {.cause = CAUSE_CONFIG_SKEW, .severity = SEVERITY_WARNING};
	AUTO_TEXT count = text_format("%d", c->visible_gpus);

	ctx_state(c, odd, "the GPU model", c->gpu_name);
	ctx_state(c, odd, "the number of visible GPUs", count);
	ctx_answer(c, "every rank sees %s x %s", count, c->gpu_name);
}

static rlim_t limit_on(int resource)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

static void shared_memory(struct ctx *c)
{
	struct statvfs shm;
	const bool is_usable = !statvfs("/dev/shm", &shm) && !access("/dev/shm", W_OK);
	const size_t free_bytes = !is_usable     ? 0
	                          : shm.f_blocks ? shm.f_bavail * shm.f_frsize
	                                         : SIZE_MAX;
	const size_t room = LESSER(free_bytes, limit_on(RLIMIT_FSIZE));
	const size_t wanted = (size_t)c->host_size * SHM_BYTES_PER_RANK;
	/* Where GPUs reach each other directly, NCCL needs far less. */
	const struct observation shortage = {
		.cause = CAUSE_SHM_EXHAUSTED,
		.severity = room < SHM_BYTES_PER_RANK ? SEVERITY_WARNING : SEVERITY_INFO};

	ctx_expect(c, room >= wanted, shortage,
	           "%s allows %zu MiB of shared memory, and %d rank%s may need %zu MiB",
	           room < free_bytes ? "ulimit -f" : "/dev/shm", room / MIB, c->host_size,
	           text_plural(c->host_size), wanted / MIB);
	ctx_answer(c, "/dev/shm has room for %d rank%s", c->host_size, text_plural(c->host_size));
}

static bool uses_rdma(struct ctx *c)
{
	const char *disabled = nccl_setting(c, "NCCL_IB_DISABLE");
	glob_t devices;
	const bool present = !glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &devices);

	globfree(&devices);
	return (present || nccl_setting(c, "NCCL_IB_HCA")) && !(disabled && strcmp(disabled, "0"));
}

static void memlock(struct ctx *c)
{
	const struct observation low = {.cause = CAUSE_MEMLOCK_LIMIT, .severity = SEVERITY_WARNING};
	const rlim_t limit = limit_on(RLIMIT_MEMLOCK);
	const bool matters = uses_rdma(c);

	ctx_expect(c, !matters || limit >= LEAST_MEMLOCK_BYTES, low,
	           "RDMA must lock its buffers, and the limit is %llu KiB",
	           (unsigned long long)limit / KIB);
	ctx_answer(c, matters ? "the limit is high enough for RDMA"
	                      : "no RDMA is in use, so any limit will do");
}

static const struct advice skew_advice = {
	.meaning =
		"The ranks named differ from the majority. With no majority, nobody is named. Mixed NCCL versions, algorithms or protocols are an error, and checks that need a communicator are then skipped.",
	.in_c = "Use one image or module on every host, and pass settings through the launcher: ssh does not forward them.",
	.in_pytorch = "The same. torch.cuda.nccl.version() shows which NCCL a rank has loaded.",
};

static const struct advice host_advice = {
	.meaning =
		"A limit or setting of that host will break or slow NCCL. What counts is the value inside the job, which may not be that of a login shell.",
	.in_c = "Change it in the container or scheduler: --shm-size and --ulimit memlock=-1 for Docker; LimitMEMLOCK and --cpu-bind for Slurm; NCCL_SOCKET_IFNAME anywhere.",
	.in_pytorch = "The same. DataLoader workers use /dev/shm too.",
};

static const struct check checks[] = {
	{
		.name = "env.versions",
		.summary = "All ranks have the same NCCL, CUDA, driver and network plugin",
		.method =
			"Compares what each rank has loaded. Fixes for silent corruption that this NCCL lacks are listed as info.",
		.advice = &skew_advice,
		.run = versions,
	},
	{
		.name = "env.gpus",
		.summary = "All ranks see the same model and number of GPUs",
		.method = "Compares the name of each rank's GPU, and how many it can see.",
		.advice = &skew_advice,
		.run = gpus,
	},
	{
		.name = "env.settings",
		.summary = "All ranks have the same NCCL_* settings",
		.method =
			"Compares the environment and NCCL's configuration files. Logging, and settings that name an interface, adapter, address or file, may differ.",
		.advice = &skew_advice,
		.run = compare_settings,
	},
	{
		.name = "env.shm",
		.summary = "/dev/shm has room for NCCL",
		.method =
			"Under 32 MiB free is a warning, and under 32 MiB for each rank of the host is info.",
		.advice = &host_advice,
		.run = shared_memory,
	},
	{
		.name = "env.memlock",
		.summary = "Where there is RDMA, enough memory may be locked",
		.method =
			"Warns of a limit under 1 GiB if the host has an RDMA device or NCCL_IB_HCA is set, unless NCCL_IB_DISABLE is.",
		.advice = &host_advice,
		.run = memlock,
	},
	{
		.name = "env.interface",
		.summary = "The interface that NCCL will choose exists and leaves the host",
		.method =
			"Applies NCCL's rules to NCCL_SOCKET_IFNAME and the host's interfaces. No match is an error. Loopback or a container bridge is a warning in a job that spans machines.",
		.advice = &host_advice,
		.run = check_interface,
	},
	{
		.name = "env.affinity",
		.summary = "Each rank may run on a CPU of its GPU's NUMA node",
		.method =
			"Compares the rank's CPU affinity with the CPUs that hwloc finds next to its GPU.",
		.advice = &host_advice,
		.run = check_affinity,
	},
};

const struct family env_family = {.checks = checks, .count = ARRAY_LEN(checks)};
