/* Checks digests.txt on every variant of a device, where the whole program may not be built.
 * tests/cli/ops/test_frozen.py describes that file, and checks it through the command line.
 *
 * Usage: check-frozen cpu|cuda FOLDER. Exits 77 if there is no GPU. */
#include "kernels/math/sample.h"
#include "src/engine/executor.h"
#include "src/engine/solving.h"
#include "tests/parity/harness.h"
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { HOLE_PERIOD = 97, ID_PERIOD = 9 };

static bool is_kind(const char *argument, const char *kind) {
    return strncmp(argument, kind, strlen(kind)) == 0;
}

static double draw(random_state *random, gp_dtype dtype) {
    if (gp_dtype_kind(dtype) == 'f')
        return (double)random_in(random, -(1 << 23), 1 << 23) * 0x1p-23;
    const int64_t high = (int64_t)fmin(gp_dtype_white(dtype), 0x1p30);
    return (double)random_in(random, gp_dtype_kind(dtype) == 'u' ? 0 : -high - 1, high);
}

/* What KIND@DTYPE:SHAPE stands for. Its data is the caller's to free. */
static gp_tensor generate(const char *argument) {
    gp_desc desc;
    const char *at = strchr(argument, '@');
    if (!at || !gp_desc_parse(at + 1, &desc))
        abort();
    if (is_kind(argument, "image"))
        desc = gp_desc_image(desc.dtype, desc.shape[0], desc.shape[1],
                             desc.rank == 3 ? (int)desc.shape[2] : 1);
    random_state random = {DIGEST_START};
    add_to_digest(&random.bits, argument, (int64_t)strlen(argument));
    uint8_t *samples = filled(gp_desc_bytes(&desc), 0);
    for (int64_t i = 0; i < gp_desc_count(&desc); i++) {
        gp_sample_store_wide(desc.dtype, samples, i,
                             is_kind(argument, "ids") ? (double)(i % ID_PERIOD - 1)
                                                      : draw(&random, desc.dtype));
        if (is_kind(argument, "holes") && i % HOLE_PERIOD == 0)
            memset(samples + i * gp_dtype_size(desc.dtype), 0xff,
                   (size_t)gp_dtype_size(desc.dtype));
    }
    return (gp_tensor){.desc = desc, .view = gp_view_dense(&desc), .data = samples};
}

static gp_tensor last_operand;

static int read_operand(gp_operand_reader *reader, const char *argument, gp_operand_reading reading,
                        gp_operand *operand, gp_error *err) {
    if (strchr(argument, '@')) {
        free((void *)last_operand.data);
        last_operand = generate(argument);
        *operand = (gp_operand){.tensor = &last_operand};
        return GP_OK;
    }
    static char text[4096];
    FILE *file = fopen(argument, "rb");
    if (!file)
        return GP_FAIL(err, GP_EDATA, "cannot open it");
    *operand = (gp_operand){.bytes = text, .size = fread(text, 1, sizeof text, file)};
    fclose(file);
    return GP_OK;
}

static gp_tensor make_input(const gp_job *job) {
    const gp_call *first = job->ops.calls;
    gp_tensor in = {0};
    if (gp_call_makes_input(first)) {
        first->op->describe_input(first->params, &in.desc);
        void *samples = filled(gp_desc_bytes(&in.desc), 0);
        first->op->make_input(first->params, (gp_range){0, gp_desc_count(&in.desc)}, samples);
        return (gp_tensor){.desc = in.desc, .view = gp_view_dense(&in.desc), .data = samples};
    }
    in = generate(job->inputs[0]);
    snprintf(in.desc.layout, sizeof in.desc.layout, "%s",
             job->layout ? job->layout : gp_desc_default_layout(&in.desc));
    return in;
}

typedef struct digest_sink {
    gp_tensor_sink sink;
    int sample_bytes;
    uint64_t digest;
} digest_sink;

static int put(gp_tensor_sink *sink, const void *samples, int64_t count, gp_error *err) {
    digest_sink *own = (digest_sink *)sink;
    add_to_digest(&own->digest, samples, count * own->sample_bytes);
    return GP_OK;
}

static void on_progress(gp_run *run, double share) {
}

static void on_done(gp_run *run, int status) {
    must(status);
}

static uint64_t digest_of_result(gp_device *device, const gp_operations *ops, const gp_tensor *in) {
    gp_executor executor = {.device = device};
    const gp_loaded_chain *loaded;
    must(gp_plan_cache_get(&executor.plans, device, ops, in, any_tensor, &loaded, &error));
    digest_sink result = {{.put = put}, gp_dtype_size(loaded->chain.out.dtype), DIGEST_START};
    gp_tensor_source sources[GP_MAX_TENSORS] = {{.data = in->data}};
    gp_run run = {{sources},          {&result.sink}, .repeat = 1, .on_progress = on_progress,
                  .on_done = on_done, .err = &error};
    for (int i = 0; i < ops->call_count; i++) {
        const int input = loaded->chain.links[1 + i].side_input;
        if (input) {
            sources[input].data = generate(gp_call_side_file(&ops->calls[i]).argument).data;
            run.sources[input] = &sources[input];
        }
    }
    if (gp_operations_solve(ops))
        must(gp_solve(device, loaded, &run));
    else
        gp_executor_submit(&executor, loaded, &run);
    free(run.solved.objectives);
    for (int i = 1; i < GP_MAX_TENSORS; i++)
        free((void *)sources[i].data);
    gp_plan_cache_clear(&executor.plans);
    gp_executor_free_buffers(&executor);
    return result.digest;
}

static void check_line(char *line, const variant *variants) {
    snprintf(context, sizeof context, "%s", line);
    const char *digest = strsep(&line, " ");
    strsep(&line, " "); /* the result's dtype and shape */
    const char *op = strsep(&line, " ");
    gp_job job;
    parse_command(&job, op, line, &(gp_operand_reader){.read = read_operand});
    const gp_tensor in = make_input(&job);
    for (; variants->device; variants++) {
        const uint64_t found = digest_of_result(variants->device, &job.ops, &in);
        if (found != strtoull(digest, NULL, 16))
            must(GP_FAIL(&error, GP_EDATA, "%s gives %016" PRIx64, variants->name, found));
    }
    free((void *)in.data);
    free_command(&job);
}

int main(int argc, char **argv) {
    variant *variants = open_variants(argc == 3 ? argv[1] : "", "check-frozen cpu|cuda FOLDER");
    FILE *file = chdir(argv[2]) == 0 ? fopen("digests.txt", "r") : NULL;
    if (!file) {
        printf("FAILED: there is no %s/digests.txt\n", argv[2]);
        return EXIT_FAILURE;
    }
    int count = 0;
    for (char line[1024]; fgets(line, sizeof line, file); count++) {
        line[strcspn(line, "\n")] = '\0';
        check_line(line, variants);
    }
    fclose(file);
    free((void *)last_operand.data);
    printf("%d commands gave the frozen results on:", count);
    close_variants(variants);
    return count ? EXIT_SUCCESS : EXIT_FAILURE;
}
