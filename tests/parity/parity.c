/* The same-bytes rule, tested: every step of many random commands must give the definition's bytes
 * on each variant, whole and in pieces, without touching the bytes around its output. An FFT must
 * come near the definition, and have its NaNs and infinities.
 *
 * It prints a digest of the definition's bytes, which every build must share.
 *
 * Usage: parity cpu|cuda [CASES [FIRST_SEED]]. Exits 77 if there is no GPU. */
#include "tests/parity/parity.h"

#include "kernels/math/sample.h"
#include "src/engine/chain.h"
#include "tests/parity/harness.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEFAULT_CASES = 2000,
    GUARD = 64,
    INPUT_POISON = 0xff, /* NaN in every float type */
    OUTPUT_POISON = 0xa5,
};

static uint64_t digest = DIGEST_START;

static void (*const generators[])(random_state *, parity_case *) = {
    resize_case, convolve_case, warp_case, encode_case, residual_case, channels_case};

/* Noise, with patches of each extreme; a third of float inputs also have non-finite values. The
 * huge ones differ in size: where they cancel, the definition keeps a rounding error that an FFT
 * lacks. */
static uint8_t *random_samples(random_state *random, const gp_desc *desc) {
    static const double specials[] = {NAN,    -NAN, INFINITY, -INFINITY, -0.0,    1e-44,
                                      -1e-44, 6e-8, 3e38,     -2e38,     65519.9, 65520,
                                      0.5,    1.5,  2.5,      -0.5,      1e300};
    uint8_t *samples = filled(gp_desc_bytes(desc), 0);
    const bool is_float = gp_dtype_kind(desc->dtype) == 'f';
    const bool special = is_float && random_in(random, 0, 2) == 0;
    const double high = is_float ? 300 : gp_dtype_white(desc->dtype);
    const double low = gp_dtype_kind(desc->dtype) == 'u' ? 0 : is_float ? -20 : -high - 1;
    int64_t patch = 0;
    for (int64_t i = 0; i < gp_desc_count(desc); i++) {
        patch = i % 61 == 0 ? random_in(random, 0, 9) : patch;
        double value = low + (high - low) * (double)random_in(random, 0, 1LL << 40) * 0x1p-40;
        value = patch == 0              ? low
                : patch == 1            ? high
                : patch == 2 && special ? value * -1e-46
                                        : value;
        if (special && random_in(random, 0, 300) == 0)
            value = RANDOM_OF(random, specials);
        gp_sample_store_wide(desc->dtype, samples, i, value);
        if (isnan(value)) /* another NaN than the one that outputs must hold */
            samples[(i + 1) * gp_dtype_size(desc->dtype) - 1] |= 0x80;
    }
    return samples;
}

/* What a step should give. */
typedef struct reference {
    const uint8_t *in, *out;
    const int32_t *ids;
    double tolerance; /* for an FFT */
} reference;

/* Replaces each sample that is near enough with the expected one. */
static void forgive(const gp_step *step, uint8_t *got, const reference *expected, gp_range rows) {
    const gp_dtype dtype = step->store.dtype;
    const int64_t size = gp_dtype_size(dtype);
    const uint8_t *wanted = expected->out + rows.begin * gp_step_row_bytes(step);
    for (int64_t i = 0; i < (rows.end - rows.begin) * step->row_samples; i++) {
        const double value = gp_sample_load_wide(dtype, wanted, i);
        const double rounding = gp_dtype_kind(dtype) != 'f' ? 1
                                : dtype == GP_F16           ? 1e-3 * fabs(value) + 1e-7
                                                            : 1e-40;
        /* The relative part is for outputs under huge samples, which the tolerance leaves out. */
        if (isfinite(value) && fabs(gp_sample_load_wide(dtype, got, i) - value) <=
                                   expected->tolerance + rounding + 1e-4 * fabs(value))
            memcpy(got + i * size, wanted + i * size, (size_t)size);
    }
}

static void compare(const gp_step *step, const uint8_t *got, const uint8_t *expected, int64_t lead,
                    gp_range rows, const char *name) {
    const int64_t row_bytes = gp_step_row_bytes(step);
    const int64_t bytes = (rows.end - rows.begin) * row_bytes;
    for (int64_t i = -lead; i < bytes + GUARD; i++) {
        const bool guard = i < 0 || i >= bytes;
        const int wanted = guard ? OUTPUT_POISON : expected[rows.begin * row_bytes + i];
        if (got[lead + i] != wanted)
            must(GP_FAIL(&error, GP_EDATA,
                         "%s, step kind %d, rows %" PRId64 " to %" PRId64 ": %s %" PRId64
                         " of row %" PRId64 " is 0x%02x, not 0x%02x",
                         name, step->kind, rows.begin, rows.end, guard ? "guard byte" : "byte",
                         i % row_bytes, rows.begin + i / row_bytes, got[lead + i], wanted));
    }
}

/* The given ids, or poison in place of those to be found. */
static gp_buffer ids_to_device(const gp_program *program, gp_range rows, const int32_t *expected) {
    const int64_t bytes = gp_length(rows) * (int64_t)sizeof *expected;
    uint8_t *host = filled(bytes, OUTPUT_POISON);
    if (!(gp_step_output_count(program->step) > 1))
        memcpy(host, expected + rows.begin, (size_t)bytes);
    const gp_buffer ids = to_device(program->device, host, bytes);
    free(host);
    return ids;
}

static void check_ids(gp_device *device, const char *name, const gp_work *work,
                      const int32_t *expected) {
    const int64_t bytes = gp_length(work->rows) * (int64_t)sizeof *expected;
    int32_t *ids = (int32_t *)filled(bytes, 0);
    must(device->backend->copy(device, ids, gp_work_ids(work, work->rows.begin), bytes, &error));
    for (int64_t row = work->rows.begin; row < work->rows.end; row++) {
        if (ids[row - work->rows.begin] != expected[row])
            must(GP_FAIL(&error, GP_EDATA, "%s: the id of row %" PRId64 " is %d, not %d", name, row,
                         ids[row - work->rows.begin], expected[row]));
    }
    free(ids);
}

/* Gives the device only what the rows need, `skew` samples or pixels off alignment. */
static void check_rows(const gp_program *program, const char *name, gp_range rows, int64_t skew,
                       const reference *expected) {
    const gp_step *step = program->step;
    gp_device *device = program->device;
    const gp_range needs = gp_step_needs(step, rows);
    const int64_t in_size = gp_dtype_size(step->load.dtype);
    const int64_t in_bytes = (needs.end - needs.begin) * in_size;
    const int64_t in_lead = GUARD + skew * in_size * gp_max(step->load.alpha, 1);
    uint8_t *host = filled(in_lead + in_bytes, INPUT_POISON);
    memcpy(host + in_lead, expected->in + needs.begin * in_size, (size_t)in_bytes);
    gp_buffer input = to_device(device, host, in_lead + in_bytes);
    free(host);

    const int64_t out_lead =
        GUARD + skew * gp_dtype_size(step->store.dtype) * gp_max(step->store.alpha, 1);
    const int64_t out_bytes = out_lead + (rows.end - rows.begin) * gp_step_row_bytes(step) + GUARD;
    host = filled(out_bytes, OUTPUT_POISON);
    gp_buffer output = to_device(device, host, out_bytes);

    gp_buffer ids = expected->ids ? ids_to_device(program, rows, expected->ids) : (gp_buffer){0};
    gp_work work = {rows,
                    {(char *)input.data + in_lead},
                    {needs.begin, rows.begin},
                    {(char *)output.data + out_lead}};
    *(gp_step_output_count(step) > 1 ? &work.out[1] : (void **)&work.in[1]) = ids.data;
    must(gp_program_run(program, &work, &error));
    must(device->backend->wait(device, &error));
    if (expected->ids)
        check_ids(device, name, &work, expected->ids);
    must(device->backend->copy(device, host, output.data, out_bytes, &error));
    if (step->kind == GP_STEP_FFT)
        forgive(step, host + out_lead, expected, rows);
    compare(step, host, expected->out, out_lead, rows, name);
    free(host);
    device->backend->release(&input);
    device->backend->release(&output);
    device->backend->release(&ids);
}

/* Returns the step's output, and frees its input. */
static uint8_t *check_step(const gp_step *step, uint8_t *in, const variant *variants,
                           random_state *random) {
    uint8_t *out = filled(step->rows * gp_step_row_bytes(step), 0);
    int32_t *ids = (step->kind == GP_STEP_RESIDUAL) ? (int32_t *)filled(step->rows * 4, 0) : NULL;
    for (int64_t row = 0; ids && row < step->rows; row++)
        ids[row] = (int32_t)random_in(random, -1, step->residual.book.count - 1);
    run_definition(step, in, out, ids);
    add_to_digest(&digest, out, step->rows * gp_step_row_bytes(step));
    add_to_digest(&digest, ids, ids ? step->rows * 4 : 0);
    const reference expected = {in, out, ids,
                                step->kind == GP_STEP_FFT ? fft_tolerance(step, in) : 0};
    const int64_t begin = random_in(random, 0, step->rows - 1);
    const gp_range piece = {begin, random_in(random, begin + 1, step->rows)};
    const int64_t skew = random_in(random, 0, 3);
    for (; variants->device; variants++) {
        gp_program program;
        must(gp_program_load(&program, variants->device, step, &error));
        check_rows(&program, variants->name, (gp_range){0, step->rows}, 0, &expected);
        check_rows(&program, variants->name, piece, skew, &expected);
        gp_program_unload(&program);
    }
    free(in);
    free(ids);
    return out;
}

typedef struct case_reader {
    gp_operand_reader base;
    const parity_case *c;
} case_reader;

static int read_operand(gp_operand_reader *reader, const char *argument, gp_operand *operand,
                        gp_error *err) {
    const parity_case *c = ((case_reader *)reader)->c;
    *operand = (gp_operand){c->operand.data ? &c->operand : NULL, c->text, strlen(c->text), NULL};
    return GP_OK;
}

/* Returns the plan's output, and frees its input. */
static uint8_t *check_plan(const gp_plan *plan, uint8_t *samples, const variant *variants,
                           random_state *random) {
    for (int i = 0; i < plan->count; i++)
        samples = check_step(&plan->steps[i], samples, variants, random);
    return samples;
}

static void check_case(uint64_t seed, const variant *variants) {
    random_state random = {seed};
    parity_case c = {0};
    RANDOM_OF(&random, generators)(&random, &c);
    snprintf(context, sizeof context, "seed %" PRIu64 ": %s %s on %s:%s %s%s (operand %s)", seed,
             c.op, c.options, gp_dtype_names[c.in.dtype], gp_desc_shape_text(&c.in).text,
             c.in.layout, c.in.meaning.alpha ? " with alpha" : "",
             gp_desc_shape_text(&c.operand.desc).text);
    if (c.plan) {
        gp_plan plan = {.out = c.in};
        c.plan(&random, &plan);
        free(check_plan(&plan, random_samples(&random, &c.in), variants, &random));
        gp_plan_free(&plan);
        return;
    }
    gp_job job;
    parse_command(&job, c.op, c.options, &(case_reader){{read_operand}, &c}.base);
    const gp_tensor in = {.desc = c.in, .view = gp_view_dense(&c.in)};
    gp_chain chain;
    must(gp_chain_plan(&chain, &job.ops, &in, any_tensor, &error));
    uint8_t *samples = c.samples ? c.samples : random_samples(&random, &c.in);
    for (int link = 0; link < chain.count; link++)
        samples = check_plan(&chain.links[link].plan, samples, variants, &random);
    free(samples);
    gp_chain_free(&chain);
    free_command(&job);
    free((void *)c.operand.data);
}

int main(int argc, char **argv) {
    variant *variants = open_variants(argv[argc > 1], "parity cpu|cuda [CASES [FIRST_SEED]]");
    const uint64_t cases = argc > 2 ? strtoull(argv[2], NULL, 10) : DEFAULT_CASES;
    const uint64_t first = argc > 3 ? strtoull(argv[3], NULL, 10) : 1;
    for (uint64_t seed = first; seed < first + cases; seed++)
        check_case(seed, variants);
    printf("%" PRIu64 " commands gave the defined results on:", cases);
    close_variants(variants);
    printf("digest %016" PRIx64 "\n", digest);
    return EXIT_SUCCESS;
}
