/* Changing an image between grey and colour, with alpha and without. */
#ifndef GP_FORMATS_CHANNELS_H
#define GP_FORMATS_CHANNELS_H

#include "src/core/tensor.h"

/* Two and four channels end with alpha. */
typedef struct gp_channel_change {
    gp_dtype dtype; /* u8, u16 or f32 */
    int from, to;
    double background[3]; /* for each colour of the result, where alpha is dropped */
} gp_channel_change;

void gp_channels_convert(const gp_channel_change *change, void *out, const void *in,
                         int64_t pixels);

/* Describes the image as it is with so many channels. Its data is the caller's to replace. */
void gp_channels_describe(gp_tensor *image, int channels);

#endif
