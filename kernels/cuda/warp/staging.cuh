/* Copying the box under a warp's tile to shared memory, so that it needs no border. Under a turned
 * tile most of the box is never read, and the slabs leave that out.
 *
 * `Held` is what shared memory holds: loaded floats, or the input's own bytes. It is written in
 * chunks of 16 bytes.
 *
 * The chunks are aligned, and images of bytes stay bytes. */
#ifndef GP_KERNELS_CUDA_WARP_STAGING_CUH
#define GP_KERNELS_CUDA_WARP_STAGING_CUH

#include "kernels/cuda/common/quads.cuh"
#include "kernels/cuda/warp/box.cuh"

template <class Held> constexpr int gp_chunk = sizeof(float4) / sizeof(Held); /* samples */

/* The chunks that hold one place of each slice; in two dimensions a slice is a row. */
struct gp_chunk_column {
    int sample, y;
    int first;   /* this thread's slices start here, and are `ways` apart */
    int2 needed; /* of all the slices */
    int shared;  /* of its place in slice 0, in samples */
};

template <int Axes, class Held>
GP_INLINE gp_chunk_column gp_column_of(const gp_box_layout &layout, const gp_reader_box &box,
                                       int n) {
    const int row = (int)__umulhi(n, layout.per_chunks);
    const int way = Axes == 3 ? (int)__umulhi(row, layout.per_rows) : row;
    gp_chunk_column column = {gp_chunk<Held> * (n - row * layout.chunks),
                              Axes == 3 ? row - way * layout.rows : 0, way};
    const float x = fmaf((float)(column.sample - (box.lead & layout.aligned)), layout.per_channels,
                         -box.axes[GP_X].centre);
    const float y = (float)column.y - box.axes[GP_Y].centre;
    const gp_box_axis &slowest = box.axes[Axes - 1];
    float low = 0.0F;
    float high = (float)slowest.extent;
#pragma unroll
    for (int i = 0; i < Axes; i++) {
        const gp_slab &slab = layout.slabs[i];
        const float along =
            fmaf(slab.slopes[GP_X], x,
                 Axes == 3 ? fmaf(slab.slopes[GP_Y], y, slowest.centre) : slowest.centre);
        low = fmaxf(low, along - slab.half);
        high = fminf(high, along + slab.half);
    }
    const bool used =
        column.sample < box.axes[GP_X].extent * layout.strides[GP_X] + gp_chunk<Held> - 1 &&
        (Axes == 2 || column.y < box.axes[GP_Y].extent);
    column.needed = {__float2int_ru(low), used ? __float2int_ru(high) : 0};
    column.shared = box.lead + column.sample + column.y * layout.strides[GP_Y];
    return column;
}

/* `to` is any address in the chunk. It has no branch, so that the conversions before it overlap. */
GP_INLINE void gp_store_chunk(unsigned to, float4 chunk, bool wanted = true) {
    asm volatile(
        "{ .reg .pred p; setp.ne.s32 p, %5, 0; @p st.shared.v4.f32 [%0], {%1, %2, %3, %4}; }" ::"r"(
            to & -(unsigned)sizeof chunk),
        "f"(chunk.x), "f"(chunk.y), "f"(chunk.z), "f"(chunk.w), "r"((int)wanted));
}

/* A thread's slices of a column that lies within the input. Every lane goes through them all, so
 * that neighbours copy the same row together. */
struct gp_column_copy {
    uintptr_t from;
    unsigned to;
    unsigned slice, count; /* it is wanted if below the count */
    int left;
};

GP_INLINE void gp_copy_column(const gp_box_layout &layout, gp_column_copy c) {
    constexpr int batch = 4;
#pragma unroll 1
    for (; c.left > 0; c.left -= batch * layout.ways) {
#pragma unroll
        for (int i = 0; i < batch;
             i++, c.slice += layout.ways, c.from += layout.from_step, c.to += layout.to_step) {
            if (c.slice < c.count)
                gp_copy_async<QUAD>(c.to & -sizeof(float4),
                                    reinterpret_cast<const void *>(c.from & -sizeof(float4)));
        }
    }
}

template <gp_dtype T, bool Alpha>
GP_INLINE void gp_load_column(const gp_box_layout &layout, int alpha, gp_column_copy c) {
    constexpr int batch = (gp_size_of<T>) > 2 ? 4 : 8; /* loads in flight */
#pragma unroll 1
    for (; c.left > 0; c.left -= batch * layout.ways) {
        gp_raw_quad<T> quads[batch] = {};
#pragma unroll
        for (int i = 0; i < batch; i++, c.from += layout.from_step) {
            if (c.slice + i * layout.ways < c.count)
                quads[i] = gp_load_aligned_quad<T>(c.from);
        }
#pragma unroll
        for (int i = 0; i < batch; i++, c.slice += layout.ways, c.to += layout.to_step)
            gp_store_chunk(c.to, gp_unpack_quad<T>(quads[i], Alpha ? alpha : 0), c.slice < c.count);
    }
}

template <int Axes, class Held>
GP_INLINE void gp_stage_column(const gp_warp_args &args, gp_column_copy c) {
    const gp_load &load = args.in.load;
    const auto loaded = [&]<gp_dtype T>() {
        if (Axes == 2 && load.alpha)
            gp_load_column<T, true>(args.layout, load.alpha, c);
        else if (T != GP_F32)
            gp_load_column<T, false>(args.layout, 0, c);
    };
    if (sizeof(Held) == 1 || (load.dtype == GP_F32 && !load.alpha))
        gp_copy_column(args.layout, c);
    else if (load.dtype == GP_U8)
        loaded.template operator()<GP_U8>();
    else if (load.dtype == GP_I16)
        loaded.template operator()<GP_I16>();
    else if (load.dtype == GP_U16)
        loaded.template operator()<GP_U16>();
    else if (load.dtype == GP_F16)
        loaded.template operator()<GP_F16>();
    else
        loaded.template operator()<GP_F32>();
}

/* Moves the chunk's samples down by one, and adds this one at the end. */
template <class Held> GP_INLINE float4 gp_push_sample(float4 chunk, float value) {
    if (sizeof(Held) == sizeof(float))
        return {chunk.y, chunk.z, chunk.w, value};
    const auto shift = [](float low, unsigned high) {
        return __uint_as_float(__funnelshift_r(__float_as_uint(low), high, 8));
    };
    return {shift(chunk.x, __float_as_uint(chunk.y)), shift(chunk.y, __float_as_uint(chunk.z)),
            shift(chunk.z, __float_as_uint(chunk.w)), shift(chunk.w, (unsigned)value)};
}

/* One chunk, from anywhere in the extended input. `sample` is its first, from the box's corner. */
template <int Axes, class Held>
GP_INLINE float4 gp_extended_chunk(const gp_warp_args &args, const gp_reader_box &box, int sample,
                                   int y, int z) {
    int64_t row = gp_warp_offset(args, GP_Y, box.axes[GP_Y].corner + y);
    if (Axes == 3)
        row += gp_warp_offset(args, GP_Z, box.axes[GP_Z].corner + z);
    const int channels = args.layout.strides[GP_X];
    const int pixel = __float2int_rd(((float)sample + 0.5F) * args.layout.per_channels);
    int64_t x = box.axes[GP_X].corner + pixel;
    int channel = sample - pixel * channels;
    float4 chunk = {};
#pragma unroll 1
    for (int left = gp_chunk<Held>; left > 0; x++, channel = 0) {
        const int64_t offset = row + gp_warp_offset(args, GP_X, x);
#pragma unroll 1
        for (; left > 0 && channel < channels; left--, channel++) {
            const float value =
                sizeof(Held) == 1 && offset >= 0
                    ? gp_sample_load(GP_U8, args.in.data, box.image + offset + channel)
                    : gp_warp_sample(args, box.image, offset, channel);
            chunk = gp_push_sample<Held>(chunk, value);
        }
    }
    return chunk;
}

/* How a column of a box at the edge lies. */
struct gp_column_place {
    int2 plain;  /* the slices that can be copied as they are */
    bool beside; /* the input, so that none of its samples is in it */
};

template <int Axes, class Held>
GP_INLINE gp_column_place gp_place_column(const gp_box_layout &layout, const gp_reader_box &box,
                                          const gp_chunk_column &column) {
    const int low =
        column.sample - (layout.aligned ? box.lead & layout.aligned : gp_chunk<Held> - 1);
    const int high = (layout.aligned ? low : column.sample) + gp_chunk<Held>;
    const int2 across = {box.axes[GP_X].inside.x * layout.strides[GP_X],
                         box.axes[GP_X].inside.y * layout.strides[GP_X]};
    const int2 down = box.axes[GP_Y].inside;
    const int2 along = box.axes[Axes - 1].inside;
    const bool beside = high <= across.x || low >= across.y || across.x == across.y ||
                        (Axes == 3 && (column.y < down.x || column.y >= down.y));
    /* Samples beyond the box may hold anything. */
    const bool within = !beside && (across.x == 0 || low >= across.x) &&
                        (box.axes[GP_X].inside.y == box.axes[GP_X].extent || high <= across.y);
    return {{max(column.needed.x, along.x), within ? min(column.needed.y, along.y) : 0}, beside};
}

/* Stages the chunks that reach beyond the input. */
template <int Axes, class Held>
GP_INLINE void gp_extend_box(const gp_warp_args &args, const gp_reader_box &box, unsigned shared) {
    const gp_box_layout &layout = args.layout;
    const bool constant =
        args.plan.border == GP_BORDER_CONSTANT && args.plan.fill == args.plan.alpha_fill;
    const float fill = sizeof(Held) == 1 ? __uint_as_float((unsigned)args.plan.fill * 0x01010101U)
                                         : args.plan.fill;
#pragma unroll 1
    for (int n = (int)threadIdx.x; n < layout.columns; n += BLOCK_THREADS) {
        const gp_chunk_column column = gp_column_of<Axes, Held>(layout, box, n);
        const gp_column_place place = gp_place_column<Axes, Held>(layout, box, column);
        const int2 along = box.axes[Axes - 1].inside;
        const int2 slices = {column.needed.x == place.plain.x ? max(place.plain.y, column.needed.x)
                                                              : column.needed.x,
                             column.needed.y == place.plain.y ? min(place.plain.x, column.needed.y)
                                                              : column.needed.y};
#pragma unroll 1
        for (int slice = slices.x + column.first; slice < slices.y; slice += layout.ways) {
            if (slice >= place.plain.x && slice < place.plain.y)
                continue;
            const int at = column.shared + slice * layout.strides[Axes - 1];
            const int sample = column.sample - (at & (gp_chunk<Held> - 1));
            gp_store_chunk(shared + at * sizeof(Held),
                           constant && (place.beside || slice < along.x || slice >= along.y)
                               ? float4{fill, fill, fill, fill}
                               : gp_extended_chunk<Axes, Held>(
                                     args, box, sample, Axes == 3 ? column.y : slice, slice));
        }
    }
}

/* Starts the copies. `shared` is the address of the samples there. */
template <int Axes, class Held>
GP_INLINE void gp_stage_box(const gp_warp_args &args, const gp_reader_box &box, unsigned shared) {
    const gp_box_layout &layout = args.layout;
#pragma unroll 1
    for (int n = (int)threadIdx.x; n < layout.columns; n += BLOCK_THREADS) {
        const gp_chunk_column column = gp_column_of<Axes, Held>(layout, box, n);
        const int2 slices =
            box.at_edge ? gp_place_column<Axes, Held>(layout, box, column).plain : column.needed;
        const int64_t index = box.first + column.sample + column.y * args.in_strides[GP_Y] +
                              column.first * args.in_strides[Axes - 1];
        gp_stage_column<Axes, Held>(
            args, {(uintptr_t)args.in.data + index * (unsigned)args.in_size,
                   shared + (column.shared + column.first * layout.strides[Axes - 1]) *
                                (unsigned)sizeof(Held),
                   (unsigned)(column.first - slices.x), (unsigned)max(slices.y - slices.x, 0),
                   box.axes[Axes - 1].extent});
    }
    if (box.at_edge)
        gp_extend_box<Axes, Held>(args, box, shared);
}

#endif
