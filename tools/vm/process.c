// SPDX-License-Identifier: MIT
/* Child processes, none of which outlives npu-vm however that ends. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "vm.h"

/* Each leads a process group. Changed only while signals are blocked, or by a single store. */
static sig_atomic_t children[NPU_VM_MAX_DEVICES + 2];
static const char *owned_file;

static void child_forget(pid_t pid)
{
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		if (children[i] == pid)
			children[i] = 0;
}

/*
 * SIGKILL, because QEMU is deaf while it waits for a stopped device, and no child has anything
 * to save. As a subreaper we can wait for the whole group.
 */
void npu_process_kill(pid_t pid)
{
	kill(-pid, SIGKILL);
	child_forget(pid);
	/* NOLINTNEXTLINE(bugprone-signal-handler): errno is safe there */
	while (waitpid(-pid, NULL, 0) > 0 || errno == EINTR)
		;
}

/* The youngest first: QEMU goes before its devices. Safe in a signal handler. */
void npu_process_kill_all(void)
{
	for (size_t i = ARRAY_SIZE(children); i--;)
		if (children[i])
			npu_process_kill(children[i]);
}

/* A child creates this file, and being killed cannot remove it. */
void npu_process_own_file(const char *path)
{
	owned_file = path;
}

static void clean_up(void)
{
	npu_process_kill_all();
	if (owned_file)
		unlink(owned_file);
	npu_terminal_restore(); /* NOLINT(bugprone-signal-handler): only tcsetattr() */
}

static void on_fatal_signal(int number)
{
	clean_up();
	signal(number, SIG_DFL);
	raise(number);
}

void npu_process_init(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

	/* A closed standard stream must not be taken for one of our files. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			npu_die("cannot open /dev/null: %m");

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	atexit(clean_up);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (signal(fatal[i], on_fatal_signal) == SIG_IGN && fatal[i] == SIGHUP)
			signal(SIGHUP, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	/* In the background, reading the terminal then fails instead of stopping us. */
	signal(SIGTTIN, SIG_IGN);
}

static __noreturn void child_exec(const struct npu_spawn *spawn, pid_t parent)
{
	const int streams[] = { spawn->in, spawn->out, spawn->err };
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t none;

	setpgid(0, 0);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(NPU_EXIT_FAILED);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(streams[fd] ? streams[fd] : null, fd);
	for (const int *fd = spawn->keep; *fd; fd++)
		fcntl(*fd, F_SETFD, 0);

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	/* It may share our stderr, and is not in the foreground group. */
	signal(SIGTTOU, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	execv(spawn->argv[0], (char *const *)spawn->argv);
	dprintf(STDERR_FILENO, "cannot run %s: %m\n", spawn->argv[0]);
	_exit(NPU_EXIT_FAILED);
}

pid_t npu_process_spawn(const struct npu_spawn *spawn)
{
	pid_t parent = getpid(), pid;
	sigset_t all, old;
	size_t slot = 0;

	while (children[slot])
		slot++;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &old);
	pid = fork();
	if (pid < 0)
		npu_die("cannot start %s: %m", spawn->argv[0]);
	if (!pid)
		child_exec(spawn, parent);
	setpgid(pid, pid);
	children[slot] = pid;
	sigprocmask(SIG_SETMASK, &old, NULL);
	return pid;
}

bool npu_process_succeeds(pid_t pid)
{
	int status = -1;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	child_forget(pid);
	return !status;
}
