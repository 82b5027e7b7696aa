#include "cli/print.h"

#include "kernels/base/host.h"
#include "src/core/path.h"
#include "src/core/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

atomic_bool gp_print_omits_broken_pipe;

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

void gp_print_safely(FILE *file, const char *text) {
    while (*text) {
        const unsigned char *bytes = (const unsigned char *)text;
        const int length = gp_utf8_length(text);
        const bool control =
            bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
        if (length == 0 || control) {
            fprintf(file, "\\x%02x", bytes[0]);
            text++;
        } else {
            fwrite(text, 1, (size_t)length, file);
            text += length;
        }
    }
}

int gp_print_json(cJSON *item, gp_error *err) {
    if (!gp_json_write(stdout, item))
        return GP_FAIL_MEMORY(err);
    putchar('\n');
    return GP_OK;
}

void gp_print_error(const char *subject, const gp_error *err) {
    if (gp_print_omits_broken_pipe && strstr(err->message, strerror(EPIPE)))
        return;
    gp_progress_clear();
    fputs("gpuproc: ", stderr);
    if (subject) {
        gp_print_safely(stderr, gp_path_input_label(subject));
        fputs(": ", stderr);
    }
    gp_print_safely(stderr, err->message);
    fputc('\n', stderr);
}

void gp_print_warning(const char *subject, const char *warning) {
    if (!warning)
        return;
    gp_error message;
    gp_error_set(&message, "warning: %s", warning);
    gp_print_error(subject, &message);
}

int gp_exit_status(int failure) {
    return failure == GP_EUSAGE    ? GP_EXIT_USAGE
           : failure == GP_EDEVICE ? GP_EXIT_DEVICE
                                   : GP_EXIT_FILE;
}

int gp_exit_failure(int status, const char *subcommand, const gp_error *err) {
    gp_print_error(NULL, err);
    if (status == GP_EUSAGE)
        fprintf(stderr, "Try 'gpuproc %s%s--help'.\n", subcommand ? subcommand : "",
                subcommand ? " " : "");
    return gp_exit_status(status);
}
