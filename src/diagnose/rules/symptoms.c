/* What any failure makes the other ranks and the outer layers say. These come last. */
#include "diagnose/rules/table.h"

#define DISTRIBUTED \
	"(?i)nccl|socket(?!\\.)|gloo|c10d|store|ucx|btl|torch\\.dist|RuntimeError|\\[rank\\d|<\\d+>"

static const struct warn_rule rules[] = {
	LOST_PEER(
		STORE_LOST, "PyTorch 1.11+",
		"failed to recv, got 0 bytes|Connection was likely closed|flag on TCPStore|recvValue failed|sendBytes failed|"
		"RendezvousConnectionError|retrieving ncclUniqueId from",
		NULL,
		"[W TCPStore.cpp:125] [c10d] recvValue failed on SocketImpl(fd=61): failed to recv, got 0 bytes"),
	LOST_PEER(NONE, "NCCL 2, Gloo", "closed by remote peer|Connection closed by peer",
                  "by (remote )?peer( " ADDRESS_OF_PEER ")?",
                  "NCCL WARN socketProgress: Connection closed by remote peer n2<40112>"),
	LOST_PEER(REFUSED, "NCCL 2, Gloo, PyTorch", "Connection refused|exceeded retries (",
                  "(?=.*[Cc]onnect(\\(\\))? (to )?" ADDRESS_OF_PEER
                  ")|exceeded retries|" DISTRIBUTED,
                  "NCCL WARN Net : Connect to 10.0.0.5<40112> failed : Connection refused"),
	LOST_PEER(
		NONE, "NCCL 2, Gloo, PyTorch, UCX", "Connection reset by|Broken pipe",
		"^.*(from|to|error) " ADDRESS_OF_PEER "|" DISTRIBUTED,
		"NCCL WARN socketProgressOpt: Call to recv from 10.0.0.5<40112> failed : Connection reset by peer"),
	LOST_PEER(
		NONE, "NCCL 2.13+, PyTorch, Horovod",
		"remote process exited or|ncclRemoteError|Horovod has been shut down|Socket recv failed while polling|Could not receive type from localRank",
		NULL,
		"ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely."),
	SIGN(ECHO, INVALID_USAGE, "NCCL 2", "invalid usage|ncclInvalidUsage", "(?i)nccl",
             "RuntimeError: ncclCommInitRank failed: invalid usage"),
	SIGN(ECHO, NONE, "NCCL 2",
             "NCCL INFO init.cc:|NCCL INFO group.cc:|NCCL INFO enqueue.cc:|[Async thread]|[Progress Thread]|[Proxy Thread]",
             " -> [1-68]\\b",
             "n1:7:9 [0] NCCL INFO group.cc:64 (ncclAsyncJobMain) -> 2 [Async thread]"),
	SIGN(ECHO, NONE, "NCCL 2.12+",
             "Failed to execute operation|Error encountered progressing|Proxy Call to rank|call to tpRank|is in abort state|ncclAsyncJobComplete: job|"
             "commDestroySync: comm|commReclaim: |ncclProxyStop: comm|socket progress error|hostStreamPlanCallback() failed|proxyDestroy failed|: socket state (|wrong socket state|"
             ": pass NULL socket|: socket is invalid|: invalid socket|unexpected socket state|] Failed to set CUDA device",
             NULL,
             "NCCL WARN [Proxy Service 0] Failed to execute operation Connect from rank 0, retcode 2"),
	SIGN(UNKNOWN, NONE, "NCCL 2, UCX, libfabric",
             "NCCL WARN|UCX  ERROR|UCX ERROR|Libfabric error|Last error: ",
             "NCCL WARN|UCX +ERROR|Libfabric error|^Last error: +\\S", "NCCL WARN link flapped"),
	SIGN(ECHO, NONE, "NCCL 2, PyTorch, nccl-tests, TensorFlow, Open MPI",
             "NCCL error|unhandled system error|unhandled cuda error|ncclSystemError|ncclUnhandledCudaError|ncclInternalError|ncclInvalidArgument|"
             "Test NCCL failure|Test CUDA failure|Test failure |communicator was aborted|taking the entire process down|operations have failed or timed out|"
             "DistBackendError|DistNetworkError|DistStoreError|Failed to create UCP|cannot be selected|Fatal error in PMPI|Fatal error in MPI|error occurred in MPI_|"
             "will now abort()|Engine core initialization failed|EngineDeadError|ActorDiedError|RayActorError|HorovodInternalError",
             "^(?!.*(_ERROR_HANDLING|NCCL error handling))",
             "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error."),
	SIGN(CRASH, NONE, "Python, C++", "Error: |Exception: |AssertionError|what():  ",
             "(?<![\\w.])[\\w.]{0,80}[a-zA-Z](Error|Exception): |AssertionError$|what\\(\\):",
             "ValueError: invalid literal for int() with base 10: 'x'"),
};

const struct rule_part symptom_rules = {rules, ARRAY_LEN(rules)};
