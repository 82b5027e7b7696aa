/* The same-bytes rule, tested: every step of many random commands must give the definition's bytes
 * on each variant, whole and in pieces, without touching the bytes around its output. An FFT that
 * is not exact must come near the definition, and have its NaNs and infinities.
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
    PACKING_EVERY = 10,
    GUARD = 64,
    INPUT_POISON = 0xff, /* NaN in every float type */
    OUTPUT_POISON = 0xa5,
};

static uint64_t digest = DIGEST_START;

static void (*const generators[])(random_state *, parity_case *) = {
    resize_case,   convolve_case, large_kernel_case, warp_case,      encode_case,
    residual_case, channels_case, colour_case,       mix_case,       deformation_case,
    pillow_case,   measure_case,  residual_case,     deconvolve_case};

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
    step_data data;
    double tolerance;
} reference;

static int64_t row_bytes_of(const gp_step *step, int output) {
    const gp_row_type row = gp_step_output_row(step, output);
    return row.samples * gp_dtype_size(row.dtype);
}

/* Replaces each sample that is near enough with the expected one. */
static void forgive(const gp_step *step, uint8_t *got, const reference *expected, gp_range rows) {
    const gp_dtype dtype = step->store.dtype;
    const int64_t size = gp_dtype_size(dtype);
    const uint8_t *wanted = expected->data.out[0] + rows.begin * gp_step_row_bytes(step);
    for (int64_t i = 0; i < (rows.end - rows.begin) * step->row_samples; i++) {
        const double value = gp_sample_load_wide(dtype, wanted, i);
        const double rounding = gp_dtype_kind(dtype) != 'f' ? 1
                                : dtype == GP_F16           ? 1e-3 * fabs(value) + 1e-7
                                                            : 1e-40;
        const double *terms = expected->data.terms;
        const bool wide = step->kind == GP_STEP_WIDE_FFT;
        /* The relative part is for outputs under huge samples, which the tolerance leaves out. */
        const double allowed =
            terms ? expected->tolerance * terms[rows.begin * step->row_samples + i] +
                        (wide ? 0 : 2e-7 * fabs(value))
                  : expected->tolerance + 1e-4 * fabs(value);
        if (isfinite(value) && fabs(gp_sample_load_wide(dtype, got, i) - value) <=
                                   allowed + (wide ? 1e-320 : rounding))
            memcpy(got + i * size, wanted + i * size, (size_t)size);
    }
}

/* Part of an input or an output on a device, after `lead` bytes of poison. */
typedef struct port_buffer {
    gp_buffer buffer;
    int64_t lead, bytes;
} port_buffer;

/* Only the first input and output can have alpha, which keeps a pixel aligned. */
static int64_t lead_of(int64_t skew, gp_dtype dtype, int port, int alpha) {
    return GUARD + skew * gp_dtype_size(dtype) * (port == 0 && alpha ? alpha : 1);
}

/* Gives the device only what the work's rows need. */
static port_buffer add_input(const gp_program *program, gp_work *work, int port, int64_t skew,
                             const uint8_t *whole) {
    const gp_step *step = program->step;
    const gp_dtype dtype = gp_step_input_dtype(step, port);
    const gp_range needs = gp_step_input_needs(step, port, work->rows);
    port_buffer in = {.lead = lead_of(skew, dtype, port, step->load.alpha),
                      .bytes = gp_length(needs) * gp_dtype_size(dtype)};
    uint8_t *host = filled(in.lead + in.bytes, INPUT_POISON);
    memcpy(host + in.lead, whole + needs.begin * gp_dtype_size(dtype), (size_t)in.bytes);
    in.buffer = to_device(program->device, host, in.lead + in.bytes);
    free(host);
    work->in[port] = (char *)in.buffer.data + in.lead;
    work->in_first[port] = needs.begin;
    return in;
}

static port_buffer add_output(const gp_program *program, gp_work *work, int port, int64_t skew) {
    const gp_step *step = program->step;
    port_buffer out = {
        .lead = lead_of(skew, gp_step_output_row(step, port).dtype, port, step->store.alpha),
        .bytes = gp_length(work->rows) * row_bytes_of(step, port)};
    uint8_t *host = filled(out.lead + out.bytes + GUARD, OUTPUT_POISON);
    out.buffer = to_device(program->device, host, out.lead + out.bytes + GUARD);
    free(host);
    work->out[port] = (char *)out.buffer.data + out.lead;
    return out;
}

static void check_output(const gp_program *program, const char *name, gp_range rows, int port,
                         const port_buffer *out, const reference *expected) {
    const gp_step *step = program->step;
    gp_device *device = program->device;
    const int64_t row_bytes = row_bytes_of(step, port);
    uint8_t *host = filled(out->lead + out->bytes + GUARD, 0);
    must(device->backend->copy(device, host, out->buffer.data, out->lead + out->bytes + GUARD,
                               &error));
    uint8_t *got = host + out->lead;
    if (port == 0 && expected->tolerance != EXACT)
        forgive(step, got, expected, rows);
    for (int64_t i = -out->lead; i < out->bytes + GUARD; i++) {
        const bool guard = i < 0 || i >= out->bytes;
        const int wanted =
            guard ? OUTPUT_POISON : expected->data.out[port][rows.begin * row_bytes + i];
        if (got[i] != wanted)
            must(GP_FAIL(&error, GP_EDATA,
                         "%s, output %d of %s, rows %" PRId64 " to %" PRId64 ": %s %" PRId64
                         " of row %" PRId64 " is 0x%02x, not 0x%02x",
                         name, port, gp_step_descriptors[step->kind]->name, rows.begin, rows.end,
                         guard ? "guard byte" : "byte", i % row_bytes, rows.begin + i / row_bytes,
                         got[i], wanted));
    }
    free(host);
}

/* Every input and output lies `skew` samples or pixels off alignment. */
static void check_rows(const gp_program *program, const char *name, gp_range rows, int64_t skew,
                       const reference *expected) {
    const gp_backend *backend = program->device->backend;
    gp_work work = {.rows = rows};
    port_buffer in[GP_MAX_PORTS] = {0};
    port_buffer out[GP_MAX_PORTS] = {0};
    for (int port = 0; port < GP_MAX_PORTS; port++) {
        if (expected->data.in[port])
            in[port] = add_input(program, &work, port, skew, expected->data.in[port]);
        if (expected->data.out[port])
            out[port] = add_output(program, &work, port, skew);
    }
    must(gp_program_run(program, &work, &error));
    must(backend->wait(program->device, &error));
    for (int port = 0; port < GP_MAX_PORTS; port++) {
        if (expected->data.out[port])
            check_output(program, name, rows, port, &out[port], expected);
        gp_device_release(program->device, &in[port].buffer);
        gp_device_release(program->device, &out[port].buffer);
    }
}

/* Draws a second input where one is lacking, and adds the outputs to the digest. */
static reference make_reference(const gp_step *step, step_data data, random_state *random) {
    if (gp_step_input_count(step) > 1 && !data.in[1]) {
        const int64_t count = gp_step_input_needs(step, 1, (gp_range){0, step->rows}).end;
        data.in[1] = filled(count * gp_dtype_size(gp_step_input_dtype(step, 1)), 0);
        draw_second_input(random, step, data.in[0], data.in[1]);
    }
    const int outputs = gp_step_output_count(step);
    for (int port = 0; port < outputs; port++)
        data.out[port] = filled(step->rows * row_bytes_of(step, port), 0);
    if ((step->kind == GP_STEP_FFT || step->kind == GP_STEP_WIDE_FFT) && step->convolve.checked &&
        !step->convolve.exact)
        data.terms = (double *)filled(step->rows * step->row_samples * (int64_t)sizeof(double), 0);
    const double tolerance = run_definition(step, &data);
    for (int port = 0; port < outputs; port++)
        add_to_digest(&digest, data.out[port], step->rows * row_bytes_of(step, port));
    return (reference){data, tolerance};
}

/* Returns the step's first output. */
static uint8_t *check_step(const gp_step *step, step_data in, const variant *variants,
                           random_state *random) {
    const reference expected = make_reference(step, in, random);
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
    if (!in.in[1])
        free(expected.data.in[1]);
    free(expected.data.out[1]);
    free(expected.data.terms);
    return expected.data.out[0];
}

typedef struct case_reader {
    gp_operand_reader base;
    const parity_case *c;
} case_reader;

static int read_operand(gp_operand_reader *reader, const char *argument, gp_operand_reading reading,
                        gp_operand *operand, gp_error *err) {
    const parity_case *c = ((case_reader *)reader)->c;
    *operand = (gp_operand){c->operand.data ? &c->operand : NULL, c->text, .size = strlen(c->text)};
    return GP_OK;
}

/* Returns the plan's output, and frees its input. */
static uint8_t *check_plan(const gp_plan *plan, uint8_t *samples, const variant *variants,
                           random_state *random) {
    uint8_t *results[GP_MAX_STEPS + 1] = {[GP_FROM_PLAN_INPUT] = samples};
    for (int i = 0; i < plan->count; i++) {
        const int *sources = plan->sources[i];
        const step_data in = {.in = {results[sources[0]],
                                     sources[1] == GP_FROM_SIDE_FILE ? NULL : results[sources[1]]}};
        results[i + 1] = check_step(&plan->steps[i], in, variants, random);
    }
    for (int i = 0; i < plan->count; i++)
        free(results[i]);
    return results[plan->count];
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
    parse_command(&job, c.op, c.options, &(case_reader){{.read = read_operand}, &c}.base);
    const gp_tensor in = {.desc = c.in, .view = gp_view_dense(&c.in)};
    gp_chain chain;
    must(gp_chain_plan(&chain, &job.ops, &in, any_tensor, &error));
    uint8_t *samples = c.samples ? c.samples : random_samples(&random, &c.in);
    if (c.vary)
        c.vary(&random, chain.links[1].plan.steps);
    for (int link = 0; link < (c.vary ? 2 : chain.count); link++)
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
    for (uint64_t seed = first; seed < first + cases; seed++) {
        check_case(seed, variants);
        if (seed % PACKING_EVERY == 0)
            check_packing(seed, variants->device, &digest);
        if (seed % PACKING_EVERY == 1)
            check_jpeg(seed);
    }
    printf("%" PRIu64 " commands gave the defined results on:", cases);
    close_variants(variants);
    printf("digest %016" PRIx64 "\n", digest);
    return EXIT_SUCCESS;
}
