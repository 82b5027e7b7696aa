/* The targets for what people type. */
#include "tests/fuzz/fuzz.h"

#include "cli/args.h"
#include "cli/run_options.h"
#include "kernels/math/deformation.h"
#include "src/engine/chain.h"
#include "src/ops/common/array.h"
#include "src/registration/flow.h"
#include "src/registration/load.h"

#include <math.h>

enum { MOST_WORDS = 32 };

/* Every file has these bytes. */
typedef struct one_file {
    gp_operand_reader base;
    const char *bytes;
    size_t size;
} one_file;

static int read_it(gp_operand_reader *reader, const char *argument, gp_operand_reading reading,
                   gp_operand *operand, gp_error *err) {
    const one_file *file = (const one_file *)reader;
    *operand = (gp_operand){.bytes = file->bytes, .size = file->size};
    return GP_OK;
}

void fuzz_table(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    gp_array array = {0};
    gp_error err;
    if (gp_array_parse_file(&array, (const char *)bytes, size, &err) == GP_OK) {
        REQUIRE(gp_array_count(&array) > 0);
        for (int64_t i = 0; i < gp_array_count(&array); i++)
            REQUIRE(isfinite(array.values[i]));
    }
    gp_array_free(&array);
    fuzz_decoded(target, bytes, size);
}

/* Whatever was accepted can be followed, without a read beyond its grids. */
static void check_registration(const gp_registration *registration) {
    REQUIRE(registration->axes >= 2 && registration->axes <= GP_MAX_SPATIAL);
    REQUIRE(registration->count > 0);
    const gp_transform *first = registration->members;
    const gp_deformation deformation = {registration->axes, first->count, .terms = first->terms};
    const bool direct = first->count && first->terms->kind == GP_TERM_DIRECT;
    for (int64_t step = 0; step < (direct ? 1 : 8); step++) {
        double position[GP_MAX_SPATIAL];
        gp_deform(&deformation, (int64_t[]){step, step, step}, position);
        REQUIRE(isfinite(position[GP_X]));
    }
}

void fuzz_transform(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    one_file file = {{.read = read_it}, (const char *)bytes, size};
    gp_registration registration = {0};
    gp_grid_store *grids = NULL;
    if (gp_registration_load(&registration, &grids, "t.mat", &file.base, &(gp_error){0}) == GP_OK)
        check_registration(&registration);
    gp_registration_free(&registration);
    if (gp_flow_load(&registration, &grids, "", true, &file.base, &(gp_error){0}) == GP_OK)
        check_registration(&registration);
    gp_registration_free(&registration);
    gp_grid_store_free(&grids);
}

static int check_name(void *context, char *name) {
    REQUIRE(*name);
    return GP_OK;
}

void fuzz_names(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    const char *text = (const char *)bytes;
    char *converted = NULL;
    gp_error err;
    if (gp_text_is_utf16(text, size) && gp_text_from_utf16(text, &size, &converted, &err) < 0)
        return;
    gp_text_names(converted ? converted : text, size, check_name, NULL, &err);
    free(converted);
}

static void load_and_plan(gp_job *job) {
    const gp_call *call = job->ops.calls;
    one_file file = {{.read = read_it}, "1 0 2\n0 1 3\n", 12};
    gp_error err;
    if (!call->op->load || call->op->load(call->params, &file.base, &err) == GP_OK) {
        gp_tensor in = {.desc = gp_desc_image(GP_U8, 5, 7, 4)};
        in.view = gp_view_dense(&in.desc);
        gp_chain chain;
        gp_chain_plan(&chain, &job->ops, &in,
                      (gp_destination[GP_MAX_TENSORS]){gp_format_destination(&gp_format_png)},
                      &err);
        gp_chain_free(&chain);
    }
    if (call->op->unload)
        call->op->unload(call->params);
}

/* An operation's name and its arguments, a line each. */
void fuzz_arguments(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size);
    char *words[MOST_WORDS + 1] = {strtok(text, "\n")};
    for (int i = 1; i < MOST_WORDS && words[i - 1]; i++)
        words[i] = strtok(NULL, "\n");
    for (const gp_op *const *op = gp_ops; words[0] && *op; op++) {
        if (strcmp(words[0], (*op)->name) != 0)
            continue;
        void *params = memcpy(malloc((*op)->params_size), (*op)->defaults, (*op)->params_size);
        gp_job job = {.ops = {{{*op, params}}, 1, .dtype = GP_DTYPE_UNSET}};
        gp_args args = {
            .next = words + 1,
            .sets = {{(*op)->options, .values = params}, {gp_run_options, .values = &job}}};
        gp_error err;
        if (gp_args_parse(&args, &err) == GP_ARGS_END &&
            (*op)->check(params, job.ops.exact, &err) == GP_OK)
            load_and_plan(&job);
        free(args.operands);
        free(params);
    }
    free(text);
}
