#include <csignal>
#include <cstdio>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void update_scoreboard(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	puts("updated");
	pthread_mutex_unlock(lock);
}

int main()
{
	auto *lock = static_cast<pthread_mutex_t *>(
		mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	pthread_mutexattr_t shared;

	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(lock, &shared);
	if (fork() == 0) {
		prctl(PR_SET_NAME, "stats-flusher");
		pthread_mutex_lock(lock);
		return raise(SIGSTOP);
	}
	waitpid(-1, nullptr, WUNTRACED);
	fputs("up\n", stderr);
	update_scoreboard(lock);
}
