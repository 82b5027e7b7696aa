#include "cli/progress.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { QUIET_MS = 500, REDRAW_MS = 200, MEMORY_MS = 3000, BAR = 24 };

typedef struct checkpoint {
    double ms, done;
} checkpoint;

static struct {
    /* The rate is taken since the older, as a GPU that joins in changes it tenfold. */
    checkpoint older, newer;
    double next;
    bool shown;
} line;

void gp_progress_show(double done, int64_t all) {
    const checkpoint now = {gp_host_now_ms(), done};
    if (line.next == 0) {
        line.older = line.newer = now;
        line.next = now.ms + QUIET_MS;
    }
    if (now.ms < line.next || done <= line.older.done)
        return;
    line.next = now.ms + REDRAW_MS;
    if (!isatty(STDERR_FILENO))
        return;
    const double rate = (done - line.older.done) / (now.ms - line.older.ms) * 1000;
    const double share = done / (double)all;
    const long left = (long)(((double)all - done) / rate + 0.5);
    char files[96] = "";
    if (all > 1)
        snprintf(files, sizeof files, "%" PRId64 "/%" PRId64 ", %.*f files/s, ", (int64_t)done, all,
                 rate < 10, rate);
    fprintf(stderr, "\r%3d%% [%-*.*s] %s%ld:%02ld left\033[K", (int)(share * 100), BAR,
            (int)(share * BAR), "########################", files, left / 60, left % 60);
    fflush(stderr);
    line.shown = true;
    if (now.ms - line.newer.ms >= MEMORY_MS) {
        line.older = line.newer;
        line.newer = now;
    }
}

void gp_progress_clear(void) {
    if (line.shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    line.shown = false;
}
