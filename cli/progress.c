/* The line that a long run keeps up to date on a terminal. */
#include "cli/cli.h"

#include "src/core/host.h"

#include <unistd.h>

enum { QUIET_MS = 500, REDRAW_MS = 200, BAR = 24 };

static struct {
    double started, next;
    bool shown;
} line;

void gp_progress_show(double share) {
    const double now = gp_host_now_ms();
    if (share == 0) {
        line.started = now;
        line.next = now + QUIET_MS;
    }
    if (now < line.next || !isatty(STDERR_FILENO))
        return;
    const int filled = (int)(share * BAR);
    const long left = (long)((now - line.started) / 1000 * (1 - share) / share + 0.5);
    fprintf(stderr, "\r%3d%% [%-*.*s] %ld:%02ld left\033[K", (int)(share * 100), BAR, filled,
            "########################", left / 60, left % 60);
    fflush(stderr);
    line.next = now + REDRAW_MS;
    line.shown = true;
}

void gp_progress_clear(void) {
    if (line.shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    line.shown = false;
}
