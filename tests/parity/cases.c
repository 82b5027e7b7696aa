/* What every operation's random commands are made of. */
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int64_t random_in(random_state *random, int64_t low, int64_t high) {
    /* SplitMix64 */
    uint64_t z = random->bits += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return low + (int64_t)((z ^ z >> 31) % (uint64_t)(high - low + 1));
}

void add_options(parity_case *c, const char *format, ...) {
    const size_t used = strlen(c->options);
    va_list args;
    va_start(args, format);
    vsnprintf(c->options + used, sizeof c->options - used, format, args);
    va_end(args);
}

/* 1, and either side of the vectors, tiles, batches and runs. */
static const int64_t edges[] = {1,  2,  3,  4,   5,   7,   8,   9,   15,  16,  17,  31,   32,  33,
                                63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 1025, 2049};

static int64_t random_side(random_state *random) {
    return random_in(random, 0, 1) ? RANDOM_OF(random, edges) : random_in(random, 1, 400);
}

bool one_in(random_state *random, int64_t n) {
    return random_in(random, 1, n) == 1;
}

double random_real(random_state *random, double low, double high) {
    return low + (high - low) * (double)random_in(random, 0, 1 << 20) / (1 << 20);
}

static gp_dtype random_dtype(random_state *random) {
    static const gp_dtype common[] = {GP_U8, GP_U8, GP_U8, GP_U16, GP_F16, GP_F32, GP_F32, GP_F64};
    return one_in(random, 5) ? (gp_dtype)random_in(random, 0, GP_DTYPE_COUNT - 1)
                             : RANDOM_OF(random, common);
}

void random_input(random_state *random, gp_desc *in) {
    static const char *const layouts[] = {"hw",  "hwc", "hwc", "hwc",  "nhwc",  "nhwc",  "nchw",
                                          "chw", "nhw", "w",   "nwc",  "ncw",   "dhw",   "dhwc",
                                          "whc", "hcw", "hwn", "cnhw", "ncdhw", "ndhwc", "wdh"};
    static const int64_t channels[] = {1, 2, 3, 3, 3, 4, 4, 4, 5, 7, 64};
    const char *layout = RANDOM_OF(random, layouts);
    *in = (gp_desc){.dtype = random_dtype(random), .rank = (int)strlen(layout)};
    in->meaning.scale = in->dtype;
    memcpy(in->layout, layout, strlen(layout));
    for (int axis = 0; axis < in->rank; axis++) {
        in->shape[axis] = layout[axis] == 'n'   ? random_in(random, 1, 4)
                          : layout[axis] == 'c' ? RANDOM_OF(random, channels)
                          : layout[axis] == 'd' ? random_in(random, 1, 20)
                                                : random_side(random);
    }
    const int64_t count = gp_desc_length(in, 'c');
    in->meaning.alpha =
        strcmp(layout, "hwc") == 0 && (count == 2 || count == 4) && !one_in(random, 4);
}

gp_desc rows_desc(gp_dtype dtype, int64_t rows, int64_t width) {
    return (gp_desc){
        .dtype = dtype, .meaning.scale = dtype, .rank = 2, .shape = {rows, width}, .layout = "hw"};
}

void add_numbers(random_state *random, parity_case *c, const char *option, int64_t count,
                 int64_t low, int64_t high) {
    add_options(c, " %s ", option);
    for (int64_t i = 0; i < count; i++)
        add_options(c, "%s%" PRId64 "/7", i ? "," : "", random_in(random, low, high));
}

void add_border(random_state *random, parity_case *c) {
    static const char *const borders[] = {"clamp",   "constant", "constant:77.3",
                                          "reflect", "mirror",   "wrap"};
    add_options(c, " --border %s", RANDOM_OF(random, borders));
}

void add_missing(random_state *random, parity_case *c) {
    const char kind = gp_dtype_kind(c->in.dtype);
    if (c->in.meaning.alpha || strstr(c->options, "--linear-light") || !one_in(random, 5))
        return;
    if (kind == 'f')
        add_options(c, " --missing %s", one_in(random, 2) ? "nan" : "-20");
    else
        add_options(c, " --missing %.0f", kind == 'u' ? 0 : -gp_dtype_white(c->in.dtype) - 1);
}

void add_conversion(random_state *random, parity_case *c) {
    if (one_in(random, 3))
        add_options(c, " --dtype %s", gp_dtype_names[random_dtype(random)]);
    if (one_in(random, 5)) {
        add_numbers(random, c, "--gain", one_in(random, 2) ? 1 : gp_desc_length(&c->in, 'c'), -9,
                    30);
        add_numbers(random, c, "--bias", 1, -50, 50);
    }
}
