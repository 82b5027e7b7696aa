/* Choosing a staged warp's tile, and how the box under it lies in shared memory. */
#include "kernels/cuda/warp_box.cuh"
#include <stdio.h>

namespace {

constexpr int BANKS = 32;
constexpr int BOX_BYTES = 55 << 10; /* leaves room for several blocks on a multiprocessor */

int knob(const char *name, int fallback) {
    const char *v = getenv(name);
    return v ? atoi(v) : fallback;
}

/* Largest first. Threads cover all but the last side at once. */
struct tile_bits {
    int bits[GP_MAX_SPATIAL];
};
constexpr tile_bits flat_tiles[] = {{6, 6}, {6, 5}, {5, 6}, {5, 5}, {5, 4}, {4, 5}, {4, 4}};
constexpr tile_bits deep_tiles[] = {{4, 4, 4}, {5, 3, 3}, {4, 4, 3}, {4, 3, 3},
                                    {4, 4, 2}, {4, 3, 2}, {3, 3, 3}, {4, 2, 2}};

/* The least stride from `least` up that equals the input's modulo a quad. */
int64_t congruent(int64_t least, int64_t input_stride) {
    return least + ((input_stride - least) & (QUAD - 1));
}

/* The passes that shared memory takes over a warp's loads, summed over a few places in a tile. */
int bank_passes(const gp_warp_args &args, const int *strides) {
    constexpr int places = 12;
    const gp_warp &plan = args.plan;
    int passes = 0;
    for (int64_t place = 1; place <= places; place++) {
        int words[WARP];
        int load[BANKS] = {};
        int most = 0;
        for (int lane = 0; lane < WARP; lane++) {
            words[lane] = 0;
            for (int axis = 0; axis < plan.axes; axis++) {
                int64_t rest = (uint32_t)(place * (2 * axis + place) * 0x9e3779b9U);
                for (int i = 0, bits = lane; i < plan.axes; bits >>= args.side_bits[i++])
                    rest += plan.steps[axis][i] * (bits & ((1 << args.side_bits[i]) - 1));
                words[lane] += (int)(rest >> 32) * strides[axis];
            }
            bool repeated = false;
            for (int other = 0; other < lane; other++)
                repeated |= words[other] == words[lane];
            most = (int)gp_max(most, load[words[lane] & (BANKS - 1)] += !repeated);
        }
        passes += most;
    }
    return passes;
}

/* Pads rows and slices for the fewest bank conflicts that fit. False if nothing does. */
bool choose_strides(const gp_warp_args &args, const int64_t *extents, int64_t most_bytes,
                    gp_box_layout *layout) {
    const int axes = args.plan.axes;
    const int64_t row = congruent(QUAD * layout->quads, args.in_strides[GP_Y]);
    double least = INFINITY;
    for (int64_t pitch = row; pitch < row + BANKS; pitch += QUAD) {
        const int64_t slice = congruent(pitch * extents[GP_Y] + QUAD, args.in_strides[GP_Z]);
        for (int64_t padded = slice; padded < slice + (axes == 3 ? BANKS : 1); padded += QUAD) {
            const int64_t bytes = (padded * extents[GP_Z] + 2 * QUAD) * sizeof(float) +
                                  GP_MAX_SPATIAL * sizeof(gp_box_axis);
            const int strides[] = {(int)args.plan.inner, (int)pitch, (int)padded};
            /* Memory counts too, since it limits the blocks that run at once. */
            const double cost =
                bytes <= most_bytes ? bank_passes(args, strides) * sqrt((double)bytes) : INFINITY;
            if (cost < least) {
                least = cost;
                memcpy(layout->strides, strides, sizeof strides);
                layout->bytes = (int)bytes;
            }
        }
    }
    if (getenv("KV") && least < INFINITY)
        fprintf(stderr, "tile %d %d %d box %ld %ld %ld bytes %d passes %.2f\n", args.side_bits[0],
                args.side_bits[1], args.side_bits[2], extents[0], extents[1], extents[2],
                layout->bytes, bank_passes(args, layout->strides) / 12.0);
    return least < INFINITY;
}

/* `edges` are the tile's sides, as they lie in the input. Any normal gives a slab that holds the
 * tile; that of a face gives a tight one. */
gp_slab slab_along(const gp_warp_args &args, const double edges[3][3], int face) {
    constexpr double least_slope = 1e-3;
    constexpr double slack = 0.05; /* for float32 arithmetic and the centre's rounding */
    const int axes = args.plan.axes;
    const double *a = edges[(face + 1) % 3];
    const double *b = edges[(face + 2) % 3];
    double normal[3];
    double length = 1e-300;
    for (int i = 0; i < 3; i++) {
        normal[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
        length += fabs(normal[i]);
    }
    for (double &part : normal)
        part /= length;
    double &slope = normal[axes - 1];
    slope = fabs(slope) < least_slope ? least_slope : slope;

    /* From a column's middle to the farthest pixel that it has a sample of. */
    const double channels = (double)args.plan.inner;
    const double reach = ((args.layout.aligned ? 1.5 : 3) + (channels - 1) / 2) / channels;
    double half = slack + fabs(normal[GP_X]) * reach;
    for (int i = 0; i < axes; i++) {
        const double *edge = edges[i];
        half += (fabs(normal[0] * edge[0] + normal[1] * edge[1] + normal[2] * edge[2]) +
                 fabs(normal[i]) * args.plan.taps) /
                2;
    }
    return {{(float)(-normal[GP_X] / slope), (float)(-normal[GP_Y] / slope)},
            (float)(half / fabs(slope))};
}

void set_slabs(gp_warp_args *args, const int *sides) {
    const gp_warp &plan = args->plan;
    double edges[3][3] = {{}, {}, {0, 0, 1}};
    for (int axis = 0; axis < plan.axes; axis++) {
        double centre = plan.taps - 2;
        for (int i = 0; i < plan.axes; i++)
            centre += edges[i][axis] =
                (double)plan.steps[axis][i] * 0x1p-32 * (double)(gp_min(sides[i], plan.out[i]) - 1);
        args->layout.centre[axis] = (float)(centre / 2);
    }
    for (int face = 0; face < plan.axes; face++)
        args->layout.slabs[face] = slab_along(*args, edges, face);
}

bool try_tile(const gp_cuda *cuda, const tile_bits &tile, gp_warp_args *args) {
    const gp_warp &plan = args->plan;
    const int most_bytes = (int)gp_min(knob("KB", BOX_BYTES >> 10) << 10, cuda->shared_limit);
    int sides[GP_MAX_SPATIAL];
    int64_t extents[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        sides[axis] = 1 << (args->side_bits[axis] = tile.bits[axis]);
    if (gp_warp_footprint(&plan, sides) * (double)plan.inner * sizeof(float) > most_bytes)
        return false;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        extents[axis] = gp_warp_extent(&plan, axis, sides);

    gp_box_layout &layout = args->layout;
    layout.quads = (int)gp_ceil_div(extents[GP_X] * plan.inner - 1, QUAD) + 1;
    layout.rows = plan.axes == 3 ? (int)extents[GP_Y] : 1;
    layout.ways =
        (int)gp_clamp(WARP_THREADS / (layout.quads * layout.rows), 1, extents[plan.axes - 1]);
    layout.per_quads = (unsigned)gp_ceil_div((int64_t)1 << 32, layout.quads);
    layout.per_rows = (unsigned)gp_ceil_div((int64_t)1 << 32, layout.rows);
    layout.aligned = args->in_strides[GP_Y] % QUAD == 0;
    set_slabs(args, sides);
    return choose_strides(*args, extents, most_bytes, &layout);
}

} // namespace

bool gp_lay_out_box(const gp_cuda *cuda, gp_warp_args *args) {
    const bool deep = args->plan.axes == 3;
    if (int t = knob("KT", 0)) {
        gp_warp_args tried = *args;
        if (t > 0 && try_tile(cuda, {{t / 100, t / 10 % 10, t % 10}}, &tried)) {
            *args = tried;
            return true;
        }
        return false;
    }
    for (int i = 0; i < (deep ? GP_COUNT(deep_tiles) : GP_COUNT(flat_tiles)); i++) {
        const tile_bits &tile = deep ? deep_tiles[i] : flat_tiles[i];
        gp_warp_args tried = *args;
        /* Threads beyond a narrow output would have nothing to do. */
        const bool wide = tile.bits[GP_X] > 4 && 1 << (tile.bits[GP_X] - 1) >= args->plan.out[GP_X];
        if (!wide && try_tile(cuda, tile, &tried)) {
            *args = tried;
            return true;
        }
    }
    return false;
}
