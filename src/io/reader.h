/* A handle on one input, which gives its members as tensors: the first when it is opened, and any
 * further frames or pages on request. The samples of a plain format, and perhaps of a picture or a
 * volume, stay in the file until they are fetched. */
#ifndef GP_IO_READER_H
#define GP_IO_READER_H

#include "src/core/stream.h"
#include "src/formats/format.h"
#include "src/io/file.h"

/* Computes any range of a tensor's samples, in place of a file. */
typedef struct gp_generator {
    void (*make)(const void *params, gp_range samples, void *out);
    const void *params;
} gp_generator;

/* Start from a zeroed struct. The tensor lasts until the next open, which reuses the memory. */
typedef struct gp_reader {
    gp_tensor_source source; /* set by gp_reader_source */
    gp_tensor tensor;        /* with no data while they are to be fetched */
    const gp_format *format;
    gp_omissions omissions; /* if the hint asked for them */

    gp_file file, companion;
    char *companion_path; /* of the file that its header names, or NULL; set even if that fails */
    gp_stored stored;
    bool header_only;
    bool drops_pages;    /* of the file, behind its codec */
    gp_rows *rows;       /* of a picture that is decoded as it is fetched, or NULL */
    gp_members *members; /* that follow the tensor, or NULL */
    gp_generator generator;
    gp_picture_options picture;
    gp_buffer samples;
    gp_blob_buffers blobs;
} gp_reader;

typedef enum gp_reading {
    GP_READ_PICTURE, /* whole; plain formats are always left to be fetched */
    GP_READ_HEADER,
    GP_READ_AS_FETCHED, /* where the format can */
} gp_reading;

/* What the user says of a file. */
typedef struct gp_reader_options {
    const gp_desc *raw;      /* NULL, or of rank 0, for a file with a header */
    const gp_format *format; /* stands in for its name's extension, or NULL */
    gp_reading reading;
    gp_reducer reducer;
    bool wants_omissions, wants_members;
    gp_picture_options picture;
    gp_file_part part;
} gp_reader_options;

/* Splits FILE@DTYPE:SHAPE or FILE:NAME, unless a file has that very name. Sets `raw` only if the
 * argument describes one, and `array` to the name within it, or NULL. Returns the path, to be
 * freed, or NULL if out of memory. */
char *gp_split_argument(const char *argument, gp_desc *raw, const char **array);

/* `path` may be "-". */
int gp_reader_open(gp_reader *input, const char *path, gp_reader_options hint, gp_error *err);

/* The two halves of that: the file's first bytes, and then its tensor. */
int gp_reader_peek(gp_reader *input, const char *path, gp_file_part part, gp_error *err);
int gp_reader_decode(gp_reader *input, const char *path, gp_reader_options hint, gp_error *err);

/* After GP_READ_HEADER: fails if the format can tell, without decoding, that the rest is damaged.
 */
int gp_reader_verify(const gp_reader *input, gp_error *err);

/* Replaces the tensor with the file's next frame, page or auxiliary picture, if the hint asked for
 * those. Returns GP_OK, GP_NO_MORE_MEMBERS or a failure. It may add to the omissions. */
int gp_reader_next_member(gp_reader *input, gp_error *err);

/* Makes it a reader of samples that are computed. */
int gp_reader_generate(gp_reader *input, const gp_desc *desc, gp_generator generator,
                       gp_error *err);

/* The file that its `stored` samples lie in. */
static inline gp_file *gp_reader_sample_file(gp_reader *input) {
    return input->companion.open ? &input->companion : &input->file;
}

/* Once the file's size is known: fails unless it is what the header says. */
int gp_reader_check_size(const gp_reader *input, gp_error *err);

/* Names a tensor's axes as the user did, or by default if `layout` is NULL. Files that name their
 * own keep them, but for pages, which may be called slices. */
int gp_reader_set_layout(gp_reader *input, const char *layout, gp_error *err);

/* After that: GP_EUSAGE if the file has named its axes otherwise. */
int gp_reader_check_layout(const gp_reader *input, const char *layout, gp_error *err);

/* After the last use of the tensor: returns `status`, unless the file has changed meanwhile. That
 * is then the failure, since it may be the cause of any other. */
int gp_reader_check_unchanged(const gp_reader *input, int status, gp_error *err);

/* The memory that it holds. */
int64_t gp_reader_bytes(const gp_reader *input);

/* The first keeps its memory for the next file. */
void gp_reader_close(gp_reader *input);
void gp_reader_free(gp_reader *input);

#endif
