#include "cli/cli.h"

#include "src/run/output.h"

#include <errno.h>
#include <signal.h>

static void on_signal(int number) {
    const int cause = errno;
    gp_output_abandon_all();
    raise(number);
    errno = cause;
}

void gp_clean_up_on_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    const struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    for (int i = 0; i < GP_COUNT(numbers); i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &ours, NULL);
    }
}
