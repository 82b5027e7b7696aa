/* gpuproc batch FILE */
#include "cli/commands/parse_job.h"
#include "cli/commands/run.h"
#include "cli/commands/table.h"
#include "cli/print.h"
#include "cli/run_options.h"
#include "cli/script.h"
#include "cli/signals.h"
#include "src/batch/group.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SCHEMA = 1, EXIT_INTERRUPTED = 130, MOST_UNANSWERED = 8192 };

typedef struct line {
    gp_observer observer;
    struct batch *batch;
    struct line *next;
    int64_t number;
    char **words;
    gp_parsed_job parsed;

    bool ended;
    int status;
    int64_t files[GP_OUTCOMES];
    char *error, *warning,
        *printed; /* each NULL if there is none; the first two are the first such */
} line;

typedef struct batch {
    const gp_job *defaults;
    gp_job_group group;
    line *first, *last, *unanswered;
    int count, status;
} batch;

static void print_answer(const line *l) {
    cJSON *answer = cJSON_CreateObject();
    cJSON_AddNumberToObject(answer, "schema", SCHEMA);
    cJSON_AddNumberToObject(answer, "line", (double)l->number);
    cJSON_AddNumberToObject(answer, "status", l->status);
    gp_json_add_text(answer, "error", l->error);
    gp_json_add_text(answer, "warning", l->warning);
    cJSON_AddNumberToObject(answer, "ok", (double)l->files[GP_FILE_OK]);
    cJSON_AddNumberToObject(answer, "failed", (double)l->files[GP_FILE_FAILED]);
    cJSON_AddNumberToObject(answer, "skipped", (double)l->files[GP_FILE_SKIPPED]);
    gp_json_add_text(answer, "stdout", l->printed);
    gp_print_json(answer, &(gp_error){0});
}

static void end_line(line *l, int status) {
    batch *b = l->batch;
    l->status = status;
    l->ended = true;
    b->status = (int)gp_max(b->status, status);
    for (; b->unanswered && b->unanswered->ended; b->unanswered = b->unanswered->next)
        print_answer(b->unanswered);
    fflush(stdout);
}

/* `subject` may be NULL. */
static void note(line *l, bool is_error, const char *subject, const char *message) {
    gp_error text;
    gp_error_set(&text, "%s%s%s", subject ? subject : "", subject ? ": " : "", message);
    char **first = is_error ? &l->error : &l->warning;
    if (!*first)
        *first = strdup(text.message);
    gp_error_prefix(&text, "line %" PRId64 "%s", l->number, is_error ? "" : ": warning");
    gp_print_error(NULL, &text);
}

static void on_file(gp_observer *observer, const gp_file_result *result) {
    const bool failed = result->outcome == GP_FILE_FAILED;
    if (failed || result->warning)
        note((line *)observer, failed, result->input,
             failed ? result->error.message : result->warning);
}

static void on_end(gp_observer *observer, int status, const gp_totals *totals,
                   const gp_error *err) {
    line *l = (line *)observer;
    memcpy(l->files, totals->files, sizeof l->files);
    if (status != GP_OK && *err->message)
        note(l, true, NULL, err->message);
    if (*totals->advice.message)
        note(l, true, NULL, totals->advice.message);
    end_line(l, status == GP_INTERRUPTED ? EXIT_INTERRUPTED : gp_job_exit_status(status, totals));
}

static void show_no_progress(double done, int64_t all) {
}

/* Runs a subcommand that prints, and keeps what it printed for the answer. */
static int run_printing(line *l, const gp_command *command, char **arguments, gp_error *err) {
    gp_group_run(&l->batch->group);
    const int own = dup(STDOUT_FILENO);
    const int kept = memfd_create("stdout", MFD_CLOEXEC);
    int rc = own < 0 || kept < 0 || dup2(kept, STDOUT_FILENO) < 0 ? GP_FAIL_SYSTEM(err) : GP_OK;
    if (rc == GP_OK) {
        const int status = gp_run_command(command, arguments);
        fflush(stdout);
        dup2(own, STDOUT_FILENO);
        const size_t size = (size_t)gp_max(lseek(kept, 0, SEEK_END), 0);
        if ((l->printed = calloc(size + 1, 1)) && pread(kept, l->printed, size, 0) < 0)
            rc = GP_FAIL_SYSTEM(err);
        if (status > GP_EXIT_DIFFERENT)
            l->error = strdup("it failed; standard error has the reason");
        if (rc == GP_OK)
            end_line(l, status);
    }
    if (own >= 0)
        close(own);
    if (kept >= 0)
        close(kept);
    return rc;
}

/* Only a name of this kind can stand for a descriptor, which spares the others a look. */
static bool is_standard_output(const char *path) {
    return path &&
           (*path == '-' || strncmp(path, "/dev/", strlen("/dev/")) == 0 ||
            strncmp(path, "/proc/", strlen("/proc/")) == 0) &&
           gp_outputs_collide(path, "-");
}

static int check_streams(const gp_job *job, gp_error *err) {
    bool prints = is_standard_output(job->report);
    bool reads = job->files_from && strcmp(job->files_from, "-") == 0;
    for (int i = 0; i < job->input_count; i++)
        reads |= strcmp(job->inputs[i], "-") == 0;
    for (; job; job = job->also) {
        prints |= is_standard_output(job->output) || is_standard_output(job->index);
        for (int i = 0; i < job->ops.call_count; i++)
            prints |= is_standard_output(gp_call_side_file(&job->ops.calls[i]).argument);
    }
    if (prints || reads)
        return GP_FAIL(err, GP_EUSAGE,
                       "a line cannot use standard %s, which is the batch's own; name a file",
                       prints ? "output" : "input");
    return GP_OK;
}

static int start_line(line *l, gp_error *err) {
    char **words = l->words + (l->words[1] && strcmp(gp_path_name(l->words[0]), "gpuproc") == 0);
    const gp_command *command = gp_find_command(*words);
    if (strcmp(*words, "batch") == 0)
        return GP_FAIL(err, GP_EUSAGE, "a batch cannot run another");
    if (command)
        return run_printing(l, command, words + 1, err);
    int rc = gp_parse_job(&l->parsed, words, l->batch->defaults, err);
    if (rc > 0)
        return GP_FAIL(err, GP_EUSAGE, "a line cannot ask for --help or --version");
    if (rc == GP_OK && (rc = check_streams(l->parsed.outputs[0], err)) == GP_OK)
        rc = gp_group_add(&l->batch->group, l->parsed.outputs[0], &l->observer, err);
    return rc;
}

static int add_line(batch *b, int64_t number, const char *text, size_t size, gp_error *err) {
    char **words;
    int rc = gp_split_words(text, size, &words, err);
    const bool blank = rc == GP_OK && !*words;
    line *l = blank ? NULL : malloc(sizeof *l);
    if (!l) {
        free((void *)words);
        return blank ? GP_OK : GP_FAIL_MEMORY(err);
    }
    *l = (line){{show_no_progress, on_file, on_end}, b, .number = number, .words = words};
    *(b->first ? &b->last->next : &b->first) = l;
    b->last = l;
    b->unanswered = b->unanswered ? b->unanswered : l;
    b->count++;
    if (rc < 0 || (rc = start_line(l, err)) < 0) {
        note(l, true, NULL, err->message);
        end_line(l, gp_exit_status(rc));
    }
    return GP_OK;
}

/* No job may be running. */
static void free_answered(batch *b) {
    for (line *l; (l = b->first) != b->unanswered; b->count--) {
        b->first = l->next;
        gp_parsed_job_free(&l->parsed);
        free((void *)l->words);
        free(l->error);
        free(l->warning);
        free(l->printed);
        free(l);
    }
}

/* Lines gather while more are ready, and run as soon as none is, since the writer may be waiting
 * for an answer. A writer that has sent several is given a moment for its next. */
static int run_script(batch *b, gp_script *script, gp_error *err) {
    int rc = GP_OK;
    while (rc == GP_OK || rc == GP_SCRIPT_WAITS) {
        const char *text;
        size_t size;
        rc = gp_script_next(script, b->group.count ? b->group.count > 1 : -1, &text, &size, err);
        if (rc == GP_OK)
            rc = add_line(b, script->lines, text, size, err);
        if (rc != GP_OK || b->count >= MOST_UNANSWERED)
            gp_group_run(&b->group);
        free_answered(b);
    }
    return rc < 0 ? rc : b->status;
}

static int run(const void *params, const char **operands, gp_error *err) {
    if (operands[1])
        return GP_FAIL(err, GP_EUSAGE, "batch takes one file, not also '%s'", operands[1]);
    batch b = {.defaults = params};
    gp_context *context = gp_context_open(&b.defaults->limits);
    if (!context)
        return GP_FAIL_MEMORY(err);
    gp_group_init(&b.group, context);
    gp_clean_up_on_signals();
    gp_script script = {0};
    int rc = gp_script_open(&script, *operands, err);
    if (rc == GP_OK && strcmp(*operands, "-") == 0 && !freopen("/dev/null", "r", stdin))
        rc = GP_FAIL_SYSTEM(err); /* No line may read the lines after it. */
    if (rc == GP_OK)
        rc = run_script(&b, &script, err);
    if (rc < 0)
        gp_error_prefix(err, "%s", gp_path_input_label(*operands));
    gp_script_close(&script);
    gp_limits_bind(&context->limits);
    gp_context_close(context);
    return rc;
}

static const gp_option options[] = {GP_DEVICE_OPTION, GP_RESOURCE_OPTIONS, {0}};

static const char *const examples[] = {"commands.txt", NULL};

const gp_command gp_command_batch = {
    .name = "batch",
    .summary = "Run a command from each line in one process, and answer each with a line of JSON",
    .operands = "FILE",
    .examples = examples,
    .options = options,
    .params_size = sizeof(gp_job),
    .run = run};
