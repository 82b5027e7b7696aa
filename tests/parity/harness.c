#include "tests/parity/harness.h"

#include "cli/args.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/gpu.h"

#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77, MANY_THREADS = 5, MAX_WORDS = 64 };

gp_error error;
const gp_destination any_tensor[GP_MAX_TENSORS] = {
    {"memory", &(const gp_storage){0}, .streams = true}};
char context[2048];

void must(int status) {
    if (status < 0) {
        printf("FAILED %s\n  %s\n", context, error.message);
        exit(EXIT_FAILURE);
    }
}

static void open_cpus(variant *variants) {
    for (int level = 0; gp_cpu_level_name(level); level++) {
        for (int threads = 1; threads <= MANY_THREADS; threads += MANY_THREADS - 1, variants++) {
            must(gp_cpu_open(&variants->device, level, threads, &error));
            snprintf(variants->name, sizeof variants->name, "%s x%d", gp_cpu_level_name(level),
                     threads);
        }
    }
}

variant *open_variants(const char *kind, const char *usage) {
    static variant variants[16];
    if (strcmp(kind, "cpu") == 0) {
        open_cpus(variants);
    } else if (strcmp(kind, "cuda") != 0) {
        printf("Usage: %s\n", usage);
        exit(EXIT_FAILURE);
    } else if (gp_cuda_count(&error) < 0) {
        const char *setting = getenv("GPUPROC_REQUIRE_GPU");
        const bool required = setting && *setting && strcmp(setting, "0") != 0;
        printf("%s: %s\n", required ? "FAILED: GPUPROC_REQUIRE_GPU is set" : "skipped",
               error.message);
        exit(required ? EXIT_FAILURE : EXIT_SKIPPED);
    } else {
        must(gp_cuda_open(&variants[0].device, 0, &error));
        snprintf(variants[0].name, sizeof variants[0].name, "%s", variants[0].device->name);
    }
    return variants;
}

void close_variants(variant *variants) {
    for (; variants->device; variants++) {
        printf(" [%s]", variants->name);
        variants->device->backend->close(variants->device);
    }
    putchar('\n');
}

#define JOB(field) .offset = offsetof(gp_job, field)

/* Those of the program would bring every format's library along. */
static const gp_option job_options[] = {
    {"dtype", "T", "", gp_parse_choice, JOB(ops.dtype), .choices = gp_dtype_names},
    {"rescale", NULL, "", gp_parse_flag, JOB(ops.rescale)},
    {"labels", NULL, "", gp_parse_flag, JOB(ops.labels)},
    {"missing", "V", "", gp_parse_missing, JOB(ops.missing)},
    {"gain", "G", "", gp_parse_numbers, JOB(ops.gain)},
    {"bias", "B", "", gp_parse_numbers, JOB(ops.bias)},
    {"background", "C", "", gp_parse_background, JOB(ops.background)},
    {"layout", "L", "", gp_parse_text, JOB(layout)},
    {"out-layout", "L", "", gp_parse_text, JOB(ops.out_layout)},
    {"exact", NULL, "", gp_parse_flag, JOB(ops.exact)},
    {0},
};

static gp_option_set add_call(gp_job *job, const char *name) {
    const gp_op *const *op = gp_ops;
    while (*op && strcmp((*op)->name, name) != 0)
        op++;
    if (!*op)
        abort();
    void *params =
        memcpy(filled((int64_t)(*op)->params_size, 0), (*op)->defaults, (*op)->params_size);
    job->ops.calls[job->ops.call_count++] = (gp_call){*op, params};
    return (gp_option_set){(*op)->options, .values = params};
}

void parse_command(gp_job *job, const char *op, char *arguments, gp_operand_reader *reader) {
    *job = (gp_job){.ops.dtype = GP_DTYPE_UNSET};
    char *words[MAX_WORDS] = {strtok(arguments, " ")};
    for (int i = 0; words[i] && i + 2 < MAX_WORDS; i++)
        words[i + 1] = strtok(NULL, " ");
    gp_args args = {
        .next = words, .sets = {[1] = {job_options, .values = job}}, .chains = true, .then = op};
    for (int rc = GP_ARGS_THEN; rc == GP_ARGS_THEN; must(rc = gp_args_parse(&args, &error)))
        args.sets[0] = add_call(job, args.then);
    job->inputs = args.operands;
    job->input_count = args.operand_count;
    for (const gp_call *call = job->ops.calls; call < job->ops.calls + job->ops.call_count;
         call++) {
        if (call->op->load)
            must(call->op->load(call->params, reader, &error));
    }
}

void free_command(gp_job *job) {
    for (const gp_call *call = job->ops.calls; call < job->ops.calls + job->ops.call_count;
         call++) {
        if (call->op->unload)
            call->op->unload(call->params);
        free(call->params);
    }
    free(job->inputs);
}

uint8_t *filled(int64_t bytes, int value) {
    uint8_t *memory = malloc((size_t)bytes);
    if (!memory)
        abort();
    return memset(memory, value, (size_t)bytes);
}

gp_buffer to_device(gp_device *device, const void *host, int64_t bytes) {
    gp_buffer buffer = {0};
    must(gp_device_reserve(device, &buffer, bytes, &error));
    must(device->backend->copy(device, buffer.data, host, bytes, &error));
    return buffer;
}

void add_to_digest(uint64_t *digest, const void *data, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i++)
        *digest = (*digest ^ ((const uint8_t *)data)[i]) * 0x100000001b3U;
}
