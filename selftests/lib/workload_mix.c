// SPDX-License-Identifier: GPL-2.0
/* A seeded random mix of workloads. The seed fixes each job's steps, not their interleaving. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "system.h"
#include "workload.h"

static atomic_bool stopping;

static int pick(uint64_t set, unsigned int *seed)
{
	for (int skip = rand_r(seed) % __builtin_popcountll(set); skip; skip--)
		set &= set - 1;
	return __builtin_ctzll(set);
}

static uint64_t tracers(void)
{
	uint64_t set = 0;

	for (int i = 0; workloads[i].name; i++)
		if (workloads[i].flags & WORKLOAD_TRACER)
			set |= 1ULL << i;
	return set;
}

static int run_job(const struct mix *mix, uint64_t mine, unsigned int seed)
{
	uint64_t deadline = mix->seconds ? now_ns() + mix->seconds * NSEC_PER_SEC : UINT64_MAX;
	unsigned long steps = mix->steps ?: ~0UL;
	uint64_t on = 0;
	int failed = 0;

	while (mine && steps-- && !stopping && !failed && now_ns() < deadline) {
		int i = pick(mine, &seed);
		int err;

		/* A tracer that is on must go before another comes. */
		if (workloads[i].flags & WORKLOAD_TRACER && on & tracers())
			i = __builtin_ctzll(on & tracers());
		on ^= 1ULL << i;
		err = workload_set(workloads[i].name, on >> i & 1);
		if (err == -EOPNOTSUPP) {
			mine &= ~(1ULL << i);
			on &= mine;
		} else if (err) {
			failed = 1;
		}
		if (mix->pause_ms)
			usleep(mix->pause_ms * 1000);
	}
	for (; on; on &= on - 1)
		failed |= !!workload_set(workloads[__builtin_ctzll(on)].name, false);
	return failed;
}

/* A pending signal makes some of these system calls fail, so another thread takes it. */
static void *await_signal(void *signals)
{
	int signal;

	sigwait(signals, &signal);
	stopping = true;
	return NULL;
}

int mix_start(struct mix *mix)
{
	uint64_t left = mix->workloads, shares[sizeof(mix->pids) / sizeof(mix->pids[0])] = {};
	unsigned int seed = mix->seed;
	sigset_t signals, before;
	pthread_t thread;
	int err = 0;

	if (!mix->jobs || mix->jobs > sizeof(shares) / sizeof(shares[0]))
		return -EINVAL;
	for (unsigned int job = 0; left; job = (job + 1) % mix->jobs) {
		uint64_t dealt = 1ULL << pick(left, &seed);

		if (dealt & tracers())
			dealt = left & tracers();
		shares[job] |= dealt;
		left &= ~dealt;
	}
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, &before);
	for (unsigned int job = 0; !err && job < mix->jobs; job++) {
		pid_t pid = fork();

		if (!pid) {
			prctl(PR_SET_PDEATHSIG, SIGTERM);
			/* It fails for a CPU that is offline, and any other will do. */
			cpu_pin(job % sysconf(_SC_NPROCESSORS_CONF));
			_exit(pthread_create(&thread, NULL, await_signal, &signals) ||
			      run_job(mix, shares[job], seed + job));
		}
		if (pid < 0)
			err = -errno;
		mix->pids[job] = pid;
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

void mix_stop(const struct mix *mix)
{
	for (unsigned int job = 0; job < mix->jobs; job++)
		if (mix->pids[job] > 0)
			kill(mix->pids[job], SIGTERM);
}

int mix_wait(struct mix *mix)
{
	int err = 0;

	for (unsigned int job = 0; job < mix->jobs; job++) {
		if (mix->pids[job] > 0 && child_wait(mix->pids[job]))
			err = -EIO;
		mix->pids[job] = 0;
	}
	return err;
}
