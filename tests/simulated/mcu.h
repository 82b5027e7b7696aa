/* Encodes an MCU with the shared arithmetic, a sample at a time. */
#ifndef GP_TESTS_SIMULATED_MCU_H
#define GP_TESTS_SIMULATED_MCU_H

#include "kernels/jpeg.h"

/* Returns the position after it. `dc` has each component's last. */
static inline int put_mcu(uint32_t *words, int position, const gp_coding_tables both[2],
                          const gp_jpeg_picture *picture, int mcu, int *dc) {
    uint8_t samples[6 * GP_BLOCK_SAMPLES];
    for (int i = 0; i < GP_BLOCK_SAMPLES; i++)
        gp_gather_samples(&picture->frame, picture->pixels, gp_place_block(&picture->frame, mcu, 0),
                          i, samples, GP_BLOCK_SAMPLES);
    for (int block = 0; block < gp_mcu_blocks(&picture->frame); block++) {
        const gp_block_place place = gp_place_block(&picture->frame, mcu, block);
        const gp_coding_tables *tables = &both[place.component > 0];
        gp_coefficients found = {.values = {(int16_t)dc[place.component]}};
        if (!place.empty)
            gp_transform_block(tables, samples + (ptrdiff_t)block * GP_BLOCK_SAMPLES, &found);
        position =
            gp_put_block(words, position, tables, &found, found.values[0] - dc[place.component]);
        dc[place.component] = found.values[0];
    }
    return position;
}

#endif
