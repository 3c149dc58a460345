/* Lines that say who is where, and how far the job got. */
#include "diagnose/rules/table.h"

#define COMMUNICATOR                                                                          \
	" rank (?<member>\\d+) nranks (?<world>\\d+)( cudaDev (?<gpu>\\d+))?( nvmlDev \\d+)?" \
	"( busId (?<bus>[0-9a-f]+))?"

static const struct warn_rule rules[] = {
	FACT(INIT_START, "NCCL 2.18+", "Init START", COMMUNICATOR,
             "NCCL INFO ncclCommInitRank comm 0x5a rank 1 nranks 4 cudaDev 1 nvmlDev 1 busId 2b000 commId 0x7 - Init START"),
	FACT(INIT_COMPLETE, "NCCL 2.3+", "Init COMPLETE| - COMPLETE", COMMUNICATOR,
             "NCCL INFO comm 0x5a rank 1 nranks 4 cudaDev 1 busId 2b000 - Init COMPLETE"),
	FACT(CALL, "NCCL 2.4+", ": opCount ", NULL,
             "n1:7:7 [0] NCCL INFO AllReduce: opCount 0 sendbuff 0x1 recvbuff 0x1 count 8 datatype 7 op 0 root 0 comm 0x5a [nranks=2] stream 0x2"),
	FACT(NCCL_VERSION, "NCCL 2", "NCCL version |using nccl==",
             "(NCCL version |nccl==)(?<word>2\\.\\d+\\.\\d+)(?=\\+|$|[\\s\\\\])"
             "(?<!with NCCL version .{5}|with NCCL version .{6})(\\+cuda(?<number>\\d+))?",
             "NCCL version 2.19.3+cuda12.3"),
	FACT(DRIVER_VERSION, "NCCL 2.13+", "cudaDriverVersion ",
             "cudaDriverVersion (?<number>\\d+)", "NCCL INFO cudaDriverVersion 12020"),
	FACT(NETWORK, "NCCL 2.6+", "INFO Using network ", "Using network (?<word>\\w+)",
             "NCCL INFO Using network Socket"),
	/* The first channel stands for the rest, which are most of a log at INFO. */
	FACT(P2P_PATH, "NCCL 2.5+", "nel 00/0 : |nel 00 : ", " via P2P/",
             "NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/IPC"),
	FACT(JOINING, "PyTorch 1.8 to 2.0", "Waiting in store based barrier",
             "for rank: (?<rank>\\d+).*worker_count=(?<number>\\d+)",
             "Waiting in store based barrier to initialize process group for rank: 0, key: store_based_barrier_key:1 (world_size=4, worker_count=1, timeout=0:30:00)"),
	FACT(ADDRESS, "NCCL 2.4+", "Bootstrap : Using|Bootstrap: Using|NET/Socket : Using",
             "Using (\\[0\\])?(?<word>[^\\s<]+)<", "NCCL INFO Bootstrap: Using eth0:10.0.0.4<0>"),
	FACT(SETTING, "NCCL 2", "set by environment",
             "(?<word>NCCL_(ALGO|PROTO|NET|IB_DISABLE|BUFFSIZE|CROSS_NIC|NVLS_ENABLE|CUMEM_ENABLE|"
             "IB_QPS_PER_CONNECTION|SOCKET_NTHREADS|NSOCKS_PERTHREAD|M(IN|AX)_NCHANNELS) set by environment to [\\w,^;:]+)",
             "NCCL INFO NCCL_PROTO set by environment to Simple"),
	FACT(LAST_ERROR, "PyTorch 1.13+", "Last error:", "Last error:\\s*$", "Last error:"),
	FACT(IDENTITY, "nccl-tests", " device  | device 1",
             "Rank +(?<rank>\\d+) (Group +\\d+ )?Pid +(?<pid>\\d+) on +" HOST
             " device +(?<gpu>\\d+) \\[((?<bus>\\w+:\\w+:\\w+)|0x)",
             "#  Rank  1 Group  0 Pid   4410 on  n1 device  1 [0000:2b:00] NVIDIA H100"),
	FACT(IDENTITY, "vLLM 0.8+", "in world size ",
             "rank (?<rank>\\d+) in world size (?<world>\\d+)",
             "rank 1 in world size 4 is assigned as DP rank 0, PP rank 0, TP rank 1"),
	FACT(IDENTITY, "Lightning 1.0+",
             "GLOBAL_RANK: ", "GLOBAL_RANK: (?<rank>\\d+), MEMBER: \\d+/(?<world>\\d+)",
             "Initializing distributed: GLOBAL_RANK: 1, MEMBER: 2/4"),
	FACT(IDENTITY, "PyTorch 1.8 to 2.0", "store-based barrier for",
             "Rank (?<rank>\\d+): Completed .* with (?<world>\\d+) nodes",
             "Rank 1: Completed store-based barrier for key:store_based_barrier_key:1 with 4 nodes."),
	FACT(NONE, "DeepSpeed, torchrun, Megatron, programs' own", "world_size|world size",
             "(?i)(?<![a-z_])(dist_)?world[_ ]size'?( ?[=:] ?| )(?<world>\\d+)",
             "[launch.py:164:main] dist_world_size=8"),
	FACT(OWN_DEVICE, "programs' own", "local_rank|local rank",
             "(?i)(?<![a-z_]|local )(global[_ ])?rank[ =:]+(?<rank>\\d+)\\W.{0,40}?local[_ ]rank[ =:]+(?<local>\\d+)(?![\\d)])"
             "(.{0,40}?(cuda:|device[ =:]+)(?<gpu>\\d+))?",
             "rank 5 local_rank 1 device cuda:1"),
	FACT(OWN_DEVICE, "programs' own", "://, gpu |current device|current_device",
             "(?i)(?<![a-z_]|local )rank[ =:]+(?<rank>\\d+)\\W.{0,60}?(, gpu |current.device[ =:(]+(is )?(cuda:)?)(?<gpu>\\d+)",
             "| distributed init (rank 5): env://, gpu 1"),
	FACT(OWN_DEVICE, "Transformers 4",
             "Process rank: ", "Process rank: (?<local>\\d+), device: cuda:(?<gpu>\\d+)",
             "Process rank: 1, device: cuda:1, n_gpu: 1"),
	FACT(BARRIER_GUESS, "PyTorch 1.9 to 2.8",
             "to perform barrier as|as device used by this process",
             "(Rank (?<member>\\d+) )?using (best-guess )?GPU (?<gpu>\\d+)",
             "[PG ID 0 PG GUID 0 Rank 1]  using GPU 1 as device used by this process is currently unknown."),
	FACT(BARRIER_GUESS, "PyTorch 2.9+", "Guessing device ID based on", NULL,
             "Guessing device ID based on global rank. This can cause a hang"),
	FACT(BARRIER_UNBOUND, "PyTorch 2.7+",
             "No device id is provided via|using the device under current context", NULL,
             "UserWarning: No device id is provided via `init_process_group` or `barrier `."),
	FACT(BARRIER_FRAME, "PyTorch",
             ", in barrier|dist.barrier(|distributed.barrier(|.barrier(opts| barrier (torch", NULL,
             "  File \"torch/distributed/distributed_c10d.py\", line 4159, in barrier"),
	FACT(ENQUEUED, "PyTorch 2.3+", "last enqueued ",
             "[Ll]ast enqueued (NCCL )?work: (?<number>-?\\d+),.{0,60}? last completed (NCCL )?work: (?<size>-?\\d+)",
             "[PG 0 Rank 1] Last enqueued NCCL work: 62, last completed NCCL work: 62."),
	FACT(STALL_LIST, "Horovod 0.17+",
             "Missing ranks:|Stalled ranks:", "ranks:(?![\\s:]*\\d+!?: )", "Missing ranks:"),
	FACT(CONTEXT, "nvidia-smi", "   C   |  C+G  ",
             "\\| +(?<gpu>\\d+) +(\\S+ +\\S+ +)?(?<number>\\d+) +C(\\+G)? .* (?<size>\\d+)MiB",
             "|    0   N/A  N/A     4411      C   python      414MiB |"),
	FACT(MEMLOCK, "bash, Linux", "max locked memory ",
             "locked memory +(\\(kbytes, -l\\) )?(?<number>\\d+)",
             "max locked memory       (kbytes, -l) 64"),
	FACT(FOLDED, "Ray 2.4+", "x across cluster]", "repeated (?<number>\\d+)x",
             "[repeated 3x across cluster]"),
	FACT(SUMMARY, "torchrun 1.10+", "host      : ", "host +: " HOST, "  host      : n1"),
	FACT(SUMMARY, "torchrun 1.10+",
             "(local_rank: ", "rank *: (?<rank>\\d+) \\(local_rank: (?<local>\\d+)",
             "  rank      : 9 (local_rank: 1)"),
	FACT(SUCCESS, "torchrun, DeepSpeed, nccl-tests, Lightning, shells",
             "successfully finished|exits successfully|Out of bounds values : 0 OK|Avg bus bandwidth|`Trainer.fit` stopped|"
             "train_runtime|exit status|exit code|exitcode=0|ExitCode=0:0|Training complete|Training finished|"
             "Finished training|completed successfully|finished successfully|End of run",
             "(?i)group successfully finished|exits successfully|: 0 OK|bus bandwidth|fit` stopped|train_runtime|"
             "exit ?(status|code)[ :=]+0(?![\\w.]|:[1-9])|training (completed?|finished)|finished training|"
             "(job|run|test)\\w* (\\S+ )?(completed|finished) successfully|End of run",
             "[launch.py:347:main] Process 4410 exits successfully."),
};

const struct rule_part fact_rules = {rules, ARRAY_LEN(rules)};
