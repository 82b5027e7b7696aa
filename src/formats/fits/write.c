/* cfitsio writes only to a named file or to memory, and this must also stream to a pipe. */
#include "src/formats/fits/write.h"

#include "kernels/math/sample.h"
#include "src/formats/fits/cards.h"
#include "src/formats/raw.h"

#include <inttypes.h>
#include <stdlib.h>

double gp_fits_zero(gp_dtype dtype) {
    return dtype == GP_I8 ? INT8_MIN : dtype == GP_U16 ? 0x1p15 : dtype == GP_U32 ? 0x1p31 : 0;
}

void gp_fits_flip_top_bits(void *samples, int64_t count, int size) {
    for (int64_t i = 1; i <= count; i++)
        ((uint8_t *)samples)[i * size - 1] ^= 0x80;
}

static bool is_picture(const gp_desc *desc) {
    return (desc->meaning.image || desc->meaning.own_axes) && gp_desc_axis(desc, 'h') >= 0 &&
           gp_desc_axis(desc, 'w') >= 0;
}

/* A picture's channels are planes. */
void gp_fits_arrange(const gp_desc *desc, char *layout) {
    for (const char *letter = "ndchw"; is_picture(desc) && *letter; letter++) {
        if (gp_desc_axis(desc, *letter) >= 0)
            *layout++ = *letter;
    }
    *layout = '\0';
}

static int64_t put_card(FILE *file, gp_card card) {
    return (int64_t)fwrite(card.text, 1, GP_CARD, file);
}

static void pad_block(FILE *file, int64_t written, char with) {
    for (int64_t left = gp_round_up(written, GP_FITS_BLOCK) - written; left > 0; left--)
        putc(with, file);
}

static void write_header(FILE *file, const gp_tensor *tensor) {
    const gp_desc *desc = &tensor->desc;
    const bool floats = gp_dtype_kind(desc->dtype) == 'f';
    const double zero = gp_fits_zero(desc->dtype);
    int64_t size = put_card(file, gp_card_make("SIMPLE", "T"));
    size += put_card(file,
                     gp_card_make("BITPIX", "%d", gp_dtype_size(desc->dtype) * (floats ? -8 : 8)));
    size += put_card(file, gp_card_make("NAXIS", "%d", desc->rank ? desc->rank : 1));
    for (int axis = 1; axis <= gp_max(desc->rank, 1); axis++) {
        char keyword[32];
        snprintf(keyword, sizeof keyword, "NAXIS%d", axis);
        size += put_card(file, gp_card_make(keyword, "%" PRId64,
                                            desc->rank ? desc->shape[desc->rank - axis] : 1));
    }
    if (zero != 0) {
        size += put_card(file, gp_card_make("BSCALE", "1"));
        size += put_card(file, gp_card_make("BZERO", "%.0f", zero));
    }
    if (desc->meaning.has_missing && !floats && !isnan(desc->meaning.missing))
        size += put_card(file, gp_card_make("BLANK", "%.0f", desc->meaning.missing - zero));
    if (desc->meaning.image && desc->rank == 3 && gp_desc_colours(desc) == 3)
        size += put_card(file, gp_card_make("CTYPE3", "'RGB     '"));
    const gp_span cards = gp_blob_span(tensor, GP_BLOB_FITS);
    if (cards.size)
        size += (int64_t)fwrite(cards.at, 1, cards.size, file);
    size += fprintf(file, "%-*s", GP_CARD, "END");
    pad_block(file, size, ' ');
}

typedef struct writer {
    gp_rows base;
    FILE *file;
    gp_desc desc;
    int64_t left; /* samples */
} writer;

/* NaN is the only missing value that floats can have. */
static void encode(const gp_desc *desc, void *samples, int64_t count) {
    const int size = gp_dtype_size(desc->dtype);
    const bool masks = desc->meaning.has_missing && gp_dtype_kind(desc->dtype) == 'f';
    for (int64_t i = 0; masks && i < count; i++) {
        if (gp_sample_load_wide(desc->dtype, samples, i) == desc->meaning.missing)
            gp_sample_store_wide(desc->dtype, samples, i, NAN);
    }
    if (gp_fits_zero(desc->dtype) != 0)
        gp_fits_flip_top_bits(samples, count, size);
    gp_swap_bytes(samples, count, size);
}

static int put_samples(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    writer *w = (writer *)rows;
    double part[1 << 12];
    const int64_t size = rows->row_bytes;
    for (int64_t done = 0, taken; done < count; done += taken) {
        taken = gp_min(count - done, (int64_t)sizeof part / size);
        memcpy(part, samples + done * size, (size_t)(taken * size));
        encode(&w->desc, part, taken);
        fwrite(part, (size_t)size, (size_t)taken, w->file);
    }
    w->left -= count;
    if (!w->left)
        pad_block(w->file, gp_desc_bytes(&w->desc), '\0');
    return GP_OK;
}

static void destroy(gp_rows *rows) {
    free(rows);
}

static writer start(FILE *file, const gp_tensor *tensor) {
    const gp_desc *desc = &tensor->desc;
    write_header(file, tensor);
    return (writer){{put_samples, destroy, .row_bytes = gp_dtype_size(desc->dtype)},
                    file,
                    *desc,
                    gp_desc_count(desc)};
}

int gp_fits_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err) {
    writer *w = malloc(sizeof *w);
    if (!w)
        return GP_FAIL_MEMORY(err);
    *w = start(file, tensor);
    *rows = &w->base;
    return GP_OK;
}

bool gp_fits_needs_whole(const gp_tensor *tensor, const gp_write_options *options) {
    return is_picture(&tensor->desc) || gp_raw_is_written_whole(tensor, options);
}

/* Viewers show the first row at the bottom. */
int gp_fits_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    writer w = start(file, tensor);
    const int64_t width = is_picture(desc) ? gp_desc_width(desc) : gp_desc_count(desc);
    const int64_t height = is_picture(desc) ? gp_desc_length(desc, 'h') : 1;
    for (int64_t row = 0; w.left > 0; row++) {
        const int64_t from = row / height * height + height - 1 - row % height;
        put_samples(&w.base, (char *)tensor->data + from * width * w.base.row_bytes, width, err);
    }
    return GP_OK;
}
