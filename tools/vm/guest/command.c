// SPDX-License-Identifier: MIT
/* Run the command, and carry its standard streams over the channel. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

#define STREAMS 3

struct command {
	struct npu_channel *channel;
	bool terminal;
	int ours[STREAMS];	/* our end of each standard stream, or -1 */
	int theirs[STREAMS];
	char input[NPU_FRAME_MAX];
	size_t input_size;
	bool input_ended;
};

static void stream_pipe(struct command *cmd, int stream)
{
	int fds[2];

	if (pipe2(fds, O_CLOEXEC))
		npu_guest_fail("cannot create a pipe: %m");
	cmd->ours[stream] = fds[stream == STDIN_FILENO];
	cmd->theirs[stream] = fds[stream != STDIN_FILENO];
}

static void streams_open(struct command *cmd)
{
	if (cmd->terminal) {
		if (openpty(&cmd->ours[0], &cmd->theirs[0], NULL, NULL, NULL))
			npu_guest_fail("cannot create a terminal: %m");
		cmd->ours[1] = dup(cmd->ours[0]);
		cmd->theirs[1] = dup(cmd->theirs[0]);
	} else {
		stream_pipe(cmd, STDIN_FILENO);
		stream_pipe(cmd, STDOUT_FILENO);
	}
	if (npu_job_number(NPU_JOB_ONE_OUTPUT)) {
		cmd->ours[2] = -1;
		cmd->theirs[2] = dup(cmd->theirs[1]);
	} else {
		stream_pipe(cmd, STDERR_FILENO);
	}

	for (int i = 0; i < STREAMS; i++) {
		fcntl(cmd->ours[i], F_SETFL, O_NONBLOCK);
		/* Opening /dev/stdout checks the owner. */
		if (fchown(cmd->theirs[i], npu_job_number(NPU_JOB_UID), -1))
			npu_guest_fail("cannot hand over stream %d: %m", i);
	}
}

static void stream_close(struct command *cmd, int stream)
{
	close(cmd->ours[stream]);
	cmd->ours[stream] = -1;
}

static int identity_assume(void)
{
	static gid_t groups[NGROUPS_MAX + 1];
	char **list = npu_job_list(NPU_JOB_GROUP);
	struct rlimit files;
	size_t count;

	for (count = 0; list[count]; count++)
		groups[count] = strtoul(list[count], NULL, 10);
	free(list);

	umask(npu_job_number(NPU_JOB_UMASK));
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = npu_job_number(NPU_JOB_MAX_FILES);
	if (files.rlim_max < files.rlim_cur)
		files.rlim_max = files.rlim_cur;
	setrlimit(RLIMIT_NOFILE, &files);

	return setgroups(count - 1, groups + 1) || setgid(groups[0]) ||
	       setuid(npu_job_number(NPU_JOB_UID));
}

static __noreturn void command_exec(struct command *cmd, const char *node)
{
	char **argv = npu_job_list(NPU_JOB_ARG);
	char **cwd = npu_job_list(NPU_JOB_CWD);
	sigset_t none;
	int error;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	for (int i = 0; i < STREAMS; i++)
		dup2(cmd->theirs[i], i);
	closefrom(STREAMS);
	if (cmd->terminal)
		ioctl(STDIN_FILENO, TIOCSCTTY, 0);

	environ = npu_job_list(NPU_JOB_ENV);
	if (node)
		setenv("NPU_DEVICE", node, 1);
	else
		unsetenv("NPU_DEVICE");
	if (chdir(cwd[0]) || identity_assume()) {
		dprintf(STDERR_FILENO, "npu-vm: cannot run in %s: %m\n", cwd[0]);
		_exit(125);
	}

	execvp(argv[0], argv);
	error = errno;
	/* A folder on PATH that cannot be searched does not make the command exist. */
	if (error == ENOENT || error == ENOTDIR || (error == EACCES && !strchr(argv[0], '/'))) {
		dprintf(STDERR_FILENO, "npu-vm: %s: command not found\n", argv[0]);
		_exit(127);
	}
	dprintf(STDERR_FILENO, "npu-vm: %s: %s\n", argv[0], strerror(error));
	_exit(126);
}

/* Returns whether there was any output. */
static bool output_forward(struct command *cmd, int stream)
{
	uint32_t type = stream == STDOUT_FILENO ? NPU_FRAME_STDOUT : NPU_FRAME_STDERR;
	char data[NPU_FRAME_MAX];
	ssize_t got = read(cmd->ours[stream], data, sizeof(data));

	if (got > 0)
		npu_channel_send(cmd->channel, type, data, got);
	else if (!got || errno != EAGAIN)
		stream_close(cmd, stream);
	return got > 0;
}

static void input_forward(struct command *cmd)
{
	ssize_t done = write(cmd->ours[STDIN_FILENO], cmd->input, cmd->input_size);

	if (done > 0) {
		cmd->input_size -= done;
		memmove(cmd->input, cmd->input + done, cmd->input_size);
		npu_channel_send_value(cmd->channel, NPU_FRAME_CONSUMED, done);
	} else if (errno != EAGAIN) {
		stream_close(cmd, STDIN_FILENO);
	}
}

static void host_serve(struct command *cmd)
{
	const struct npu_vm_frame *frame = &cmd->channel->frame;
	int ret = npu_channel_receive(cmd->channel);

	/* The port is disconnected for a moment after a resume. */
	if (ret < 0)
		usleep(10000);
	if (ret <= 0)
		return;

	if (frame->type == NPU_FRAME_STDIN) {
		memcpy(cmd->input + cmd->input_size, frame->data, frame->size);
		cmd->input_size += frame->size;
		cmd->input_ended = !frame->size;
	} else if (frame->type == NPU_FRAME_WINSIZE) {
		ioctl(cmd->ours[STDOUT_FILENO], TIOCSWINSZ, frame->data);
	} else if (frame->type == NPU_FRAME_BROKEN) {
		stream_close(cmd, frame->value);
	}
}

/* Reaps orphans too. Returns the status as a shell gives it, or -1 while @child runs. */
static int children_reap(int signals, pid_t child)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		return -1;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == child)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return -1;
}

static int command_relay(struct command *cmd, int signals, pid_t child)
{
	int status = -1;

	while (status < 0) {
		struct pollfd fds[] = {
			{ .fd = cmd->input_size ? cmd->ours[0] : -1, .events = POLLOUT },
			{ .fd = cmd->ours[1], .events = POLLIN },
			{ .fd = cmd->ours[2], .events = POLLIN },
			{ .fd = cmd->channel->fd, .events = POLLIN },
			{ .fd = signals, .events = POLLIN },
		};

		if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
			continue;
		if (fds[0].revents)
			input_forward(cmd);
		for (int i = STDOUT_FILENO; i < STREAMS; i++)
			if (fds[i].revents)
				output_forward(cmd, i);
		if (fds[3].revents)
			host_serve(cmd);
		if (fds[4].revents)
			status = children_reap(signals, child);
		if (cmd->input_ended && !cmd->input_size && cmd->ours[0] >= 0)
			stream_close(cmd, STDIN_FILENO);
	}
	return status;
}

/* Waits a little for the rest to close their files; one stuck in the kernel is left. */
static void stragglers_kill(int signals)
{
	struct pollfd died = { .fd = signals, .events = POLLIN };

	kill(-1, SIGKILL);
	while (waitpid(-1, NULL, WNOHANG) >= 0 && poll(&died, 1, 2000) > 0)
		children_reap(signals, 0);
}

int npu_command_run(struct npu_channel *channel, const char *node)
{
	static struct command cmd;
	int signals, status;
	sigset_t mask;
	pid_t child;

	cmd.channel = channel;
	cmd.terminal = npu_job_number(NPU_JOB_TERMINAL);
	streams_open(&cmd);
	/* The size follows START, and the command must see it from its first instruction. */
	while (cmd.terminal && channel->frame.type != NPU_FRAME_WINSIZE)
		host_serve(&cmd);

	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signals = signalfd(-1, &mask, SFD_CLOEXEC);
	child = fork();
	if (signals < 0 || child < 0)
		npu_guest_fail("cannot start the command: %m");
	if (!child)
		command_exec(&cmd, node);
	for (int i = 0; i < STREAMS; i++)
		close(cmd.theirs[i]);

	status = command_relay(&cmd, signals, child);
	stragglers_kill(signals);
	for (int i = STDOUT_FILENO; i < STREAMS; i++)
		while (output_forward(&cmd, i))
			;
	return status;
}
