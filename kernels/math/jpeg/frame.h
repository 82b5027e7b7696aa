/* Where a JPEG's blocks and planes lie, and from the planes to its pixels by libjpeg-turbo's
 * arithmetic. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_JPEG_FRAME_H
#define GP_KERNELS_MATH_JPEG_FRAME_H

#include "kernels/math/colour.h"

#include <stddef.h>
#include <stdlib.h>

enum { GP_BLOCK_SAMPLES = 64 };

typedef struct gp_jpeg_frame {
    int width, height, components;
    int across, down; /* luma samples to each of chroma: 1 or 2 */
} gp_jpeg_frame;

typedef struct gp_block_place {
    int component, x, y; /* of its first sample */
    bool empty;          /* wholly beyond the picture: libjpeg gives it the last DC, and no AC */
} gp_block_place;

typedef struct gp_plane {
    int offset, pitch, width, height;
} gp_plane;

/* An MCU is a block of each chroma, after the blocks of luma that cover the same pixels. */
GP_MATH int gp_mcu_blocks(const gp_jpeg_frame *frame) {
    return frame->across * frame->down + frame->components - 1;
}

GP_MATH int gp_mcus_across(const gp_jpeg_frame *frame) {
    return (frame->width + 8 * frame->across - 1) / (8 * frame->across);
}

GP_MATH int gp_mcus_down(const gp_jpeg_frame *frame) {
    return (frame->height + 8 * frame->down - 1) / (8 * frame->down);
}

GP_MATH int gp_mcu_count(const gp_jpeg_frame *frame) {
    return gp_mcus_across(frame) * gp_mcus_down(frame);
}

GP_MATH int gp_component_of(int luma_blocks, int block) {
    return block < luma_blocks ? 0 : block - luma_blocks + 1;
}

GP_MATH gp_block_place gp_place_block(const gp_jpeg_frame *frame, int mcu, int block) {
    gp_block_place place = {gp_component_of(frame->across * frame->down, block),
                            mcu % gp_mcus_across(frame) * 8, mcu / gp_mcus_across(frame) * 8,
                            false};
    if (place.component == 0) {
        place.x = place.x * frame->across + (block & (frame->across - 1)) * 8;
        place.y = place.y * frame->down + (block >> (frame->across - 1)) * 8;
        place.empty = place.x >= frame->width || place.y >= frame->height;
    }
    return place;
}

/* The planes follow each other, so one more starts where they end. */
GP_MATH gp_plane gp_jpeg_plane(const gp_jpeg_frame *frame, int component) {
    enum { ALIGNMENT = 64 };
    const int luma_pitch = (frame->width + ALIGNMENT - 1) & -ALIGNMENT;
    gp_plane plane = {0, luma_pitch, frame->width, frame->height};
    if (component > 0) {
        plane.width = (frame->width + frame->across - 1) >> (frame->across - 1);
        plane.height = (frame->height + frame->down - 1) >> (frame->down - 1);
        plane.pitch = (plane.width + ALIGNMENT - 1) & -ALIGNMENT;
        plane.offset = luma_pitch * frame->height + (component - 1) * plane.pitch * plane.height;
    }
    return plane;
}

GP_MATH int gp_jpeg_planes_bytes(const gp_jpeg_frame *frame) {
    return gp_jpeg_plane(frame, frame->components).offset;
}

GP_MATH int gp_jpeg_clamp(int value, int high) {
    return value < 0 ? 0 : value > high ? high : value;
}

/* Along a halved axis, three parts of the nearer sample and one of the farther. The rounding
 * alternates. Planes of one or two columns are only repeated. */
GP_MATH int gp_jpeg_chroma(const gp_jpeg_frame *frame, const uint8_t *planes, gp_plane plane, int x,
                           int y) {
    const bool wide = frame->across == 2;
    const bool tall = frame->down == 2;
    const int column = wide ? x >> 1 : x;
    const int row = tall ? y >> 1 : y;
    const uint8_t *near = planes + (plane.offset + row * plane.pitch);
    if (wide ? plane.width <= 2 : !tall)
        return near[column];
    const int other = gp_jpeg_clamp(column + (x & 1 ? 1 : -1), plane.width - 1);
    if (!tall)
        return (3 * near[column] + near[other] + 1 + (x & 1)) >> 2;
    const uint8_t *far =
        planes +
        (plane.offset + gp_jpeg_clamp(row + (y & 1 ? 1 : -1), plane.height - 1) * plane.pitch);
    const int own = 3 * near[column] + far[column];
    return wide ? (3 * own + 3 * near[other] + far[other] + 8 - (x & 1)) >> 4
                : (own + 1 + (y & 1)) >> 2;
}

/* Its channels, from the lowest byte up. */
GP_MATH uint32_t gp_jpeg_pixel(const gp_jpeg_frame *frame, const uint8_t *planes, int x, int y) {
    const int luma = planes[y * gp_jpeg_plane(frame, 0).pitch + x];
    if (frame->components == 1)
        return (uint32_t)luma;
    const int cb = gp_jpeg_chroma(frame, planes, gp_jpeg_plane(frame, 1), x, y) - 128;
    const int cr = gp_jpeg_chroma(frame, planes, gp_jpeg_plane(frame, 2), x, y) - 128;
    const uint32_t red = (uint32_t)gp_jpeg_clamp(luma + ((91881 * cr + 0x8000) >> 16), 255);
    const uint32_t green =
        (uint32_t)gp_jpeg_clamp(luma + ((0x8000 - 22554 * cb - 46802 * cr) >> 16), 255);
    const uint32_t blue = (uint32_t)gp_jpeg_clamp(luma + ((116130 * cb + 0x8000) >> 16), 255);
    return red | green << 8 | blue << 16;
}

#endif
