#include "cli/args.h"
#include "cli/commands/run.h"
#include "cli/commands/table.h"
#include "cli/print.h"
#include "cli/signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int parse_and_run(const gp_command *command, gp_args *args, gp_error *err) {
    const int rc = gp_args_parse(args, err);
    if (rc != GP_ARGS_END)
        return rc < 0 ? rc : gp_print_help_or_version(rc, command);
    if (command->operands && args->operand_count == 0)
        return GP_FAIL(err, GP_EUSAGE, "%s needs %s", command->name, command->operands);
    if (!command->operands && args->operand_count > 0)
        return GP_FAIL(err, GP_EUSAGE, "unexpected argument '%s'", args->operands[0]);
    return command->run(args->sets[0].values, args->operands, err);
}

static int run_command(const gp_command *command, char **arguments) {
    void *params = calloc(1, command->params_size);
    gp_args args = {.next = arguments, .sets = {{command->options, params}}};
    gp_error err;
    const int status = params ? parse_and_run(command, &args, &err) : GP_FAIL_MEMORY(&err);
    gp_limits_bind(NULL);
    free(args.operands);
    free(params);
    return status < 0 ? gp_exit_failure(status, command->name, &err) : status;
}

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
    for (const gp_command *const *command = gp_commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return run_command(*command, arguments + 1);
    }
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
