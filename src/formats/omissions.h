/* What a file holds beyond the tensor that reading it gives. Readers only report this. What it
 * means for --in-place is decided in src/batch/inputs/loss.c, and for `compare` in src/compare/. */
#ifndef GP_FORMATS_OMISSIONS_H
#define GP_FORMATS_OMISSIONS_H

typedef enum gp_omission_kind {
    /* Further frames, pages or auxiliary pictures, which the reader's gp_members would give. */
    GP_OMITS_MEMBERS,
    /* Content that the reader cannot give at all: trailing data, layers, channels or bits. */
    GP_OMITS_DATA,
    /* CMYK or Lab, where reading gave RGB. Different stored colours can give the same RGB. */
    GP_OMITS_COLOUR_MODEL,
    /* How else the samples were stored, where reading converted them: a palette, a slope. */
    GP_OMITS_ENCODING,
    /* Tags, chunks and header fields that the tensor does not carry. */
    GP_OMITS_METADATA,
    /* The other arrays of a file, where the user has named one. */
    GP_OMITS_UNNAMED,
    GP_OMISSION_KINDS
} gp_omission_kind;

/* Start from a zeroed struct. */
typedef struct gp_omissions {
    /* For each kind, the names of what was left out, between commas. A list that has grown too long
     * ends with "more". */
    char names[GP_OMISSION_KINDS][160];
} gp_omissions;

/* Adds a name such as "its EXIF" or "3 later frames", unless that is listed already. The name must
 * fit the sentence "... would lose NAME". This does nothing if `omissions` is NULL. */
__attribute__((format(printf, 3, 4))) void gp_omit(gp_omissions *omissions, gp_omission_kind kind,
                                                   const char *format, ...);

/* Adds a chunk of metadata that has no better name than the four bytes of its type. */
void gp_omit_chunk(gp_omissions *omissions, const unsigned char *type);

#endif
