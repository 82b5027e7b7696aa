/* Trying a GPU's JPEG codec before it is trusted: few kinds of GPU have been tested. */
#ifndef GP_BATCH_SCHEDULE_CODEC_SELF_TEST_H
#define GP_BATCH_SCHEDULE_CODEC_SELF_TEST_H

#include "kernels/jpeg.h"

/* Fails unless a tiny picture, in each way of sampling its colours, gets libjpeg's pixels. */
int gp_decoder_self_test(gp_device *device, gp_jpeg_codec *codec, gp_error *err);

/* Whether one is encoded to libjpeg's bytes, as it would not be with a fork of that library. */
bool gp_encoder_self_test(gp_device *device);

#endif
