#include "src/ops/convolve/presets.h"

#include "src/core/portable_math.h"
#include "src/core/suggest.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double largest_number = 1e6;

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

/* `text` follows the name. */
static bool scan_numbers(const char *text, gp_kernel_choice *choice) {
    const gp_preset *preset = choice->preset;
    for (char before = ':'; *text == before && choice->count < preset->most_numbers; before = ',') {
        double *number = &choice->numbers[choice->count++];
        text++;
        if (!gp_scan_real(&text, number) || *number < 0 || *number > largest_number ||
            (preset->whole && (*number < 1 || *number != floor(*number))))
            return false;
    }
    return !*text && choice->count >= preset->least_numbers;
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
        return GP_FAIL(err, GP_EUSAGE, "expected %s, from %d to %.0f", preset->form, preset->whole,
                       largest_number);
    }
    return gp_parse_text(option, text, (void *)&choice->text, err);
}

const char *gp_preset_suggest(const char *text) {
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, ":"), text);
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

int gp_preset_weights(const gp_kernel_choice *choice, int axes, gp_weights *weights,
                      gp_error *err) {
    const gp_preset *preset = choice->preset;
    if (preset->per_axis && choice->count > 1 && choice->count != axes)
        return GP_FAIL(err, GP_EDATA, "%s has %d numbers for %d ax%s", choice->text, choice->count,
                       axes, axes == 1 ? "is" : "es");
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        weights->size[axis] = axis < axes ? gp_preset_size(choice, axis) : 1;
    if (!preset->fill_factor)
        return make_disk(choice->numbers[0], weights, err);
    const bool sharpens = !preset->per_axis && choice->count == 2;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int rc = gp_weights_create_factor(weights, axis, err);
        if (rc < 0)
            return rc;
        if (sharpens && choice->numbers[1] == 0) /* no mask, so no blur either */
            weights->factors[axis].values[weights->size[axis] / 2] = 1;
        else
            preset->fill_factor(number_for(choice, axis), &weights->factors[axis]);
        gp_array_normalize(&weights->factors[axis]);
    }
    weights->sharpen = sharpens ? choice->numbers[1] : 0;
    return GP_OK;
}
