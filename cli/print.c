#include "cli/print.h"

#include "src/core/path.h"
#include "src/core/text.h"

#include <errno.h>

atomic_bool gp_print_omits_broken_pipe;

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

int gp_exit_failure(int status, const char *subcommand, const gp_error *err) {
    gp_print_error(NULL, err);
    if (status == GP_EUSAGE)
        fprintf(stderr, "Try 'gpuproc %s%s--help'.\n", subcommand ? subcommand : "",
                subcommand ? " " : "");
    return status == GP_EUSAGE    ? GP_EXIT_USAGE
           : status == GP_EDEVICE ? GP_EXIT_DEVICE
                                  : GP_EXIT_FILE;
}
