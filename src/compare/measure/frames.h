/* One frame of each file, brought to a form in which their samples can be compared. */
#ifndef GP_COMPARE_MEASURE_FRAMES_H
#define GP_COMPARE_MEASURE_FRAMES_H

#include "src/compare/measure/chunk_reader.h"
#include "src/compare/measure/devices.h"
#include "src/compare/measure/mask.h"

/* A thread's memory, kept from one pair to the next. Start from a zeroed struct. */
typedef struct gp_frames {
    const gp_comparison *comparison;
    const gp_mask *loaded_mask;

    gp_side sides[GP_SIDES];
    gp_chunk_reader chunks;
    gp_pair_devices devices;
    gp_mask mask;     /* of these frames, if the comparison leaves anything out */
    int64_t left_out; /* samples */
    gp_buffer interleaved[GP_SIDES][2];
} gp_frames;

static inline const gp_desc *gp_frames_desc(const gp_frames *frames, int side) {
    return &frames->sides[side].input.tensor.desc;
}

/* Puts B's axes in A's order. Gives two pictures the channels and the depth of whichever has more.
 */
int gp_frames_align(gp_frames *frames, gp_error *err);

/* After that, for frames of one shape. If there are measures or regions, it holds both whole and in
 * one type, and gives A the samples of B wherever they are left out. */
int gp_frames_prepare(gp_frames *frames, gp_error *err);

/* Then this gives them with their channels last, as a measure takes them. */
int gp_frames_interleave(gp_frames *frames, gp_desc *desc, gp_operands *operands, gp_error *err);

/* `gpu` is the one that it has used, or NULL. The struct can be used again. */
void gp_frames_free(gp_frames *frames, gp_device *gpu);

#endif
