/* What reading and writing JPEG through libjpeg share. */
#ifndef GP_FORMATS_JPEG_LIBRARY_H
#define GP_FORMATS_JPEG_LIBRARY_H

#include "kernels/base/error.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <jpeglib.h>

/* libjpeg reports errors by calling back, so each of our entry points catches a jump. */
typedef struct gp_jpeg_catcher {
    struct jpeg_error_mgr manager;
    jmp_buf jump;
    gp_error *err;
    volatile int status; /* the kind of the failure, after a jump */
    bool end_may_be_missing;
} gp_jpeg_catcher;

/* Returns what a codec's `err` is to be. */
struct jpeg_error_mgr *gp_jpeg_catch(gp_jpeg_catcher *caught, gp_error *err);

/* Adobe's programs store full ink as 0, and all others follow them. `to` may be `from`. */
static inline void gp_jpeg_invert_inks(uint8_t *to, const uint8_t *from, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = (uint8_t)~from[i];
}

/* A scan zigzags through each block along its diagonals. */
void gp_jpeg_scan_order(uint8_t order[DCTSIZE2]);

#endif
