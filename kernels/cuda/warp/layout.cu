/* Chooses the tile of a staged warp, and the strides in shared memory that give the box under it
 * the fewest bank conflicts. */
#include "kernels/cuda/warp/box.cuh"

namespace {

constexpr int BANKS = 32;
constexpr int BOX_BYTES = 74 << 10; /* leaves room for several blocks on a multiprocessor */

/* The logarithms of a tile's sides, largest first. Threads cover all but the last side at once. */
struct tile_bits {
    int bits[GP_MAX_SPATIAL];
};
constexpr tile_bits flat_tiles[] = {{6, 6}, {6, 5}, {5, 6}, {5, 5}, {5, 4}, {4, 5}, {4, 4}};
constexpr tile_bits deep_tiles[] = {{4, 4, 4}, {4, 4, 3}, {4, 3, 4}, {4, 3, 3},
                                    {4, 4, 2}, {4, 3, 2}, {3, 3, 3}, {4, 2, 2}};

int held_size(const gp_box_layout &layout) {
    return (int)sizeof(float4) / layout.chunk;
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
            int sample = (int)place;
            for (int axis = 0; axis < plan.axes; axis++) {
                int64_t rest =
                    (uint32_t)(place * (2 * axis + place) * 0x9e3779b9U); /* any fraction */
                for (int i = 0, bits = lane; i < plan.axes; bits >>= args.side_bits[i++])
                    rest += plan.steps[axis][i] * (bits & ((1 << args.side_bits[i]) - 1));
                sample += (int)(rest >> 32) * strides[axis];
            }
            words[lane] = sample * held_size(args.layout) >> 2;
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
bool choose_strides(gp_warp_args *args, const int64_t *extents, int64_t most_bytes) {
    constexpr int choices = BANKS / QUAD;
    gp_box_layout *layout = &args->layout;
    const int64_t chunk = layout->chunk;
    const auto congruent = [&](int64_t least, int axis) {
        return least + ((args->in_strides[axis] - least) & (chunk - 1));
    };
    double least = INFINITY;
    for (int i = 0; i < (args->plan.axes == 3 ? choices * choices : choices); i++) {
        const int64_t pitch = congruent(chunk * (layout->chunks + i % choices), GP_Y);
        const int64_t slice = congruent(pitch * extents[GP_Y] + chunk * (1 + i / choices), GP_Z);
        const int64_t bytes =
            (slice * extents[GP_Z] + 2 * chunk) * held_size(*layout) + sizeof(gp_reader_box);
        const int strides[] = {(int)args->plan.inner, (int)pitch, (int)slice};
        /* Memory counts too, since it limits the blocks that run at once. */
        const double cost =
            bytes <= most_bytes ? bank_passes(*args, strides) * (double)bytes : INFINITY;
        if (cost < least) {
            least = cost;
            memcpy(layout->strides, strides, sizeof strides);
            layout->bytes = (int)bytes;
        }
    }
    return least < INFINITY;
}

/* `edges` are the tile's sides, as they lie in the input, and `reach` is from a column's middle to
 * its farthest pixel. Any normal gives a slab that holds the tile; a face's gives a tight one. */
gp_slab slab_along(const gp_warp &plan, const double edges[3][3], int face, double reach) {
    constexpr double least_slope = 1e-3;
    constexpr double slack = 0.05; /* for float32 arithmetic and the centre's rounding */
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
    double &slope = normal[plan.axes - 1];
    slope = fabs(slope) < least_slope ? least_slope : slope;
    double half = slack + fabs(normal[GP_X]) * reach;
    for (int i = 0; i < plan.axes; i++) {
        const double *edge = edges[i];
        half += (fabs(normal[0] * edge[0] + normal[1] * edge[1] + normal[2] * edge[2]) +
                 fabs(normal[i]) * plan.taps) /
                2;
    }
    return {{(float)(-normal[GP_X] / slope), (float)(-normal[GP_Y] / slope)},
            (float)(half / fabs(slope))};
}

void set_slabs(gp_warp_args *args, const int *sides) {
    const gp_warp &plan = args->plan;
    gp_box_layout &layout = args->layout;
    double edges[3][3] = {{}, {}, {0, 0, 1}};
    for (int axis = 0; axis < plan.axes; axis++) {
        double centre = plan.taps - 2;
        for (int i = 0; i < plan.axes; i++)
            centre += edges[i][axis] =
                (double)plan.steps[axis][i] * 0x1p-32 * (double)(gp_min(sides[i], plan.out[i]) - 1);
        layout.centre[axis] = (float)(centre / 2);
    }
    /* A column is placed by its first sample if rows are aligned, and otherwise by one that may be
     * anywhere in its chunk. Sample s belongs to the pixel at (s - c) / channels, for some channel
     * c. */
    const double channels = (double)plan.inner;
    const double middle = layout.aligned / 2.0;
    layout.centre[GP_X] -= (float)((middle - (channels - 1) / 2) / channels);
    const double reach = (layout.chunk - 1 - middle + (channels - 1) / 2) / channels;
    for (int face = 0; face < plan.axes; face++)
        layout.slabs[face] = slab_along(plan, edges, face, reach);
}

bool try_tile(const gp_cuda *cuda, const tile_bits &tile, gp_warp_args *args) {
    const gp_warp &plan = args->plan;
    gp_box_layout &layout = args->layout;
    const int most_bytes = (int)gp_min(BOX_BYTES, cuda->shared_limit);
    int sides[GP_MAX_SPATIAL];
    int64_t extents[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        sides[axis] = 1 << (args->side_bits[axis] = tile.bits[axis]);
    if (gp_warp_footprint(&plan, sides) * (double)plan.inner * held_size(layout) > most_bytes)
        return false;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        extents[axis] = gp_warp_extent(&plan, axis, sides);

    layout.chunks = (int)gp_ceil_div(extents[GP_X] * plan.inner - 1, layout.chunk) + 1;
    layout.rows = plan.axes == 3 ? (int)extents[GP_Y] : 1;
    layout.ways =
        (int)gp_clamp(BLOCK_THREADS / (layout.chunks * layout.rows), 1, extents[plan.axes - 1]);
    layout.columns = layout.chunks * layout.rows * layout.ways;
    layout.per_chunks = (unsigned)gp_ceil_div((int64_t)1 << 32, layout.chunks);
    layout.per_rows = (unsigned)gp_ceil_div((int64_t)1 << 32, layout.rows);
    layout.per_channels = 1.0F / (float)plan.inner;
    layout.aligned = args->in_strides[GP_Y] % layout.chunk == 0 ? layout.chunk - 1 : 0;
    set_slabs(args, sides);
    if (!choose_strides(args, extents, most_bytes))
        return false;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        layout.stride_bytes[axis] = layout.strides[axis] * held_size(layout);
    layout.from_step = args->in_strides[plan.axes - 1] * layout.ways * args->in_size;
    layout.to_step = layout.stride_bytes[plan.axes - 1] * layout.ways;
    return true;
}

} // namespace

bool gp_lay_out_box(const gp_cuda *cuda, bool holds_bytes, gp_warp_args *args) {
    const bool deep = args->plan.axes == 3;
    args->layout.chunk = (int)sizeof(float4) / (holds_bytes ? 1 : (int)sizeof(float));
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
