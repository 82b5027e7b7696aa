/* The table of file formats. */
#ifndef GP_FORMATS_FORMAT_H
#define GP_FORMATS_FORMAT_H

#include "src/core/path.h"
#include "src/core/storage.h"
#include "src/core/text.h"
#include "src/formats/source.h"

#include <stdatomic.h>
#include <stdio.h>

enum { GP_COMPRESSION_UNSET = -1, GP_DEFAULT_QUALITY = 90 };

/* The write options that only some formats obey. */
enum {
    GP_TAKES_QUALITY = 1,
    GP_TAKES_LOSSLESS = 2,
    GP_TAKES_COMPRESSION = 4,
    GP_TAKES_PROGRESSIVE = 8
};

/* A picture as a GPU's codec has coded it. */
typedef struct gp_coded {
    const void *parts; /* a JPEG's gp_segment, or a PNG's gp_png_band_place, for each */
    int count;
    const uint32_t *words; /* that they lie in */
} gp_coded;

typedef struct gp_write_options {
    int quality; /* 0 in a job that gives none */
    int compression;
    bool lossless;
    int chroma[2]; /* JPEG: luma samples across and down to each of chroma; 0 to go by the quality
                    */
    bool progressive;
    const gp_coded *coded; /* stands in for the samples, or NULL */
    FILE *companion;       /* for the samples, if the format keeps them in a second file */
    const char *companion_name;

    /* The threads that may pack the file, or 0 for one. If `sharers` is set, they are divided among
     * that many files. */
    int threads;
    const atomic_int *sharers;
} gp_write_options;

typedef struct gp_frame_writer gp_frame_writer;

/* An animation that is being written. It is the first member of a format's own struct. */
struct gp_frame_writer {
    /* Each frame is the whole dense canvas, with the first one's desc and its own `timing`. */
    int (*add)(gp_frame_writer *writer, const gp_tensor *frame, gp_error *err);
    int (*finish)(gp_frame_writer *writer, gp_error *err);
    void (*destroy)(gp_frame_writer *writer);
};

typedef int gp_frames_starter(FILE *file, const gp_tensor *first, const gp_write_options *options,
                              gp_frame_writer **writer, gp_error *err);

typedef struct gp_format gp_format;

struct gp_format {
    const char *name;
    const char *extensions; /* lower case, between spaces; the first is the one we give */

    /* NULL if the format has no signature. It is shown at least GP_SNIFF_BYTES, if the file has
     * them. */
    bool (*sniff)(const uint8_t *bytes, size_t size);

    /* A plain format is a header and then its samples, so it can be read and written in pieces. It
     * has these two, and others have the next two. The header is within GP_PLAIN_HEADER_BYTES, and
     * the tensor gets no data. */
    int (*read_header)(const gp_format *format, const gp_source *source, gp_tensor *tensor,
                       gp_stored *stored, gp_error *err);
    int (*write_header)(const gp_format *format, FILE *file, const gp_desc *desc, gp_error *err);

    /* Fills a zeroed tensor. */
    int (*read)(const gp_source *source, gp_tensor *tensor, gp_error *err);

    /* Optional: finds what damage it can without decoding, as by checksums. */
    int (*verify)(const gp_source *source, gp_error *err);

    /* The tensor is dense. A failure of the stream itself is the caller's to notice. */
    int (*write)(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);

    /* Optional: the same a few rows at a time, for a tensor without data. The file is complete
     * after the last. Close them even if this fails. */
    int (*write_rows)(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_rows **rows, gp_error *err);

    /* Optional: whether this tensor, which has no data yet, must go to `write` all the same. */
    bool (*needs_whole)(const gp_tensor *tensor, const gp_write_options *options);

    /* Optional: starts an animation of `first->timing.frames` frames, and adds none. The file may
     * be a pipe. `first` has the metadata, and lasts as long as the writer. Destroy that, if it is
     * set, even if this fails. */
    gp_frames_starter *write_frames;

    /* Optional: the same for `first->later_pages` more pages, each with a desc of its own. If there
     * are any, `first` need not last. */
    gp_frames_starter *write_pages;

    const char *refusal; /* in place of all those, for one that is only recognised */

    gp_storage holds; /* what it can write */
    unsigned takes;   /* GP_TAKES_ flags */

    const char *(*companion_extension)(
        const gp_write_options *options); /* NULL if it writes none */

    bool has_frames;  /* It may be an animation. */
    bool has_pages;   /* read as `n`, though they may be slices */
    bool has_arrays;  /* that FILE:NAME chooses among */
    bool has_planes;  /* The last two axes are rows and columns, unless --layout says otherwise. */
    bool drops_pages; /* Its reader calls gp_source_pass, so a large file need not fit in memory. */
    bool leaves_samples;     /* Its reader allows for a source's `left`. */
    bool may_have_companion; /* when read */
    bool leads_rows; /* each vector starts with its width, and nothing says how many there are */
};

enum { GP_SNIFF_BYTES = 1024, GP_PLAIN_HEADER_BYTES = (64 << 10) + 12, GP_ROW_LEAD = 4 };

extern const gp_format gp_format_jpeg, gp_format_png, gp_format_gif, gp_format_npy, gp_format_raw,
    gp_format_csv, gp_format_camera_raw, gp_format_tar, gp_format_hdf5;

#define GP_WRITABLE                                                                                \
    "jpg, png, tif, webp, avif, jxl, exr, gif, pgm, ppm, pnm, pfm, npy, npz, safetensors, raw, "   \
    "fits, nii, nii.gz, mha, mhd, fvecs, bvecs, ivecs, fbin, u8bin, i8bin or ibin"

/* Ends with NULL. */
extern const gp_format *const gp_formats[];

/* These return NULL if no format matches. Case does not matter. */
const gp_format *gp_format_by_extension(const char *extension);
const gp_format *gp_format_by_name(const char *path);
const gp_format *gp_format_by_content(const uint8_t *bytes, size_t size);
const gp_format *gp_vector_format(bool leads_rows, gp_dtype dtype);

/* Most files named as text are notes, lists or transforms, so gp_format_by_name does not call them
 * tables. This does, for an input that the user gave. */
const gp_format *gp_format_by_name_or_table(const char *path);

bool gp_format_writes(const gp_format *format);
gp_destination gp_format_destination(const gp_format *format);

/* What follows the last dot of the file's name, or the one before if that makes a known extension
 * such as nii.gz; or NULL. */
const char *gp_path_extension(const char *path);

/* Tells a readable format from the source's first bytes. `named` is what the file's name says, or
 * NULL; it matters only for formats without a signature. */
int gp_format_identify(const gp_source *source, const gp_format *named, const gp_format **format,
                       gp_error *err);

/* As GP_TAKES_ flags: the options that the user gave, and those that the format obeys under them.
 * Its output is lossy if it then obeys the quality. */
unsigned gp_write_options_given(const gp_write_options *options);
unsigned gp_write_options_used(const gp_format *format, const gp_write_options *options);

/* For writers: the level that was asked for, or the format's own. */
int gp_compression(const gp_write_options *options, int own);

/* For writers: the file's present share of the threads, as far as their memory is a small part of
 * a cap. */
int gp_write_threads(const gp_write_options *options, int64_t bytes_each);

/* For writers: a --quality above this keeps chroma at full size. */
enum { GP_MOST_SUBSAMPLED_QUALITY = 90 };

/* For writers of volumes: w, hw, dhw or ndhw, whichever is the first to hold those axes. */
const char *gp_volume_axes(const gp_desc *desc);

/* Whether an ISO media file lists one of these brands, which are four letters each. */
bool gp_has_iso_brand(const uint8_t *bytes, size_t size, const char *brands);

#endif
