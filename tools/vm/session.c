// SPDX-License-Identifier: MIT
/* Serve a running guest: carry the standard streams, keep the time, and give the verdict. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "vm.h"

/* For booting, and for the checks after the command. Enough for a debug kernel on a busy host. */
#define STAGE_LIMIT_S	300

/* If a poll for the first time takes the second, our container or the whole host was frozen. */
#define TICK_MS		1000
#define FROZEN_S	3

/* Typed three times running, this ends a guest that no longer reacts to Ctrl-C. */
#define ESCAPE_KEY	('\x1d')
#define ESCAPE_COUNT	3

enum stage { BOOTING, RUNNING, CHECKING, DONE };

struct session {
	const struct npu_options *options;
	struct npu_qemu *qemu;
	struct npu_channel channel;
	struct npu_console console;
	enum stage stage;
	int status;
	bool terminal;
	bool input_ended;
	size_t input_room;
	int escapes;
	int write_error;
};

static sig_atomic_t expired, resized;

static void on_signal(int number)
{
	if (number == SIGALRM)
		expired = 1;
	else
		resized = 1;
}

/* The alarm repeats, so that it interrupts whichever call is blocked. 0 turns it off. */
static void limit_set(double seconds)
{
	int64_t us = seconds ? (int64_t)(seconds * 1e6) + 1 : 0;
	struct itimerval timer = {
		.it_value = { .tv_sec = us / 1000000, .tv_usec = us % 1000000 },
		.it_interval = { .tv_usec = 100000 },
	};

	setitimer(ITIMER_REAL, &timer, NULL);
}

static void signals_catch(void)
{
	struct sigaction action = { .sa_handler = on_signal };
	sigset_t none;

	sigaction(SIGALRM, &action, NULL);
	action.sa_flags = SA_RESTART;
	sigaction(SIGWINCH, &action, NULL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void winsize_send(struct session *s)
{
	struct winsize size = {};

	resized = 0;
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	npu_channel_send(&s->channel, NPU_FRAME_WINSIZE, &size, sizeof(size));
}

/* This runs again after each reboot, and one time-out covers all the runs. */
static void command_start(struct session *s)
{
	struct timespec now;

	if (s->stage == BOOTING)
		limit_set(s->options->timeout);
	s->stage = RUNNING;
	s->input_room = NPU_FRAME_MAX;
	clock_gettime(CLOCK_REALTIME, &now);
	npu_channel_send(&s->channel, NPU_FRAME_START, &now, sizeof(now));
	if (s->terminal) {
		npu_terminal_make_raw();
		winsize_send(s);
	}
	if (s->input_ended)
		npu_channel_send(&s->channel, NPU_FRAME_STDIN, NULL, 0);
}

static void command_finish(struct session *s, int status)
{
	s->stage = CHECKING;
	s->status = status;
	limit_set(STAGE_LIMIT_S);
	npu_terminal_restore();
	/* Unloading the driver with its device stopped would freeze QEMU. */
	for (unsigned int i = 0; i < s->qemu->device_count; i++)
		kill(s->qemu->devices[i], SIGCONT);
}

/* If the reader has gone, the command gets SIGPIPE, as it would locally. */
static void output_forward(struct session *s, int fd, const struct npu_vm_frame *frame)
{
	if (!npu_write_all(fd, frame->data, frame->size) || expired)
		return;
	if (errno != EPIPE)
		s->write_error = errno;
	npu_channel_send_value(&s->channel, NPU_FRAME_BROKEN, fd);
}

static void input_forward(struct session *s)
{
	char data[NPU_FRAME_MAX];
	ssize_t got = read(STDIN_FILENO, data, s->input_room);

	if (got < 0 && (errno == EINTR || errno == EAGAIN))
		return;
	if (got <= 0) {
		s->input_ended = true;
		got = 0;
	}
	for (ssize_t i = 0; s->terminal && i < got; i++) {
		s->escapes = data[i] == ESCAPE_KEY ? s->escapes + 1 : 0;
		if (s->escapes == ESCAPE_COUNT)
			raise(SIGINT);
	}
	s->input_room -= got;
	npu_channel_send(&s->channel, NPU_FRAME_STDIN, data, got);
}

static void frame_handle(struct session *s, const struct npu_vm_frame *frame)
{
	switch (frame->type) {
	case NPU_FRAME_READY:
		command_start(s);
		break;
	case NPU_FRAME_STDOUT:
		output_forward(s, STDOUT_FILENO, frame);
		break;
	case NPU_FRAME_STDERR:
		output_forward(s, STDERR_FILENO, frame);
		break;
	case NPU_FRAME_CONSUMED:
		if ((size_t)frame->value <= NPU_FRAME_MAX - s->input_room)
			s->input_room += frame->value;
		break;
	case NPU_FRAME_EXITED:
		command_finish(s, frame->value);
		break;
	case NPU_FRAME_REPORT:
		npu_console_add_report(&s->console, frame->data, frame->size);
		break;
	case NPU_FRAME_DONE:
		s->stage = DONE;
		break;
	}
}

/* Returns false when QEMU has gone. */
static bool channel_serve(struct session *s)
{
	int ret = npu_channel_receive(&s->channel);

	if (ret > 0)
		frame_handle(s, &s->channel.frame);
	return ret >= 0;
}

/* As poll(), but notice if the VM is paused meanwhile. */
static int session_poll(struct session *s, struct pollfd *fds, nfds_t count)
{
	struct timespec before, after;
	siginfo_t change = {};
	int ret;

	clock_gettime(CLOCK_MONOTONIC, &before);
	ret = poll(fds, count, s->console.dead ? 0 : TICK_MS);
	clock_gettime(CLOCK_MONOTONIC, &after);
	waitid(P_PID, s->qemu->pid, &change, WSTOPPED | WCONTINUED | WNOHANG);
	s->console.was_paused |= change.si_pid || after.tv_sec - before.tv_sec >= FROZEN_S;
	return ret;
}

/* The guest would wait for it for ever. It also ends when QEMU does, but then with status 0. */
static void file_server_check(pid_t pid)
{
	siginfo_t end = {};

	if (pid && !waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) && end.si_status)
		npu_die("the server of the writable folders died of signal %d", end.si_status);
}

static void session_serve(struct session *s)
{
	while (s->stage != DONE && !expired) {
		bool input = s->stage == RUNNING && s->input_room && !s->input_ended;
		struct pollfd fds[] = {
			{ .fd = s->console.fd, .events = POLLIN },
			{ .fd = s->channel.fd, .events = POLLIN },
			{ .fd = input ? STDIN_FILENO : -1, .events = POLLIN },
		};

		if (resized && s->terminal && s->stage == RUNNING)
			winsize_send(s);
		file_server_check(s->qemu->file_server);
		/* What a dead guest had sent is still passed on. */
		if (session_poll(s, fds, ARRAY_SIZE(fds)) < 0)
			continue;
		if (fds[0].revents && !npu_console_read(&s->console))
			s->console.dead = true;
		if (fds[1].revents ? !channel_serve(s) : s->console.dead)
			break;
		if (fds[2].revents)
			input_forward(s);
	}
}

/* With --verbose, all of this has been shown already. */
static void evidence_show(struct session *s)
{
	if (s->options->verbose)
		return;
	if (s->console.recent.size)
		fputs(s->console.recent.data, stderr);
	fputs(npu_blob_read_fd(s->qemu->log).data, stderr);
}

/* The command sees only a lost device, so say what became of it. */
static void deaths_explain(const struct npu_qemu *qemu)
{
	for (unsigned int i = 0; i < qemu->device_count; i++) {
		siginfo_t end = {};

		waitid(P_PID, qemu->devices[i], &end, WEXITED | WNOHANG | WNOWAIT);
		if (end.si_status)
			fprintf(stderr, "npu-vm: the npu-vhost-user of device %u ended with %s %d\n",
				i, end.si_code == CLD_EXITED ? "status" : "signal", end.si_status);
	}
}

static int session_judge(struct session *s)
{
	if (s->console.killed)
		fprintf(stderr, "npu-vm: the guest ran out of memory and killed %s; raise --memory\n",
			s->console.killed);
	if (s->console.report.size) {
		fputs(s->console.report.data, stderr);
		npu_die("the guest's kernel reported a bug%s",
			s->stage < CHECKING ? "" :
			npu_format("; the command's status was %d", s->status));
	}
	if (s->write_error)
		npu_die("cannot write the command's output: %s", strerror(s->write_error));
	if (s->stage == DONE)
		return s->status;
	if (expired && s->stage == RUNNING) {
		fprintf(stderr, "npu-vm: the command timed out after %g s\n", s->options->timeout);
		return NPU_EXIT_TIMEOUT;
	}

	evidence_show(s);
	if (s->console.failure)
		npu_die("in the guest: %s", s->console.failure);
	if (expired)
		npu_die("the guest hung while %s",
			s->stage == BOOTING ? "booting" : "unloading the driver");
	if (s->stage == BOOTING)
		npu_die("the VM stopped before it ran the command; --verbose shows its console");
	npu_die("the VM stopped during the command: it was killed, shut down or rebooted");
}

int npu_session_run(struct npu_qemu *qemu, const struct npu_options *options, bool terminal)
{
	struct session s = {
		.options = options,
		.qemu = qemu,
		.channel = { .fd = qemu->channel },
		.console = { .fd = qemu->console, .echo = options->verbose },
		.terminal = terminal,
	};

	signals_catch();
	limit_set(STAGE_LIMIT_S);
	session_serve(&s);
	limit_set(0);

	npu_terminal_restore();
	deaths_explain(qemu);
	npu_process_kill_all();
	while (npu_console_read(&s.console))
		;
	return session_judge(&s);
}
