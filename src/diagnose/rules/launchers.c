/* The last words of launchers, shells and the kernel. */
#include "diagnose/rules/table.h"

#define TORCHRUN(codes) "exitcode: (" codes ")\\) local_rank: (?<local>\\d+) \\(pid: (?<pid>\\d+)"
#define SUMMARY(codes) "exitcode *: (" codes ") \\(pid: (?<pid>\\d+)"
#define SRUN(endings) "srun: error: " HOST ": (task (?<task>\\d+)|tasks [\\d,-]+): (" endings ")"
#define MPIRUN(signals) \
	"rank (?<task>\\d+) with PID \\d+ on node " HOST " exited on( signal (" signals ")\\b)"
#define WAS_KILLED \
	"a process was killed by SIGKILL, which is most often the kernel's answer to full host memory"
#define HAS_CRASHED "a process crashed"
#define HAS_EXITED "a process ended with an error"

static const struct warn_rule rules[] = {
	RULE(DEATH, KILLED, PEER_DIED, REPORTER, 72, "Linux, Slurm, Kubernetes, Ray",
             "Killed process |oom-kill event|oom_kill event|: Out Of Memory|OOMKilled|running low on memory",
             "( " HOST " kernel: .*)?of memory: Killed process (?<pid>\\d+)|" SRUN(
		     "Out Of Memory") "|kill event|OOMKilled|low on memory",
             "a process was killed because its host or job ran out of memory",
             "Give the job more host memory, or make it use less: fewer data-loader workers, or fewer copies of the model in RAM.",
             "srun: error: n2: task 5: Out Of Memory"),
	FAULT(SHM_EXHAUSTED, REPORTER, 58, "torchrun, Slurm, Open MPI, UCX",
              "Bus error|(exitcode: -7)|(SIGBUS)|signal SIGBUS|return code = -7", NULL,
              "a process got SIGBUS, which usually means that /dev/shm is full", NULL,
              "failed (exitcode: -7) local_rank: 0 (pid: 4410) of binary: python"),
	DEATH(KILLED, 65, "torchrun 1.9+", "failed (exitcode: ", TORCHRUN("-9"), WAS_KILLED,
              "failed (exitcode: -9) local_rank: 2 (pid: 4412) of binary: python"),
	DEATH(KILLED, 65, "torchrun 1.9+", "failed (exitcode: ", TORCHRUN("-11|-4|-8"), HAS_CRASHED,
              "failed (exitcode: -11) local_rank: 2 (pid: 4412) of binary: python"),
	DEATH(NONE, 12, "torchrun 1.9+", "failed (exitcode: ", TORCHRUN("-?\\d+"), HAS_EXITED,
              "failed (exitcode: 1) local_rank: 2 (pid: 4412) of binary: python"),
	SIGN(TEARDOWN, NONE, "torchrun 1.10+", SUMMARY_END_KEY, SUMMARY("-15|-2|-1"),
             "  exitcode  : -15 (pid: 4411)"),
	DEATH(KILLED, 65, "torchrun 1.10+", SUMMARY_END_KEY, SUMMARY("-9"), WAS_KILLED,
              "  exitcode  : -9 (pid: 4412)"),
	DEATH(KILLED, 65, "torchrun 1.10+", SUMMARY_END_KEY, SUMMARY("-11|-4|-8"), HAS_CRASHED,
              "  exitcode  : -11 (pid: 4412)"),
	DEATH(NONE, 12, "torchrun 1.10+", SUMMARY_END_KEY, SUMMARY("-?\\d+"), HAS_EXITED,
              "  exitcode  : 1 (pid: 4412)"),
	SIGN(TEARDOWN, STOPPED_PID, "torchrun 1.9+", "closing signal SIG|forcefully exiting via",
             "process (?<pid>\\d+)", "Sending process 4411 closing signal SIGTERM"),
	DEATH(KILLED, 65, "torch.multiprocessing", "terminated with signal SIG",
              "rocess (?<local>\\d+) terminated with signal SIG(KILL|SEGV|ILL|FPE)",
              "a process was killed or crashed",
              "ProcessExitedException: process 1 terminated with signal SIGKILL"),
	DEATH(NONE, 12, "torch.multiprocessing", " terminated with ",
              "rocess (?<local>\\d+) terminated with", HAS_EXITED,
              "-- Process 1 terminated with the following error:"),
	DEATH(TASK_KILLED, 65, "Slurm", "srun: error: ", SRUN("Killed|Exited with exit code 137"),
              WAS_KILLED, "srun: error: n2: task 5: Killed"),
	DEATH(TASK_KILLED, 65, "Slurm", "srun: error: ", SRUN("Segmentation|Illegal|Floating"),
              HAS_CRASHED, "srun: error: n2: task 5: Segmentation fault (core dumped)"),
	DEATH(NONE, 12, "Slurm", "srun: error: ", SRUN("Exited|Aborted"), HAS_EXITED,
              "srun: error: n2: tasks 4-7: Exited with exit code 1"),
	DEATH(KILLED, 70, "Slurm, Open MPI",
              "Node failure on|DUE TO NODE FAILURE|has lost communication with a remote daemon",
              "failure on " HOST "|NODE FAILURE|daemon", "a host dropped out of the job",
              "srun: error: Node failure on n2"),
	SIGN(TEARDOWN, TIME_LIMIT, "Slurm", "DUE TO TIME LIMIT", NULL,
             "slurmstepd: error: *** JOB 77 ON n1 CANCELLED AT 2025-01-01T10:00:00 DUE TO TIME LIMIT ***"),
	DEATH(KILLED, 65, "Open MPI", " exited on signal", MPIRUN("9"), WAS_KILLED,
              "mpirun noticed that process rank 3 with PID 0 on node n1 exited on signal 9 (Killed)."),
	DEATH(KILLED, 65, "Open MPI", " exited on signal", MPIRUN("11|4|8"), HAS_CRASHED,
              "prterun noticed that process rank 3 with PID 4413 on node n1 exited on signal 11 (Segmentation fault)."),
	DEATH(NONE, 12, "Open MPI, MPICH",
              " exited on|Process name: [[|MPI_ABORT was invoked|called MPI_Abort",
              MPIRUN("\\d+") "?|name: \\[\\[\\d+,\\d+\\],(?<task>\\d+)|invoked on rank (?<task>\\d+)|- process (?<task>\\d+)",
              HAS_EXITED, "  Process name: [[4077,1],3]"),
	DEATH(TASK_KILLED, 65, "Cray PALS", " died from signal ",
              "rank (?<task>\\d+) died from signal (9|11|4|8)\\b",
              "a process was killed or crashed",
              "n2.example: rank 17 died from signal 11 and dumped core"),
	DEATH(NONE, 12, "Cray PALS, Open MPI",
              " died from signal 6| exited with code |has exited due to process rank",
              "rank (?<task>\\d+) (died|exited with code [1-9]|with PID)", HAS_EXITED,
              "n2.example: rank 17 exited with code 1"),
	DEATH(KILLED, 65, "Lightning 2.1+", "Child process with PID",
              "(\\[rank: (?<local>\\d+)\\] )?Child process with PID (?<pid>\\d+) terminated with code -(9|11)\\b",
              "a process was killed or crashed",
              "[rank: 2] Child process with PID 4412 terminated with code -9."),
	DEATH(TASK_KILLED, 65, "horovodrun", "exit with status code",
              "Process (?<task>\\d+) exit with status code (13[79]|-9|-11)\\b",
              "a process was killed or crashed", "Process 2 exit with status code 137."),
	DEATH(NONE, 12, "horovodrun", "exit with status code",
              "Process (?<task>\\d+) exit with status code (1|2|134)\\b", HAS_EXITED,
              "Process 2 exit with status code 1."),
	/* Hydra also reports the processes that it killed itself, so these name nobody. DeepSpeed
         * prints its last command, whichever process failed. */
	DEATH(KILLED, 43, "MPICH, DeepSpeed, torch.distributed.launch",
              "EXIT STRING: |KILLED BY SIGNAL|exits with return code = |died with <Signals",
              "STRING: (Killed|Segm)|SIGNAL: (9|11)|code = -(9|11)\\b|SIG(KILL|SEGV)",
              "a process was killed or crashed",
              "['python', 'fit.py', '--local_rank=7'] exits with return code = -9"),
	DEATH(KILLED, 43, "pdsh", "ssh exited with exit code",
              HOST ": ssh exited with exit code 13[79]", "a host's processes were killed",
              "pdsh@head: n2: ssh exited with exit code 137"),
	DEATH(KILLED, 64, "Open MPI, UCX, Python, Dask",
              "Caught signal 11|Signal: Segmentation fault|error: Segmentation fault|was killed by signal|SIGSEGV received",
              "process (?<pid>\\d+) was killed by signal (9|11)|Segmentation|SIGSEGV",
              "a process was killed or crashed",
              "[n1:4413 :0:4413] Caught signal 11 (Segmentation fault: address not mapped to object at address 0x8)"),
	DEATH(KILLED, 43, "Ray, vLLM, PyTorch, shells",
              "A worker died or was killed|died unexpectedly|died, exit code: -|is killed by signal: |Segmentation fault|  Killed  ",
              "^.*Worker PID: (?<pid>\\d+)|pid (?<pid>\\d+) died, exit code: -(9|11)|died unexpectedly|A worker died|by signal: (Killed|Segm|Illegal|Floating)|Segmentation fault|\\d Killed|\\d+ +Killed  ",
              "a process was killed or crashed",
              "A worker died or was killed while executing a task. Worker PID: 4412 Worker exit type: SYSTEM_ERROR"),
	SIGN(TEARDOWN, NONE, "Slurm, Open MPI, MPICH, DeepSpeed, torchrun, pdsh",
             "CANCELLED AT|srun: Terminating|Job step aborted|srun: error: |Killing subprocess|exits with return code = |ssh exited with exit code|"
             "BAD TERMINATION OF|non-zero exit code|non-zero exit status|non-zero status|ChildFailedError|death signal, shutting|SignalException|KeyboardInterrupt|Aborted (core dumped)|"
             " died from signal |Forcefully terminating all other|Terminating remaining workers|"
             "by signal: Terminated",
             NULL, "slurmstepd: error: *** STEP 77.0 ON n1 CANCELLED AT 2025-01-01T10:00:00 ***"),
};

const struct rule_part launcher_rules = {rules, ARRAY_LEN(rules)};
