#include "cli/args.h"
#include "cli/commands/run.h"
#include "cli/commands/table.h"
#include "cli/print.h"
#include "cli/signals.h"

#include <errno.h>
#include <string.h>

static int dispatch(char **arguments) {
    const char *name = arguments[0];
    gp_error err;
    if (!name)
        return gp_exit_failure(GP_FAIL(&err, GP_EUSAGE, "name a subcommand, such as resize"), NULL,
                               &err);
    if (strcmp(name, "--version") == 0)
        return gp_print_help_or_version(GP_ARGS_VERSION, NULL);
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return gp_print_help_or_version(GP_ARGS_HELP, NULL);
    if (gp_find_command(name))
        return gp_run_command(gp_find_command(name), arguments + 1);
    gp_context *context = NULL;
    const int status = gp_run_operations(arguments, &context);
    gp_context_close(context);
    return status;
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ); /* parallel runs then mix whole lines only */
    gp_prepare_process();
    const int status = dispatch(argv + (argc > 0));
    const bool printed = fflush(stdout) == 0 && !ferror(stdout);
    gp_yield_to_signals();
    if (!printed) {
        gp_error err;
        gp_error_set(&err, "cannot write to standard output: %s", strerror(errno));
        return gp_exit_failure(GP_ESYSTEM, NULL, &err);
    }
    return status;
}
