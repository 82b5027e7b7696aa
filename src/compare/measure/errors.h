/* The errors of single samples. */
#ifndef GP_COMPARE_MEASURE_ERRORS_H
#define GP_COMPARE_MEASURE_ERRORS_H

#include "src/compare/measure/frames.h"

/* What one frame gives beside its part of gp_errors. */
typedef struct gp_frame_errors {
    double squares;      /* their sum */
    double peak, centre; /* of the reference, for the PSNR and SSIM */
    bool any;            /* A sample differs. */
} gp_frame_errors;

/* Reads two prepared frames to their ends, and adds to the counts and the largest error. */
int gp_errors_measure(gp_frames *frames, gp_errors *errors, gp_frame_errors *frame, gp_error *err);

#endif
