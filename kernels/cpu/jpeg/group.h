/* The CPU's JPEG codec takes a group of MCUs at a time. Each block of the group has a lane of its
 * own, so the transforms need no transposing. */
#ifndef GP_KERNELS_CPU_JPEG_GROUP_H
#define GP_KERNELS_CPU_JPEG_GROUP_H

#include "kernels/math/jpeg/frame.h"

enum {
    GP_GROUP_MCUS = 16,
    GP_MOST_MCU_BLOCKS = 6,
    GP_JPEG_LEAST_WIDTH = 64,        /* A narrower picture leaves most lanes idle. */
    GP_JPEG_THREAD_PIXELS = 1 << 17, /* Fewer are done before another thread has started. */
};

/* The coefficients of blocks that lie side by side in one plane. */
typedef struct gp_block_lanes {
    _Alignas(64) int16_t at[GP_BLOCK_SAMPLES][GP_GROUP_MCUS];
} gp_block_lanes;

typedef struct gp_lane {
    int set, lane;
} gp_lane;

/* A group has as many sets of lanes as an MCU has blocks. Set i covers the samples that block i
 * would, if blocks were GP_GROUP_MCUS times as wide. */
GP_MATH gp_lane gp_lane_of(const gp_jpeg_frame *frame, int mcu, int block) {
    if (frame->across == 1 || block >= 2 * frame->down)
        return (gp_lane){block, mcu};
    const int column = 2 * mcu + (block & 1);
    return (gp_lane){(block & 2) + column / GP_GROUP_MCUS, column % GP_GROUP_MCUS};
}

/* Where a set's first sample lies in its plane's part of a row of MCUs. */
GP_MATH gp_block_place gp_place_set(const gp_jpeg_frame *frame, int group, int set) {
    gp_block_place place = gp_place_block(frame, group, set);
    place.x *= GP_GROUP_MCUS;
    place.empty = place.component == 0 && place.x >= frame->width;
    return place;
}

#endif
