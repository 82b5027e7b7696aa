/* Signals, and standard descriptors that the caller has closed. */
#include "cli/signals.h"

#include "cli/print.h"
#include "kernels/base/host.h"
#include "kernels/base/size.h"
#include "src/io/interrupt.h"
#include "src/io/mapping.h"
#include "src/io/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

/* `timeout` and batch systems send a signal twice in quick succession. A later one comes from a
 * user for whom the clean-up takes too long, as it does when a pipe has stalled. */
enum { REPEAT_MS = 2000, STACK_BYTES = 512 << 10 };

static sem_t arrived;
static atomic_int received;
static atomic_long received_ms;

static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_interrupt(int number) {
    const int cause = errno;
    const long now = (long)gp_host_now_ms();
    if (atomic_compare_exchange_strong(&received_ms, &(long){0}, now)) {
        received = number;
        gp_print_omits_broken_pipe = number == SIGPIPE;
        gp_interrupt_request();
        sem_post(&arrived);
    } else if (number != SIGPIPE && now - received_ms > REPEAT_MS) {
        die_of(number);
    }
    errno = cause;
}

static void *await_interrupt(void *unused) {
    while (sem_wait(&arrived) != 0) {
    }
    gp_error advice = {""};
    gp_interrupt_handle(&advice);
    gp_temporary_remove_all();
    gp_progress_clear();
    if (*advice.message)
        gp_print_error(NULL, &advice);
    die_of(received);
    return NULL;
}

void gp_clean_up_on_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXCPU};
    static bool installed;
    if (installed)
        return;
    installed = true;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
    const bool awaited = sem_init(&arrived, 0, 0) == 0 &&
                         pthread_create(&(pthread_t){0}, &small, await_interrupt, NULL) == 0;
    pthread_attr_destroy(&small);
    const struct sigaction ours = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    for (int i = 0; awaited && i < GP_COUNT(numbers); i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &ours, NULL);
    }
}

void gp_yield_to_signals(void) {
    gp_interrupt_defer();
    gp_interrupt_allow();
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    const int cause = errno;
    if (info->si_code != BUS_ADRERR || !gp_mapping_recover(info->si_addr))
        die_of(number);
    errno = cause;
}

void gp_prepare_process(void) {
    /* A file that we open must not get one of these numbers. Reads and writes still fail. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH);
    }
    gp_host_fit_resource_limits();
    signal(SIGXFSZ, SIG_IGN); /* A size limit then fails one write, which is reported. */
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
