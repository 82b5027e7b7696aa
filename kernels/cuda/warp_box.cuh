/* Copying the box of inputs under a warp's tile to shared memory, as float32 that needs no border.
 * Under a turned tile most of the box is never read, and the slabs leave that out. */
#ifndef GP_KERNELS_CUDA_WARP_BOX_CUH
#define GP_KERNELS_CUDA_WARP_BOX_CUH

#include "kernels/cuda/async.cuh"
#include "kernels/cuda/warp.cuh"

#include <type_traits>

/* One axis of a block's box. Places are counted from its corner. */
struct __align__(16) gp_box_axis {
    int64_t corner; /* in the input */
    int64_t rest;   /* the tile's first position, in units of 2^-32 */
    int extent;
    int inside_begin, inside_end; /* where the input is */
    int bounds_begin, bounds_end; /* in half pixels */
    float centre;
    bool some_outside, all_outside; /* of the tile's positions, beyond the bounds */
};

GP_INLINE int gp_clamped(int64_t value, int high) {
    return (int)min(max(value, (int64_t)0), (int64_t)high);
}

template <int Axes>
GP_INLINE gp_box_axis gp_find_box(const gp_warp_args &args, const gp_warp_tile &tile, int axis) {
    const gp_warp &plan = args.plan;
    const gp_position first = gp_warp_position(&plan, axis, Axes, tile.corner);
    int64_t least = first.rest;
    int64_t most = first.rest;
#pragma unroll
    for (int i = 0; i < Axes; i++) {
        const int64_t span = plan.steps[axis][i] * (tile.sides[i] - 1);
        (span < 0 ? least : most) += span;
    }
    const int64_t shift = least >> 32 << 32;
    gp_box_axis box;
    box.corner = first.base + (least >> 32);
    box.rest = first.rest - shift;
    box.extent = (int)((most - shift) >> 32) + plan.taps;
    box.inside_begin = gp_clamped(-box.corner, box.extent);
    box.inside_end = gp_clamped(plan.in[axis] - box.corner, box.extent);
    box.bounds_begin = gp_clamped(plan.bounds[axis].begin - 2 * box.corner, 2 * box.extent);
    box.bounds_end = gp_clamped(plan.bounds[axis].end - 2 * box.corner, 2 * box.extent);
    box.centre = (float)(int)(box.rest >> 24) * 0x1p-8F + args.layout.centre[axis];
    const int low = (int)((least - shift) >> 31);
    const int high = (int)((most - shift) >> 31);
    box.some_outside = low < box.bounds_begin || high >= box.bounds_end;
    box.all_outside = high < box.bounds_begin || low >= box.bounds_end;
    return box;
}

/* The quads that hold one place of each slice; in two dimensions a slice is a row. */
struct gp_quad_column {
    int sample, y;
    int first, end; /* slices, `ways` apart, among which are all that are needed */
    int needed;     /* the first of those */
    int shared;     /* of its place in slice 0, in floats */
};

template <int Axes>
GP_INLINE gp_quad_column gp_column_of(const gp_warp_args &args, const gp_box_axis *box, int lead,
                                      int n) {
    const gp_box_layout &layout = args.layout;
    const int row = (int)__umulhi(n, layout.per_quads);
    const int way = Axes == 3 ? (int)__umulhi(row, layout.per_rows) : row;
    gp_quad_column column = {QUAD * (n - row * layout.quads),
                             Axes == 3 ? row - way * layout.rows : 0, way};
    const int channels = layout.strides[GP_X];
    const float middle =
        (float)column.sample + (layout.aligned ? 1.5F - (float)(lead % QUAD) : 0.0F);
    const float x = __fdividef(middle + 0.5F, (float)channels) - 0.5F - box[GP_X].centre;
    const float y = (float)column.y - box[GP_Y].centre;
    float low = -INFINITY;
    float high = INFINITY;
#pragma unroll
    for (int i = 0; i < Axes; i++) {
        const gp_slab &slab = layout.slabs[i];
        const float along = fmaf(slab.slopes[GP_X], x, Axes == 3 ? slab.slopes[GP_Y] * y : 0.0F);
        low = fmaxf(low, along - slab.half);
        high = fminf(high, along + slab.half);
    }
    const bool used = column.sample < box[GP_X].extent * channels + QUAD - 1 &&
                      (Axes == 2 || column.y < box[GP_Y].extent);
    column.needed = max(__float2int_ru(low + box[Axes - 1].centre), 0);
    column.end = used ? min(__float2int_ru(high + box[Axes - 1].centre), box[Axes - 1].extent) : 0;
    column.shared = lead + column.sample + column.y * layout.strides[GP_Y];
    return column;
}

GP_INLINE float4 *gp_shared_quad(float *shared, int place) {
    return reinterpret_cast<float4 *>(shared + (place & -QUAD));
}

/* A quad holds whole pixels if they have alpha. */
GP_INLINE float4 gp_premultiply_quad(int channels, float4 q) {
    if (channels == 4)
        return {q.x * q.w, q.y * q.w, q.z * q.w, q.w};
    return channels == 2 ? float4{q.x * q.y, q.y, q.z * q.w, q.w} : q;
}

template <gp_dtype T>
using gp_raw_quad =
    std::conditional_t<T == GP_U8, uchar4, std::conditional_t<T == GP_F32, float4, ushort4>>;

template <gp_dtype T, class Raw> GP_INLINE float gp_raw_value(Raw raw) {
    return gp_sample_load(T, &raw, 0);
}

/* Copies the slices from `begin` to `end` of a column that lies within the input. `index` is that
 * of its place in slice 0. */
template <int Axes, gp_dtype T>
GP_INLINE void gp_copy_column(const gp_warp_args &args, const gp_quad_column &column, int64_t index,
                              int begin, int end, int slices, float *shared) {
    using raw = gp_raw_quad<T>;
    const int ways = args.layout.ways;
    const int64_t from_step = args.in_strides[Axes - 1] * ways * gp_size_of<T>;
    const int to_step = args.layout.strides[Axes - 1] * ways;
    uintptr_t from = (uintptr_t)args.in.data +
                     (index + column.first * args.in_strides[Axes - 1]) * gp_size_of<T>;
    int to = column.shared + column.first * args.layout.strides[Axes - 1];
    const unsigned count = (unsigned)max(end - begin, 0);
    unsigned slice = column.first - begin;
    const auto source = [&] { return reinterpret_cast<const raw *>(from & -sizeof(raw)); };
    /* Every lane goes through all the slices, so that neighbours copy the same row together. */
    constexpr int batch = 4;
#pragma unroll 1
    for (int done = 0; done < slices; done += batch * ways) {
        if (T == GP_F32 && !args.in.decode.alpha) {
#pragma unroll
            for (int i = 0; i < batch; i++, slice += ways, from += from_step, to += to_step) {
                if (slice < count)
                    gp_copy_async<QUAD>(gp_shared_address(&gp_shared_quad(shared, to)->x),
                                        source());
            }
            continue;
        }
        raw quads[batch];
#pragma unroll
        for (int i = 0; i < batch; i++, from += from_step)
            quads[i] = slice + i * ways < count ? __ldg(source()) : raw{};
#pragma unroll
        for (int i = 0; i < batch; i++, slice += ways, to += to_step) {
            const raw q = quads[i];
            const float4 values = {gp_raw_value<T>(q.x), gp_raw_value<T>(q.y), gp_raw_value<T>(q.z),
                                   gp_raw_value<T>(q.w)};
            if (slice < count)
                *gp_shared_quad(shared, to) = gp_premultiply_quad(args.in.decode.alpha, values);
        }
    }
}

/* One quad, from anywhere in the extended input. `sample` is its first, from the box's corner. */
template <int Axes, gp_dtype T>
GP_INLINE float4 gp_extended_quad(const gp_warp_args &args, const gp_box_axis *box, int64_t image,
                                  int sample, const int *at) {
    const gp_warp &plan = args.plan;
    int64_t row = image;
    bool constant = false;
#pragma unroll
    for (int axis = 1; axis < Axes; axis++) {
        const int64_t found =
            gp_border_find(plan.border, box[axis].corner + at[axis], plan.in[axis]).index;
        constant |= found < 0;
        row += found * args.in_strides[axis];
    }
    const int channels = args.layout.strides[GP_X];
    int pixel = (sample + QUAD * channels) / channels - QUAD;
    int channel = sample - pixel * channels;
    float4 quad = {};
#pragma unroll 1
    for (int i = 0; i < QUAD; i++) {
        const int64_t x =
            gp_border_find(plan.border, box[GP_X].corner + pixel, plan.in[GP_X]).index;
        float value = gp_warp_fill(args, channel);
        if (x >= 0 && !constant) {
            const int64_t index = row + x * channels;
            value = gp_sample_load(T, args.in.data, index + channel);
            if (channel < args.in.decode.alpha - 1)
                value *= gp_sample_load(T, args.in.data, index + channels - 1);
        }
        quad = {quad.y, quad.z, quad.w, value};
        pixel += channel == channels - 1;
        channel = channel == channels - 1 ? 0 : channel + 1;
    }
    return quad;
}

/* Stages what gp_copy_column could not, which is the column's slices but for `copied`. */
template <int Axes, gp_dtype T>
GP_INLINE void gp_extend_column(const gp_warp_args &args, const gp_box_axis *box, int64_t image,
                                const gp_quad_column &column, bool beside, int2 copied,
                                float *shared) {
    const gp_box_axis &slowest = box[Axes - 1];
#pragma unroll 1
    for (int slice = column.first; slice < column.end; slice += args.layout.ways) {
        if (slice < column.needed || (slice >= copied.x && slice < copied.y))
            continue;
        const int place = column.shared + slice * args.layout.strides[Axes - 1];
        const int at[] = {0, Axes == 3 ? column.y : slice, slice};
        const bool outside = beside || slice < slowest.inside_begin || slice >= slowest.inside_end;
        const int sample = column.sample - place % QUAD;
        const auto fill = [&](int i) {
            return gp_warp_fill(args, (sample + i) & (args.alpha - 1));
        };
        *gp_shared_quad(shared, place) =
            outside && args.plan.border == GP_BORDER_CONSTANT
                ? float4{fill(0), fill(1), fill(2), fill(3)}
                : gp_extended_quad<Axes, T>(args, box, image, sample, at);
    }
}

/* Starts the copies, and returns where the box's corner lies in `shared`. */
template <int Axes, gp_dtype T>
GP_INLINE int gp_stage_box(const gp_warp_args &args, const gp_box_axis *box, int64_t image_number,
                           float *shared) {
    const gp_box_layout &layout = args.layout;
    const int64_t image = image_number * args.in_strides[GP_MAX_SPATIAL] - args.in.first;
    int64_t corner = image;
    bool at_edge = false;
#pragma unroll
    for (int axis = 0; axis < Axes; axis++) {
        corner += box[axis].corner * args.in_strides[axis];
        at_edge |= box[axis].inside_end - box[axis].inside_begin < box[axis].extent;
    }
    const int lead = QUAD + (int)(((uintptr_t)args.in.data / gp_size_of<T> + corner) % QUAD);
    const int channels = layout.strides[GP_X];
    const gp_box_axis &slowest = box[Axes - 1];
#pragma unroll 1
    for (int n = (int)threadIdx.x; n < layout.quads * layout.rows * layout.ways;
         n += WARP_THREADS) {
        const gp_quad_column column = gp_column_of<Axes>(args, box, lead, n);
        const int64_t index = corner + column.sample + column.y * args.in_strides[GP_Y];
        int2 copied = {column.needed, column.end};
        bool beside = false; /* the input, with no sample of it */
        if (at_edge) {
            const int low = column.sample - (layout.aligned ? lead % QUAD : QUAD - 1);
            const int high = layout.aligned ? low + QUAD : column.sample + QUAD;
            const int2 inside = {box[GP_X].inside_begin * channels,
                                 box[GP_X].inside_end * channels};
            beside = high <= inside.x || low >= inside.y || inside.x == inside.y ||
                     (Axes == 3 &&
                      (column.y < box[GP_Y].inside_begin || column.y >= box[GP_Y].inside_end));
            /* Samples beyond the box may hold anything. */
            const bool within = !beside && (inside.x == 0 || low >= inside.x) &&
                                (box[GP_X].inside_end == box[GP_X].extent || high <= inside.y);
            copied = {max(copied.x, slowest.inside_begin),
                      within ? min(copied.y, slowest.inside_end) : 0};
            gp_extend_column<Axes, T>(args, box, image, column, beside, copied, shared);
        }
        gp_copy_column<Axes, T>(args, column, index, copied.x, copied.y, slowest.extent, shared);
    }
    return lead;
}

#endif
