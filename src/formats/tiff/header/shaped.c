/* tifffile's description: JSON with the array's shape, perhaps a letter for each axis, and whatever
 * its user added. Python's JSON has NaN and integers of any size, so the rest is kept as text. */
#include "src/formats/tiff/header/dialects.h"

#include "src/core/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <tiffio.h>

#define SHAPE "\"shape\": ["
#define AXES "\"axes\": \""
#define TRUNCATED ", \"truncated\": true"

enum { MAX_AXES = GP_MAX_RANK + 4 };

typedef struct shaped {
    gp_span text;
    gp_span numbers, letters; /* within the text; there may be no letters */
    int rank;
    int64_t lengths[MAX_AXES];
    int height, width, samples; /* which axes those are; the last may be -1 */
    int leading;                /* how many axes the pages run along */
} shaped;

/* What follows a key of the outermost object, up to a closing character. */
static gp_span find_value(gp_span text, const char *key, char closing) {
    const size_t length = strlen(key);
    bool quoted = false;
    int64_t depth = 0;
    for (size_t i = 0; i + length < text.size; i++) {
        const uint8_t *at = text.at + i;
        if (!quoted && depth == 1 && memcmp(at, key, length) == 0) {
            const uint8_t *end = memchr(at + length, closing, text.size - i - length);
            return (gp_span){at + length, end ? (size_t)(end - at) - length : 0};
        }
        quoted ^= *at == '"';
        i += quoted && *at == '\\';
        depth += quoted ? 0 : (*at == '{') - (*at == '}');
    }
    return (gp_span){0};
}

static bool parse(const gp_ifd *ifd, shaped *s) {
    const gp_span text = gp_tiff_text(gp_tiff_find_description(ifd));
    *s = (shaped){text, find_value(text, SHAPE, ']'), .letters = find_value(text, AXES, '"')};
    if (GP_STARTS_WITH(text.at, text.size, "shape=(")) /* before there was JSON */
        *s = (shaped){.numbers = {text.at + strlen("shape=("), text.size - strlen("shape=(")}};
    bool in_number = false;
    for (size_t i = 0; i < s->numbers.size; i++) {
        const bool digit = isdigit(s->numbers.at[i]);
        s->rank += digit && !in_number;
        in_number = digit;
        if (s->rank > MAX_AXES || (digit && s->lengths[s->rank - 1] > UINT32_MAX))
            return false;
        if (digit)
            s->lengths[s->rank - 1] = 10 * s->lengths[s->rank - 1] + s->numbers.at[i] - '0';
    }
    bool lettered = s->letters.size == (size_t)s->rank;
    for (int i = 0; lettered && i < s->rank; i++)
        lettered = isalpha(s->letters.at[i]);
    s->letters = lettered ? s->letters : (gp_span){0};
    return true;
}

/* Finds the page within the shape. Axes of length 1 may follow it. */
static bool find_page(const gp_ifd *ifd, shaped *s) {
    const int64_t samples =
        gp_max((int64_t)gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_SAMPLESPERPIXEL)), 1);
    const bool planar = samples > 1 && gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_PLANARCONFIG)) ==
                                           PLANARCONFIG_SEPARATE;
    for (int last = s->rank - 1; last > (samples > 1); last--) {
        s->width = last - (samples > 1 && !planar);
        s->height = s->width - 1;
        s->samples = samples == 1 ? -1 : planar ? s->height - 1 : last;
        s->leading = s->height - planar;
        if ((double)s->lengths[s->width] == gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_IMAGEWIDTH)) &&
            (double)s->lengths[s->height] == gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_IMAGELENGTH)) &&
            (samples == 1 || s->lengths[s->samples] == samples))
            return s->leading <= GP_MAX_RANK;
        if (s->lengths[last] != 1)
            break;
    }
    return false;
}

static char letter_of(const shaped *s, int axis) {
    return (char)(s->letters.size ? toupper(s->letters.at[axis]) : GP_TIFF_UNNAMED);
}

bool gp_shaped_read(const gp_tiff_pages *pages, gp_tiff_axes *axes, bool *bands) {
    shaped s;
    if (!parse(pages->first, &s) || !find_page(pages->first, &s))
        return false;
    for (int axis = 0; axis < s.rank; axis++) {
        if (axis < s.leading)
            gp_tiff_axes_add(axes, letter_of(&s, axis), s.lengths[axis]);
        *bands |= s.lengths[axis] > 1 && strchr("TZC", letter_of(&s, axis));
    }
    return true;
}

typedef struct new_shape {
    char numbers[(MAX_AXES + 1) * 24], letters[MAX_AXES + 2];
} new_shape;

static void add_axis(new_shape *shape, char letter, int64_t length) {
    const size_t used = strlen(shape->numbers);
    snprintf(shape->numbers + used, sizeof shape->numbers - used, "%s%" PRId64, used ? ", " : "",
             length);
    shape->letters[strlen(shape->letters)] = letter;
}

/* `letters` are for the height, the width and the samples. */
static new_shape shape_of(const gp_tiff_carrier *c, const char *letters) {
    const gp_desc *out = &c->out->desc;
    new_shape shape = {0};
    for (int i = 0; i < c->to.axes.count; i++)
        add_axis(&shape, c->to.axes.of[i].name, c->to.axes.of[i].length);
    add_axis(&shape, letters[0], gp_desc_length(out, 'h'));
    add_axis(&shape, letters[1], gp_desc_length(out, 'w'));
    if (gp_tiff_samples(out) > 1)
        add_axis(&shape, letters[2], gp_tiff_samples(out));
    return shape;
}

static bool print_carried(gp_tiff_carrier *c, FILE *stream) {
    shaped s;
    if (!parse(&c->from.ifd, &s) || !find_page(&c->from.ifd, &s))
        return false;
    new_shape shape = shape_of(c, (char[]){letter_of(&s, s.height), letter_of(&s, s.width),
                                           (char)(s.samples < 0 ? 'S' : letter_of(&s, s.samples))});
    for (int axis = (int)gp_max(s.width, s.samples) + 1;
         axis < s.rank && gp_tiff_samples(&c->out->desc) == 1; axis++)
        add_axis(&shape, letter_of(&s, axis), 1);
    if (s.leading < s.height)
        gp_omit(c->how->lost, GP_OMITS_ENCODING, "its tifffile shape, whose channels come first");
    if (!s.text.size)
        fprintf(stream, "{" SHAPE "%s]}", shape.numbers);
    for (gp_span rest = s.text; rest.size;) {
        if (rest.at == s.numbers.at || rest.at == s.letters.at) {
            fputs(rest.at == s.numbers.at ? shape.numbers : shape.letters, stream);
            gp_take(&rest, rest.at == s.numbers.at ? s.numbers.size : s.letters.size);
        } else if (GP_STARTS_WITH(rest.at, rest.size, TRUNCATED)) {
            gp_take(&rest, strlen(TRUNCATED));
        } else {
            fputc((int)gp_take_big(&rest, 1), stream);
        }
    }
    return true;
}

void gp_shaped_carry(gp_tiff_carrier *c) {
    gp_tiff_carry_description(c, print_carried);
}

static bool print_new(gp_tiff_carrier *c, FILE *stream) {
    const new_shape shape = shape_of(c, "YXS");
    fprintf(stream, "{" AXES "%s\", " SHAPE "%s]}", shape.letters, shape.numbers);
    return true;
}

void gp_shaped_make(gp_tiff_carrier *c) {
    gp_tiff_put_printed(c, TIFFTAG_IMAGEDESCRIPTION, print_new);
    if (c->out->desc.geometry.known && !c->to.geo)
        gp_tiff_lose(c, "its calibration");
}
