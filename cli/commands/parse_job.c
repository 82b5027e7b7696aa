#include "cli/commands/parse_job.h"

#include "cli/args.h"
#include "cli/commands/table.h"
#include "cli/reading.h"
#include "cli/run_options.h"
#include "src/io/tar_reader.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* What people type for a job that an operation does under another name. */
static const char *command_for(const char *word) {
    static const char *const commands[][2] = {
        {"blur", "convolve IN --kernel gaussian:2"},
        {"sharpen", "convolve IN --kernel unsharp:1,1"},
        {"crop", "convert IN --crop 800x600+0+0"},
        {"pad", "convert IN --pad 800x600"},
        {"flip", "convert IN --flip x"},
        {"mirror", "convert IN --flip x"},
        {"rotate",
         "convert IN --rotate 90 -o OUT, or for any angle gpuproc warp IN --rotate 30 --expand"},
        {"thumbnail", "resize IN --size 200 --no-enlarge"},
        {"scale", "resize IN --scale 50%"},
    };
    for (int i = 0; i < GP_COUNT(commands); i++) {
        if (strcmp(word, commands[i][0]) == 0)
            return commands[i][1];
    }
    return NULL;
}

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
    if (command_for(name))
        return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'; use gpuproc %s -o OUT", kind, name,
                       command_for(name));
    if (suggestion.best)
        return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'; did you mean %s?", kind, name,
                       suggestion.best);
    return GP_FAIL(err, GP_EUSAGE, "unknown %s '%s'", kind, name);
}

static int add_call(gp_job *job, const char *name, bool is_first, gp_error *err) {
    if (job->ops.call_count == GP_MAX_OPS)
        return GP_FAIL(err, GP_EUSAGE, "a chain has at most %d operations", GP_MAX_OPS);
    const gp_op *op;
    const int rc = find_op(name, is_first, &op, err);
    if (rc < 0)
        return rc;
    void *params = malloc(op->params_size);
    if (!params)
        return GP_FAIL_MEMORY(err);
    job->ops.calls[job->ops.call_count++] =
        (gp_call){op, memcpy(params, op->defaults, op->params_size)};
    return GP_OK;
}

static int add_output(gp_parsed_job *parsed, const gp_job *defaults, gp_error *err) {
    if (parsed->count == GP_MAX_OUTPUTS)
        return GP_FAIL(err, GP_EUSAGE, "a job has at most %d outputs", GP_MAX_OUTPUTS);
    gp_job *job = malloc(sizeof *job);
    if (!job)
        return GP_FAIL_MEMORY(err);
    *job = (gp_job){.write_options = {.compression = GP_COMPRESSION_UNSET},
                    .ops.dtype = GP_DTYPE_UNSET,
                    .frame = GP_ALL_FRAMES,
                    .metadata = GP_METADATA_UNSET,
                    .limits = defaults->limits,
                    .device = defaults->device,
                    .repeat = 1};
    parsed->outputs[parsed->count++] = job;
    return gp_device_from_environment(&job->device, err);
}

static int parse(gp_parsed_job *parsed, char **arguments, const gp_job *defaults, gp_error *err) {
    gp_args args = {.next = arguments + 1, .chains = true, .then = arguments[0]};
    int rc = GP_ARGS_ALSO;
    while (rc == GP_ARGS_THEN ||
           (rc == GP_ARGS_ALSO && (rc = add_output(parsed, defaults, err)) == GP_OK)) {
        gp_job *job = parsed->outputs[parsed->count - 1];
        if ((rc = add_call(job, args.then, !parsed->op, err)) < 0)
            break;
        const gp_call *call = &job->ops.calls[job->ops.call_count - 1];
        parsed->op = call->op;
        args.sets[0] = (gp_option_set){call->op->options, .values = call->params};
        args.sets[1] = (gp_option_set){gp_run_options, job, parsed->outputs[0]};
        rc = gp_args_parse(&args, err);
        parsed->outputs[0]->inputs = parsed->operands = args.operands;
        parsed->outputs[0]->input_count = args.operand_count;
    }
    return rc;
}

static void share_options(gp_job *job, const gp_job *first) {
    const gp_job own = *job;
    *job = *first;
    memcpy(job, &own, offsetof(gp_job, inputs));
    job->ops.labels = first->ops.labels;
    job->ops.missing = first->ops.missing;
    job->ops.exact = first->ops.exact;
}

/* Turns --mean and --std into a gain and a bias, so that the last step applies them. */
static int standardise(gp_job *job, char *texts[2], gp_error *err) {
    enum { DIGITS = 32 };
    gp_numbers mean = job->mean.count ? job->mean : (gp_numbers){1, .text = "0"};
    gp_numbers std = job->std.count ? job->std : (gp_numbers){1, .text = "1"};
    const int64_t count = gp_max(mean.count, std.count);
    if (job->ops.gain.count || job->ops.bias.count || job->ops.labels)
        return GP_FAIL(err, GP_EUSAGE,
                       "--mean and --std go with none of --gain, --bias and --labels");
    if (gp_min(mean.count, std.count) > 1 && mean.count != std.count)
        return GP_FAIL(err, GP_EUSAGE,
                       "--mean and --std need as many numbers as each other, or one");
    if (!(texts[0] = calloc((size_t)count, DIGITS)) || !(texts[1] = calloc((size_t)count, DIGITS)))
        return GP_FAIL_MEMORY(err);
    const char *option = mean.count == count ? "mean" : "std";
    job->ops.gain = (gp_numbers){count, texts[0], option};
    job->ops.bias = (gp_numbers){count, texts[1], option};
    job->ops.standardises = true;
    char *ends[] = {texts[0], texts[1]};
    for (int64_t i = 0; i < count; i++) {
        const double spread = gp_numbers_next(&std);
        const double values[] = {1 / spread, -gp_numbers_next(&mean) / spread};
        if (!(spread > 0) || fmax(values[0], fabs(values[1])) > FLT_MAX)
            return GP_FAIL(err, GP_EUSAGE, "--std needs numbers that are well above 0");
        for (int k = 0; k < 2; k++)
            ends[k] += snprintf(ends[k], DIGITS, "%s%.17g", i ? "," : "", values[k]);
    }
    return GP_OK;
}

/* Both libraries take the pixels as stored, and torchvision's loader gives RGB. */
static int imitate(gp_job *job, gp_error *err) {
    const gp_like like = gp_operations_like(&job->ops);
    job->unturned |= like != GP_LIKE_NONE;
    if (like == GP_LIKE_TORCHVISION && !job->ops.channels && !job->ops.labels)
        job->ops.channels = 3;
    if (like != GP_LIKE_NONE && job->fast)
        return GP_FAIL(err, GP_EUSAGE, "--fast changes samples, which --like forbids");
    return GP_OK;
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
    if (job->index && !job->stack)
        return GP_FAIL(err, GP_EUSAGE, "--index needs --stack");
    if (job->also && (job->in_place || gp_call_makes_input(job->ops.calls)))
        return GP_FAIL(err, GP_EUSAGE, "--also cannot go with %s",
                       job->in_place ? "--in-place" : job->ops.calls->op->making_option);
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

/* A solver's results are no filtered form of its input, and its input is not another's result. */
static int check_solver(const gp_job *job, const gp_op *op, gp_error *err) {
    const gp_operations *ops = &job->ops;
    const char *other = ops->call_count > 1                  ? "--then"
                        : ops->standardises                  ? "--mean and --std"
                        : ops->gain.count || ops->bias.count ? "--gain and --bias"
                        : ops->channels || ops->colour       ? "--channels and --colour"
                        : ops->out_layout                    ? "--out-layout"
                                                             : NULL;
    return other ? GP_FAIL(err, GP_EUSAGE, "%s cannot go with %s; run that as a command of its own",
                           other, op->name)
                 : GP_OK;
}

static int check_calls(const gp_job *job, bool has_inputs, gp_error *err) {
    for (int i = 0; i < job->ops.call_count; i++) {
        const gp_op *op = job->ops.calls[i].op;
        if (i == 0 && !has_inputs && op->go_without_input)
            op->go_without_input(job->ops.calls->params);
        int rc = op->check(job->ops.calls[i].params, job->ops.exact, err);
        if (rc < 0 || (op->solve && (rc = check_solver(job, op, err)) < 0))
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
    return GP_OK;
}

static int check(const gp_job *job, gp_error *err) {
    const bool has_inputs = job->input_count > 0 || job->files_from;
    const int rc = check_calls(job, has_inputs, err);
    if (rc < 0)
        return rc;
    if (!has_inputs && !gp_call_makes_input(job->ops.calls))
        return GP_FAIL(err, GP_EUSAGE, "name an input: a file, a folder, or - for standard input");
    if (!job->output && (!job->in_place || job->stack || job->format || !has_inputs))
        return GP_FAIL(err, GP_EUSAGE, "name the output with -o%s",
                       job->in_place ? ", since it cannot take its input's name" : "");
    if (job->output && gp_path_is_tar(job->output) && !gp_job_writes_tar(job))
        return GP_FAIL(err, GP_EUSAGE, "cannot write a compressed archive; end its name with .tar");
    if (is_terminal(job->output))
        return GP_FAIL(err, GP_EUSAGE, "-o - would print binary data; send it to a file or a pipe");
    return check_combinations(job, err);
}

int gp_parse_job(gp_parsed_job *parsed, char **arguments, const gp_job *defaults, gp_error *err) {
    int rc = parse(parsed, arguments, defaults, err);
    bool collects = false;
    /* The first comes last, since the others copy from it as it was typed. */
    for (int i = parsed->count - 1; i >= 0 && rc == GP_OK; i--) {
        gp_job *job = parsed->outputs[i];
        job->also = i + 1 < parsed->count ? parsed->outputs[i + 1] : NULL;
        if (i > 0)
            share_options(job, parsed->outputs[0]);
        collects |= gp_job_collects(job);
        if (job->mean.count || job->std.count)
            rc = standardise(job, parsed->numbers[i], err);
        if (rc == GP_OK && (rc = imitate(job, err)) == GP_OK)
            rc = check(job, err);
    }
    if (rc == GP_OK && parsed->outputs[0]->drop_failed && !collects)
        return GP_FAIL(err, GP_EUSAGE, "--drop-failed needs --stack, or a .tar for -o");
    return rc;
}

void gp_parsed_job_free(gp_parsed_job *parsed) {
    for (int i = 0; i < parsed->count; i++) {
        for (int k = 0; k < parsed->outputs[i]->ops.call_count; k++)
            free(parsed->outputs[i]->ops.calls[k].params);
        free(parsed->outputs[i]);
        free(parsed->numbers[i][0]);
        free(parsed->numbers[i][1]);
    }
    free(parsed->operands);
}
