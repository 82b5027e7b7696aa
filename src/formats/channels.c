#include "src/formats/channels.h"

#include "kernels/math/jpeg.h"
#include "src/core/size.h"

static inline __attribute__((always_inline)) void convert_whole(gp_dtype dtype,
                                                                const gp_channel_change *change,
                                                                void *out, const void *in,
                                                                int64_t pixels) {
    const uint32_t white = dtype == GP_U8 ? UINT8_MAX : UINT16_MAX;
    const int from = change->from;
    const int to = change->to;
    uint32_t under[4] = {0};
    for (int c = 0; c < 3; c++)
        under[c] = (uint32_t)fmin(fmax(rint(change->background[c]), 0), white);
    for (int64_t i = 0; i < pixels; i++) {
        uint32_t pixel[4] = {0};
        for (int c = 0; c < from; c++)
            pixel[c] = dtype == GP_U8 ? ((const uint8_t *)in)[i * from + c]
                                      : ((const uint16_t *)in)[i * from + c];
        const uint32_t alpha = from % 2 ? white : pixel[from - 1];
        if (from < 3)
            pixel[1] = pixel[2] = pixel[0];
        else if (to < 3)
            pixel[0] = gp_luma(pixel[0], pixel[1], pixel[2]);
        pixel[3] = alpha;
        for (int c = 0; c < to; c++) {
            const uint32_t value =
                to == 4 || alpha == white
                    ? pixel[c]
                    : (pixel[c] * alpha + under[c] * (white - alpha) + white / 2) / white;
            if (dtype == GP_U8)
                ((uint8_t *)out)[i * to + c] = (uint8_t)value;
            else
                ((uint16_t *)out)[i * to + c] = (uint16_t)value;
        }
    }
}

static void convert_floats(const gp_channel_change *change, float *out, const float *in,
                           int64_t pixels) {
    const int from = change->from;
    for (int64_t i = 0; i < pixels; i++, in += from) {
        const float alpha = from % 2 ? 1.0F : in[from - 1];
        float pixel[4] = {in[0], in[from < 3 ? 0 : 1], in[from < 3 ? 0 : 2], alpha};
        if (from >= 3 && change->to < 3)
            pixel[0] = fmaf(0.299F, in[0], fmaf(0.587F, in[1], 0.114F * in[2]));
        for (int c = 0; c < change->to; c++)
            *out++ = change->to == 4 || alpha == 1.0F
                         ? pixel[c]
                         : fmaf(pixel[c], alpha, (float)change->background[c] * (1.0F - alpha));
    }
}

void gp_channels_convert(const gp_channel_change *change, void *out, const void *in,
                         int64_t pixels) {
    if (change->dtype == GP_U8)
        convert_whole(GP_U8, change, out, in, pixels);
    else if (change->dtype == GP_U16)
        convert_whole(GP_U16, change, out, in, pixels);
    else
        convert_floats(change, out, in, pixels);
}

void gp_channels_describe(gp_tensor *image, int channels) {
    const int64_t old = gp_desc_length(&image->desc, 'c');
    image->desc =
        gp_desc_image(image->desc.dtype, image->desc.shape[0], image->desc.shape[1], channels);
    for (int axis = 0; axis < 2; axis++)
        image->view.stride[axis] = image->view.stride[axis] / old * channels;
    image->view.stride[2] = channels > 1;
    if ((old < 3) != (channels < 3)) { /* a profile is for grey or for colour */
        image->icc = NULL;
        image->icc_size = 0;
    }
}
