/* libjpeg reports errors by calling back, so each of our entry points catches a jump. */
#ifndef GP_FORMATS_JPEG_LIBRARY_H
#define GP_FORMATS_JPEG_LIBRARY_H

#include "kernels/base/error.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

typedef struct gp_jpeg_catcher {
    struct jpeg_error_mgr manager;
    jmp_buf jump;
    gp_error *err;
    bool end_may_be_missing;
} gp_jpeg_catcher;

/* Returns what a codec's `err` is to be. */
struct jpeg_error_mgr *gp_jpeg_catch(gp_jpeg_catcher *caught, gp_error *err);

#endif
