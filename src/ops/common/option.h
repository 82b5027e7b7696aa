/* Option tables. Parsing, limits, --help, the man page and the completions all come from them. */
#ifndef GP_OPS_COMMON_OPTION_H
#define GP_OPS_COMMON_OPTION_H

#include "kernels/base/error.h"
#include "kernels/base/ratio.h"
#include "src/core/suggest.h"
#include "src/core/tensor.h"
#include "src/core/text.h"

#include <stddef.h>

typedef struct gp_option gp_option;

/* Stores `text` in `field`, or fails with GP_EUSAGE and says what it expected. */
typedef int gp_option_parser(const gp_option *option, const char *text, void *field, gp_error *err);

/* A table ends with a row that has no name. */
struct gp_option {
    const char *name;  /* without dashes */
    const char *value; /* what --help calls it, with FILE or PATH for a file; NULL for a flag */
    const char *help;
    gp_option_parser *parse;
    size_t offset;              /* of the field in the table's struct */
    const char *const *choices; /* ending with NULL */
    const char *hints;          /* otherwise, common values for a shell to offer, between spaces */
    const char *implied;        /* the value unless a number follows, or NULL if it needs one */
    double low, high;
    char letter;
    bool repeats; /* Each value adds to those before it. */
    bool shared;  /* It holds for every output of a job, wherever it is typed. */
};

/* One exact number for each spatial axis, in x, y, z order, or one for all. */
typedef struct gp_ratios {
    int count;
    gp_ratio values[GP_MAX_SPATIAL];
} gp_ratios;

/* WxHxD. A side that was left blank is 0. */
typedef struct gp_sides {
    int count;
    int64_t values[GP_MAX_SPATIAL];
} gp_sides;

/* Any number of reals, checked and left in the argument that they came in. */
typedef struct gp_numbers {
    int64_t count;
    const char *text;
    const char *option; /* that they were worked out from, for messages; or NULL */
} gp_numbers;

gp_option_parser gp_parse_flag;    /* bool */
gp_option_parser gp_parse_text;    /* const char *, not empty */
gp_option_parser gp_parse_choice;  /* int: the index in `choices` */
gp_option_parser gp_parse_int;     /* int, from low to high */
gp_option_parser gp_parse_real;    /* double, from low to high */
gp_option_parser gp_parse_ratios;  /* gp_ratios, each from low to high, or a percentage */
gp_option_parser gp_parse_sides;   /* gp_sides */
gp_option_parser gp_parse_numbers; /* gp_numbers */

/* These read from the front of `*text` and move it on. */
bool gp_scan_real(const char **text, double *value); /* a number within float32's range */
bool gp_scan_sides(const char **text, gp_sides *sides);

/* The next number of a list; after the last, the last again. */
double gp_numbers_next(gp_numbers *numbers);

#endif
