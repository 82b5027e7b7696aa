#include "src/formats/channels.h"

#include "kernels/base/size.h"
#include "kernels/math/jpeg/frame.h"

static inline __attribute__((always_inline)) void convert_whole(gp_dtype dtype,
                                                                const gp_channel_change *change,
                                                                void *out, const void *in,
                                                                int64_t pixels) {
    const uint32_t white = dtype == GP_U8 ? UINT8_MAX : UINT16_MAX;
    const int from = change->from;
    const int step = from + change->extra;
    const int to = change->to;
    uint32_t under[4] = {0};
    for (int c = 0; c < 3; c++)
        under[c] = (uint32_t)fmin(fmax(rint(change->background[c]), 0), white);
    for (int64_t i = 0; i < pixels; i++) {
        uint32_t pixel[4] = {0};
        for (int c = 0; c < from; c++)
            pixel[c] = gp_level_load(dtype, in, i * step + c);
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
            gp_level_store(dtype, out, i * to + c, value);
        }
    }
}

static void convert_any(const gp_channel_change *change, void *out, const void *in,
                        int64_t pixels) {
    const gp_dtype dtype = change->dtype;
    const double white = gp_dtype_white(dtype);
    const int from = change->from;
    const int step = from + change->extra;
    const int to = change->to;
    for (int64_t i = 0; i < pixels; i++) {
        double pixel[4];
        for (int c = 0; c < 3; c++)
            pixel[c] = gp_sample_load_wide(dtype, in, i * step + (from < 3 ? 0 : c));
        pixel[3] = from % 2 ? white : gp_sample_load_wide(dtype, in, i * step + from - 1);
        if (from >= 3 && to < 3)
            pixel[0] = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
        const double cover = pixel[3] / white;
        for (int c = 0; c < to; c++)
            gp_sample_store_wide(dtype, out, i * to + c,
                                 to == 4 || cover == 1
                                     ? pixel[c]
                                     : pixel[c] * cover + change->background[c] * (1 - cover));
    }
}

gp_channel_change gp_channels_change(const gp_desc *image, int to, const double background[3]) {
    const int channels = (int)gp_desc_length(image, 'c');
    const int from = image->meaning.alpha ? channels : (int)gp_min(channels, 3);
    return (gp_channel_change){
        image->dtype, from, to, channels - from, {background[0], background[1], background[2]}};
}

void gp_channels_convert(const gp_channel_change *change, void *out, const void *in,
                         int64_t pixels) {
    if (change->from == change->to && !change->extra)
        memcpy(out, in, (size_t)(pixels * change->to * gp_dtype_size(change->dtype)));
    else if (change->dtype == GP_U8)
        convert_whole(GP_U8, change, out, in, pixels);
    else if (change->dtype == GP_U16)
        convert_whole(GP_U16, change, out, in, pixels);
    else
        convert_any(change, out, in, pixels);
}

void gp_channels_describe(gp_tensor *image, int channels) {
    const int64_t old = gp_desc_length(&image->desc, 'c');
    gp_desc *desc = &image->desc;
    desc->rank = gp_desc_axis(desc, 'w') + 1;
    desc->layout[desc->rank] = '\0';
    desc->meaning.alpha = channels == 4;
    for (int axis = 0; axis < desc->rank; axis++)
        image->view.stride[axis] = image->view.stride[axis] / old * channels;
    image->view.stride[desc->rank] = channels > 1;
    if (channels > 1)
        gp_desc_append(desc, 'c', channels);
    if ((old < 3) != (channels < 3)) { /* a profile is for grey or for colour */
        image->metadata[GP_BLOB_ICC].data = NULL;
        image->metadata[GP_BLOB_ICC].size = 0;
    }
}

void gp_inks_to_rgb(const gp_inks *inks, void *out, const void *in, int64_t pixels) {
    const gp_dtype dtype = inks->dtype;
    const uint32_t white = dtype == GP_U8 ? UINT8_MAX : UINT16_MAX;
    const uint32_t flip = inks->inverted ? 0 : white;
    for (int64_t i = 0, o = 0; i < pixels * inks->samples; i += inks->samples) {
        const uint32_t light = gp_level_load(dtype, in, i + 3) ^ flip;
        for (int c = 0; c < 3; c++)
            gp_level_store(dtype, out, o++,
                           ((gp_level_load(dtype, in, i + c) ^ flip) * light + white / 2) / white);
        if (inks->alpha)
            gp_level_store(dtype, out, o++, gp_level_load(dtype, in, i + 4));
    }
}
