/* gpuproc OP [options] [--then OP [options]]... INPUT... -o OUTPUT */
#include "cli/commands/run.h"

#include "cli/args.h"
#include "cli/commands/table.h"
#include "cli/print.h"
#include "cli/reading.h"
#include "cli/run_options.h"
#include "cli/signals.h"
#include "src/batch/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fails with a suggestion. `or_command` widens that to the other subcommands. */
static int find_op(const char *name, bool or_command, const gp_op **op, gp_error *err) {
    gp_suggestion suggestion = {.word = name};
    for (const gp_op *const *candidate = gp_ops; *candidate; candidate++) {
        *op = *candidate;
        if (strcmp(name, (*op)->name) == 0)
            return GP_OK;
        gp_suggestion_try(&suggestion, (*op)->name);
    }
    for (const gp_command *const *command = gp_commands; or_command && *command; command++)
        gp_suggestion_try(&suggestion, (*command)->name);
    const char *kind = or_command ? "subcommand" : "operation";
    if (suggestion.best)
        return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'; did you mean %s?", kind, name,
                       suggestion.best);
    return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'", kind, name);
}

static int add_call(gp_job *job, const char *name, gp_error *err) {
    if (job->ops.call_count == GP_MAX_OPS)
        return GP_FAIL(err, GP_EUSAGE, "a chain has at most %d operations", GP_MAX_OPS);
    const gp_op *op;
    const int rc = find_op(name, job->ops.call_count == 0, &op, err);
    if (rc < 0)
        return rc;
    void *params = malloc(op->params_size);
    if (!params)
        return GP_FAIL_MEMORY(err);
    job->ops.calls[job->ops.call_count++] =
        (gp_call){op, memcpy(params, op->defaults, op->params_size)};
    return GP_OK;
}

static int parse(gp_args *args, gp_job *job, gp_error *err) {
    int rc = gp_device_from_environment(&job->device, err) < 0 ? GP_EUSAGE : GP_ARGS_THEN;
    while (rc == GP_ARGS_THEN && (rc = add_call(job, args->then, err)) == GP_OK) {
        const gp_call *call = &job->ops.calls[job->ops.call_count - 1];
        args->sets[0] = (gp_option_set){call->op->options, call->params};
        args->sets[1] = (gp_option_set){gp_run_options, job};
        rc = gp_args_parse(args, err);
    }
    job->inputs = args->operands;
    job->input_count = args->operand_count;
    return rc;
}

static bool is_terminal(const char *output) {
    return output && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO);
}

static int check_combinations(const gp_job *job, gp_error *err) {
    if (job->fast && job->ops.exact)
        return GP_FAIL(err, GP_EUSAGE, "--fast changes samples, which --exact forbids");
    if (job->ops.labels && (job->ops.rescale || job->ops.colour || job->fast))
        return GP_FAIL(err, GP_EUSAGE, "%s would change the numbers of --labels",
                       job->ops.rescale ? "--rescale"
                       : job->fast      ? "--fast"
                                        : "--colour");
    if (job->drop_failed && !job->stack)
        return GP_FAIL(err, GP_EUSAGE, "--drop-failed needs --stack");
    if (job->force && !job->in_place)
        return GP_FAIL(err, GP_EUSAGE, "--force needs --in-place");
    if (job->fast && !job->ops.calls->op->allow_reduction)
        return GP_FAIL(err, GP_EUSAGE, "--fast needs resize as the first operation");
    if (job->skip_existing && job->in_place)
        return GP_FAIL(err, GP_EUSAGE,
                       "--skip-existing cannot tell which files --in-place has done");
    if (gp_job_demands_decoder(job) && (job->device.kind == GP_DEVICE_CPU || job->repeat > 1))
        return GP_FAIL(err, GP_EUSAGE,
                       "a --%s-decoder on the GPU goes with neither --device cpu nor --repeat",
                       job->jpeg_decoder == GP_DECODER_CUDA ? "jpeg" : "png");
    for (int i = 0; job->files_from && i < job->input_count; i++) {
        if (strcmp(job->inputs[i], "-") == 0 && strcmp(job->files_from, "-") == 0)
            return GP_FAIL(err, GP_EUSAGE,
                           "standard input cannot be both an input and the list of files");
    }
    return gp_check_reading_options(job, job->inputs, err);
}

static int check(const gp_job *job, gp_error *err) {
    const bool has_inputs = job->input_count > 0 || job->files_from;
    for (int i = 0; i < job->ops.call_count; i++) {
        const int rc = job->ops.calls[i].op->check(job->ops.calls[i].params, job->ops.exact, err);
        if (rc < 0)
            return rc;
        if (gp_call_makes_input(&job->ops.calls[i]) && (i > 0 || has_inputs))
            return GP_FAIL(err, GP_EUSAGE,
                           "--grid stands in for the input, so it takes no file and comes first");
        if (job->ops.rescale && job->ops.calls[i].op->on_rows)
            return GP_FAIL(err, GP_EUSAGE, "--rescale cannot go with %s, whose result has no white",
                           job->ops.calls[i].op->name);
        const gp_side_file side = gp_call_side_file(&job->ops.calls[i]);
        if (side.is_output && is_terminal(side.argument))
            return GP_FAIL(err, GP_EUSAGE, "%s - would print binary data", side.option);
    }
    if (!has_inputs && !gp_call_makes_input(job->ops.calls))
        return GP_FAIL(err, GP_EUSAGE, "name an input: a file, a folder, or - for standard input");
    if (!job->output && (!job->in_place || job->stack || job->format || !has_inputs))
        return GP_FAIL(err, GP_EUSAGE, "name the output with -o%s",
                       job->in_place ? ", since it cannot take its input's name" : "");
    if (is_terminal(job->output))
        return GP_FAIL(err, GP_EUSAGE, "-o - would print binary data; send it to a file or a pipe");
    return check_combinations(job, err);
}

static void on_file(const gp_file_result *result) {
    if (result->outcome == GP_FILE_FAILED)
        gp_print_error(result->input, &result->error);
    else
        gp_print_warning(result->input, result->warning);
}

static int run(const gp_job *job, gp_context **context, gp_error *err) {
    gp_totals totals = {0};
    gp_clean_up_on_signals();
    int rc = check(job, err);
    if (rc == GP_OK && !*context && !(*context = gp_context_open(&job->limits)))
        rc = GP_FAIL_MEMORY(err);
    if (rc == GP_OK)
        rc = gp_job_run(*context, job, &(gp_observer){gp_progress_show, on_file}, &totals, err);
    gp_progress_clear();
    if (*totals.advice.message)
        gp_print_error(NULL, &totals.advice);
    const int64_t *files = totals.files;
    /* Where an option contradicts every file, the mistake is in the command. */
    if (totals.misused && totals.misused == files[GP_FILE_FAILED] && !files[GP_FILE_OK])
        return GP_EXIT_USAGE;
    if (rc < 0)
        return rc;
    const int64_t all = files[GP_FILE_OK] + files[GP_FILE_FAILED] + files[GP_FILE_SKIPPED];
    if (isatty(STDERR_FILENO) && (all != 1 || files[GP_FILE_SKIPPED]))
        fprintf(stderr, "%" PRId64 " written, %" PRId64 " failed, %" PRId64 " skipped in %.2f s\n",
                files[GP_FILE_OK], files[GP_FILE_FAILED], files[GP_FILE_SKIPPED],
                totals.wall_ms / 1000);
    return totals.device_unfit ? GP_EXIT_DEVICE : files[GP_FILE_FAILED] ? GP_EXIT_FILE : GP_EXIT_OK;
}

int gp_run_operations(char **arguments, gp_context **context) {
    gp_job job = {.write_options = {.compression = GP_COMPRESSION_UNSET},
                  .ops.dtype = GP_DTYPE_UNSET,
                  .frame = GP_ALL_FRAMES,
                  .metadata = GP_METADATA_UNSET,
                  .repeat = 1};
    gp_args args = {.next = arguments + 1, .chains = true, .then = arguments[0]};
    gp_error err;
    int status = parse(&args, &job, &err);
    const gp_op *op = job.ops.call_count ? job.ops.calls[job.ops.call_count - 1].op : NULL;
    if (status == GP_ARGS_END) {
        status = run(&job, context, &err);
    } else if (status > 0) {
        const gp_command command = gp_command_of_op(op);
        status = gp_print_help_or_version(status, &command);
    }
    if (status < 0)
        status = gp_exit_failure(status, op ? op->name : NULL, &err);
    for (int i = 0; i < job.ops.call_count; i++)
        free(job.ops.calls[i].params);
    free(args.operands);
    return status;
}
