#include "src/ops/convolve/presets.h"

#include "src/core/portable_math.h"
#include "src/core/suggest.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double largest_number = 1e6;
static const double fwhm_per_sigma = 2.3548200450309493; /* the square root of 8 ln 2 */

struct gp_preset {
    const char *name;
    const char *rows; /* or the rest of these */
    const char *form; /* for messages */
    int least_numbers, most_numbers;
    bool per_axis; /* one number for all axes, or one for each */
    bool whole;    /* the numbers count pixels */
    int64_t (*size)(double number);
    void (*fill_factor)(double number, gp_array *factor); /* NULL for a disk */
};

static int64_t gaussian_size(double sigma) {
    return 2 * (int64_t)(4 * sigma + 0.5) + 1;
}

static int64_t box_size(double side) {
    return (int64_t)side;
}

static int64_t disk_size(double radius) {
    return 2 * (int64_t)radius + 1;
}

static void fill_gaussian(double sigma, gp_array *factor) {
    const int64_t radius = gp_array_count(factor) / 2;
    for (int64_t i = -radius; i <= radius; i++)
        factor->values[i + radius] = i ? gp_exp(-0.5 / (sigma * sigma) * (double)(i * i)) : 1;
}

static void fill_box(double side, gp_array *factor) {
    for (int64_t i = 0; i < gp_array_count(factor); i++)
        factor->values[i] = 1;
}

static const gp_preset presets[] = {
    {"gaussian", NULL, "gaussian:SIGMA, or a sigma for each axis", 1, 3, true, false, gaussian_size,
     fill_gaussian},
    {"box", NULL, "box:N, or a side for each axis, in whole pixels", 1, 3, true, true, box_size,
     fill_box},
    {"disk", NULL, "disk:RADIUS", 1, 1, false, false, disk_size, NULL},
    {"unsharp", NULL, "unsharp:SIGMA,AMOUNT", 2, 2, false, false, gaussian_size, fill_gaussian},
    {"sobel-x", .rows = "1,0,-1;2,0,-2;1,0,-1"},
    {"sobel-y", .rows = "1,2,1;0,0,0;-1,-2,-1"},
    {"laplacian", .rows = "0,1,0;1,-4,1;0,1,0"},
    {"sharpen", .rows = "0,-1,0;-1,5,-1;0,-1,0"},
};

static bool has_sigma(const gp_preset *preset) {
    return preset->fill_factor == fill_gaussian;
}

static bool scan_word(const char **text, const char *word) {
    const bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

/* Returns its length in millimetres, or 0 if there is none. */
static double scan_unit(const char **text) {
    static const struct {
        const char *name;
        double millimetres;
    } units[] = {{"nm", 1e-6}, {"um", 1e-3}, {"\u00b5m", 1e-3}, {"\u03bcm", 1e-3},
                 {"mm", 1},    {"cm", 10},   {"m", 1e3}};
    for (int i = 0; i < GP_COUNT(units); i++) {
        if (scan_word(text, units[i].name))
            return units[i].millimetres;
    }
    return 0;
}

/* `text` follows the name. A sigma of 0 needs no unit. */
static bool scan_numbers(const char *text, gp_kernel_choice *choice) {
    const gp_preset *preset = choice->preset;
    bool fwhm = false;
    bool in_samples = false;
    for (char before = ':'; *text == before && choice->count < preset->most_numbers; before = ',') {
        const bool is_sigma = has_sigma(preset) && (preset->per_axis || before == ':');
        double *number = &choice->numbers[choice->count++];
        text++;
        fwhm |= is_sigma && before == ':' && scan_word(&text, "fwhm=");
        if (!gp_scan_real(&text, number) || *number < 0 || *number > largest_number ||
            (preset->whole && (*number < 1 || *number != floor(*number))))
            return false;
        if (!is_sigma)
            continue;
        const double unit = scan_unit(&text);
        choice->physical |= unit != 0;
        in_samples |= unit == 0 && *number != 0;
        *number *= (unit != 0 ? unit : 1) / (fwhm ? fwhm_per_sigma : 1);
    }
    return !*text && choice->count >= preset->least_numbers && !(choice->physical && in_samples);
}

int gp_parse_kernel(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_kernel_choice *choice = field;
    *choice = (gp_kernel_choice){0};
    const size_t length = strcspn(text, ":");
    for (const gp_preset *preset = presets; preset < presets + GP_COUNT(presets); preset++) {
        if (strlen(preset->name) != length || strncmp(text, preset->name, length) != 0)
            continue;
        choice->preset = preset;
        if (scan_numbers(text + length, choice))
            break;
        if (preset->rows)
            return GP_FAIL(err, GP_EUSAGE, "%s takes no numbers", preset->name);
        return GP_FAIL(err, GP_EUSAGE, "expected %s, from %d to %.0f%s", preset->form,
                       preset->whole, largest_number,
                       has_sigma(preset)
                           ? "; either every sigma has a unit (nm, um, mm, cm or m) or none has"
                           : "");
    }
    return gp_parse_text(option, text, (void *)&choice->text, err);
}

const char *gp_preset_suggest(const char *text) {
    static const char *const purposes[][2] = {
        {"blur", "gaussian:2"}, {"smooth", "gaussian:2"}, {"soften", "gaussian:2"},
        {"mean", "box:3"},      {"average", "box:3"},     {"bokeh", "disk:8"},
        {"edge", "laplacian"},  {"edges", "laplacian"},   {"emboss", "\"-2,-1,0;-1,1,1;0,1,2\""}};
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, ":"), text);
    for (int i = 0; i < GP_COUNT(purposes); i++) {
        if (strcmp(name, purposes[i][0]) == 0)
            return purposes[i][1];
    }
    gp_suggestion suggestion = {.word = name};
    for (int i = 0; i < GP_COUNT(presets) && !strpbrk(name, "./"); i++)
        gp_suggestion_try(&suggestion, presets[i].name);
    return suggestion.best;
}

const char *gp_preset_rows(const gp_preset *preset) {
    return preset->rows;
}

static double number_for(const gp_kernel_choice *choice, int axis) {
    return choice->numbers[choice->preset->per_axis && choice->count > 1 ? axis : 0];
}

int64_t gp_preset_size(const gp_kernel_choice *choice, int axis) {
    return gp_max(choice->preset->size(number_for(choice, axis)), 1);
}

static int make_disk(double radius, gp_weights *weights, gp_error *err) {
    const int rc = gp_array_create(&weights->dense, weights->size, err);
    if (rc < 0)
        return rc;
    for (int64_t i = 0; i < gp_array_count(&weights->dense); i++) {
        int64_t square = 0;
        for (int64_t axis = 0, rest = i; axis < GP_MAX_SPATIAL; rest /= weights->size[axis++]) {
            const int64_t offset = rest % weights->size[axis] - weights->size[axis] / 2;
            square += offset * offset;
        }
        weights->dense.values[i] = (double)square <= radius * radius;
    }
    gp_array_normalize(&weights->dense);
    return gp_weights_factor(weights, err);
}

static int find_numbers(const gp_kernel_choice *choice, int axes, const gp_geometry *geometry,
                        double *numbers, gp_error *err) {
    if (choice->physical && (!geometry->known || geometry->map))
        return GP_FAIL(
            err, GP_EDATA,
            "%s needs the distance between samples in millimetres, which this file does not give; "
            "leave out the unit for a sigma in samples",
            choice->text);
    for (int axis = 0; axis < axes; axis++) {
        numbers[axis] =
            number_for(choice, axis) / (choice->physical ? fabs(geometry->spacing[axis]) : 1);
        if (!(numbers[axis] <= largest_number))
            return GP_FAIL(err, GP_EDATA,
                           "%s is more than %.0f samples along %c, which are %g mm apart",
                           choice->text, largest_number, "xyz"[axis], geometry -> spacing[axis]);
    }
    return GP_OK;
}

int gp_preset_weights(const gp_kernel_choice *choice, int axes, const gp_geometry *geometry,
                      gp_weights *weights, gp_error *err) {
    const gp_preset *preset = choice->preset;
    if (preset->per_axis && choice->count > 1 && choice->count != axes)
        return GP_FAIL(err, GP_EDATA, "%s has %d numbers for %d ax%s", choice->text, choice->count,
                       axes, axes == 1 ? "is" : "es");
    double numbers[GP_MAX_SPATIAL] = {0};
    int rc = find_numbers(choice, axes, geometry, numbers, err);
    if (rc < 0)
        return rc;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        weights->size[axis] = gp_max(preset->size(numbers[axis]), 1);
    if (!preset->fill_factor)
        return make_disk(choice->numbers[0], weights, err);
    const bool sharpens = !preset->per_axis && choice->count == 2;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        if ((rc = gp_weights_create_factor(weights, axis, err)) < 0)
            return rc;
        if (sharpens && choice->numbers[1] == 0) /* no mask, so no blur either */
            weights->factors[axis].values[weights->size[axis] / 2] = 1;
        else
            preset->fill_factor(numbers[axis], &weights->factors[axis]);
        gp_array_normalize(&weights->factors[axis]);
    }
    weights->sharpen = sharpens ? choice->numbers[1] : 0;
    return GP_OK;
}
