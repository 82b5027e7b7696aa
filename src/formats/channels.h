/* Changing an image between grey and colour, with alpha and without. */
#ifndef GP_FORMATS_CHANNELS_H
#define GP_FORMATS_CHANNELS_H

#include "src/core/tensor.h"

/* Two and four channels end with alpha. */
typedef struct gp_channel_change {
    gp_dtype dtype;
    int from, to;
    int extra;            /* samples after each RGB pixel that are not alpha, and are dropped */
    double background[3]; /* for each colour of the result, where alpha is dropped */
} gp_channel_change;

gp_channel_change gp_channels_change(const gp_desc *image, int to, const double background[3]);

void gp_channels_convert(const gp_channel_change *change, void *out, const void *in,
                         int64_t pixels);

/* Describes the image as it is with so many channels. Its data is the caller's to replace. */
void gp_channels_describe(gp_tensor *image, int channels);

/* Cyan, magenta, yellow and black, of u8 or u16, and then any other samples. */
typedef struct gp_inks {
    gp_dtype dtype;
    int samples;
    bool alpha;    /* the fifth is, and is kept */
    bool inverted; /* 0 is full ink, as Adobe's programs write JPEG */
} gp_inks;

/* Without colour management. */
void gp_inks_to_rgb(const gp_inks *inks, void *out, const void *in, int64_t pixels);

/* A sample of u8 or u16. */
static inline uint32_t gp_level_load(gp_dtype dtype, const void *samples, int64_t i) {
    return dtype == GP_U8 ? ((const uint8_t *)samples)[i] : ((const uint16_t *)samples)[i];
}

/* From a scale that ends at `most` to one that ends at `white`. */
static inline uint32_t gp_level_stretch(uint32_t level, uint32_t most, uint32_t white) {
    return level < most ? (level * white + most / 2) / most : white;
}

static inline void gp_level_store(gp_dtype dtype, void *samples, int64_t i, uint32_t level) {
    if (dtype == GP_U8)
        ((uint8_t *)samples)[i] = (uint8_t)level;
    else
        ((uint16_t *)samples)[i] = (uint16_t)level;
}

#endif
