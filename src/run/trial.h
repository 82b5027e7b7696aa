/* Trying a GPU's JPEG codec before it is trusted: few kinds of GPU have been tested. */
#ifndef GP_RUN_TRIAL_H
#define GP_RUN_TRIAL_H

#include "kernels/jpeg.h"

/* GP_EDEVICE unless a tiny picture, in each way of sampling its colours, gets libjpeg's pixels.
 * `encodes` is whether they then encode to libjpeg's bytes, as they would not with a fork of it. */
int gp_codec_trial(gp_device *device, gp_jpeg_codec *codec, bool *encodes, gp_error *err);

#endif
