/* One transform as ITK stores it: the name of a class, and two lists of numbers. */
#ifndef GP_REGISTRATION_ITK_ENTRY_H
#define GP_REGISTRATION_ITK_ENTRY_H

#include "src/registration/field.h"

enum { GP_MAX_FIXED = 18 }; /* the size, origin, spacing and direction of a volume's grid */

/* Start from a zeroed struct, and free its buffer. */
typedef struct gp_itk_entry {
    char name[64]; /* without the precision and dimensions */
    int axes;
    int order; /* of a B-spline */
    int64_t count, fixed_count;
    double *parameters;         /* in the buffer */
    double fixed[GP_MAX_FIXED]; /* Only the first numbers of a longer list are kept. */
    gp_buffer buffer;
} gp_itk_entry;

/* Makes room for so many parameters. */
int gp_itk_reserve(gp_itk_entry *entry, int64_t count, gp_error *err);

/* Sets the parameters from numbers between blanks. `key` is the file's name for them. */
int gp_itk_parse_parameters(gp_itk_entry *entry, const char *key, const char *text, gp_error *err);

/* A field takes over the entry's buffer. */
int gp_itk_transform(gp_grid_store **store, gp_itk_entry *entry, gp_transform *transform,
                     gp_error *err);

/* The error for a kind of transform that warp does not know. */
int gp_refuse_transform(const char *name, gp_error *err);

#endif
