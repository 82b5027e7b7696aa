/* gpuproc OP [options] [--then OP [options]]... INPUT... -o OUTPUT [--also OP ...]... */
#include "cli/commands/run.h"

#include "cli/commands/parse_job.h"
#include "cli/commands/table.h"
#include "cli/print.h"
#include "cli/signals.h"
#include "src/batch/group.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct printer {
    gp_observer base;
    const char *op;
    int exit_status;
} printer;

/* Where an option contradicts every file, the mistake is in the command. */
static bool is_misused(const gp_totals *totals) {
    return totals->misused && totals->misused == totals->files[GP_FILE_FAILED] &&
           !totals->files[GP_FILE_OK];
}

int gp_job_exit_status(int status, const gp_totals *totals) {
    return is_misused(totals)              ? GP_EXIT_USAGE
           : status < 0                    ? gp_exit_status(status)
           : totals->device_unfit          ? GP_EXIT_DEVICE
           : totals->files[GP_FILE_FAILED] ? GP_EXIT_FILE
                                           : GP_EXIT_OK;
}

static void on_file(gp_observer *observer, const gp_file_result *result) {
    if (result->outcome == GP_FILE_FAILED)
        gp_print_error(result->input, &result->error);
    else
        gp_print_warning(result->input, result->warning);
}

static void on_end(gp_observer *observer, int status, const gp_totals *totals,
                   const gp_error *err) {
    printer *p = (printer *)observer;
    const gp_error *advice = status == GP_INTERRUPTED ? err : &totals->advice;
    const int64_t *files = totals->files;
    const int64_t all = files[GP_FILE_OK] + files[GP_FILE_FAILED] + files[GP_FILE_SKIPPED];
    p->exit_status = gp_job_exit_status(status, totals);
    gp_progress_clear();
    if (*advice->message)
        gp_print_error(NULL, advice);
    if (status == GP_INTERRUPTED || is_misused(totals))
        return;
    if (status < 0)
        gp_exit_failure(status, p->op, err);
    else if (isatty(STDERR_FILENO) && (all != 1 || files[GP_FILE_SKIPPED]))
        fprintf(stderr, "%" PRId64 " written, %" PRId64 " failed, %" PRId64 " skipped in %.2f s\n",
                files[GP_FILE_OK], files[GP_FILE_FAILED], files[GP_FILE_SKIPPED],
                totals->wall_ms / 1000);
}

static int run(const gp_parsed_job *parsed, gp_context **context, gp_error *err) {
    const gp_job *job = parsed->outputs[0];
    printer p = {{gp_progress_show, on_file, on_end}, .op = parsed->op->name};
    gp_clean_up_on_signals();
    if (!*context && !(*context = gp_context_open(&job->limits)))
        return GP_FAIL_MEMORY(err);
    const int rc = gp_job_run(*context, job, &p.base, err);
    return rc < 0 ? rc : p.exit_status;
}

int gp_run_operations(char **arguments, gp_context **context) {
    gp_parsed_job parsed = {0};
    gp_error err;
    int status = gp_parse_job(&parsed, arguments, &(gp_job){0}, &err);
    if (status == GP_OK) {
        status = run(&parsed, context, &err);
    } else if (status > 0) {
        const gp_command command = gp_command_of_op(parsed.op);
        status = gp_print_help_or_version(status, &command);
    }
    if (status < 0)
        status = gp_exit_failure(status, parsed.op ? parsed.op->name : NULL, &err);
    gp_parsed_job_free(&parsed);
    return status;
}
