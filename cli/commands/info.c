/* gpuproc info FILE... */
#include "cli/commands/command.h"
#include "cli/print.h"
#include "cli/reading.h"
#include "cli/run_options.h"
#include "src/batch/inputs/discover.h"
#include "src/colour/name.h"
#include "src/io/fetch.h"
#include "src/io/json.h"
#include "src/ops/common/planning.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct params {
    gp_job reading;
    bool json;
} params;

static const gp_option options[] = {
    {"json", NULL, "Print a JSON array with an object for each file", gp_parse_flag,
     .offset = offsetof(params, json)},
    {"recursive", NULL, "Descend into folders", gp_parse_flag, GP_JOB(recursive), .letter = 'r'},
    GP_READING_OPTIONS,
    {0},
};

static int geometry_axes(const gp_desc *desc) {
    return desc->geometry.known ? gp_op_spatial_axes(desc, (int[GP_MAX_SPATIAL]){0}, &(gp_error){0})
                                : 0;
}

static cJSON *numbers_or_null(const double *values, int count) {
    return count ? cJSON_CreateDoubleArray(values, count) : cJSON_CreateNull();
}

static void describe_geometry(cJSON *file, const gp_desc *desc) {
    const int axes = geometry_axes(desc);
    cJSON_AddItemToObject(file, "spacing", numbers_or_null(desc->geometry.spacing, axes));
    cJSON_AddItemToObject(file, "origin", numbers_or_null(desc->geometry.origin, axes));
    cJSON *rows =
        axes ? cJSON_AddArrayToObject(file, "direction") : cJSON_AddNullToObject(file, "direction");
    for (int row = 0; rows && row < axes; row++)
        cJSON_AddItemToArray(rows, numbers_or_null(desc->geometry.direction[row], axes));
}

static const char *const metadata_names[GP_BLOB_NAMES] = {[GP_BLOB_EXIF] = "EXIF",
                                                          [GP_BLOB_XMP] = "XMP",
                                                          [GP_BLOB_IPTC] = "IPTC",
                                                          [GP_BLOB_TEXT] = "text"};
static const char *const unit_names[] = {NULL, "inch", "cm"};

/* The shape is that of the picture in grey or RGB, and this says how the file stores it. */
static const char *stored_model(const gp_tensor *stored) {
    const gp_desc *desc = &stored->desc;
    return !desc->meaning.image                     ? NULL
           : desc->meaning.model == GP_MODEL_CMYK   ? "CMYK"
           : desc->meaning.model == GP_MODEL_LAB    ? "Lab"
           : stored->metadata[GP_BLOB_PALETTE].data ? "palette"
           : gp_desc_colours(desc) < 3              ? "grey"
                                                    : "RGB";
}

static int64_t count_frames(const gp_tensor *tensor) {
    return tensor->timing.known ? tensor->timing.frames : 1;
}

/* Whether an animation loses frames depends on the output, which is not known here. */
static const char *warning_of(const gp_tensor *tensor) {
    return tensor->timing.known ? NULL : tensor->warning;
}

static void print_picture(const gp_tensor *stored) {
    const gp_resolution resolution = stored->desc.resolution;
    const gp_colour_name space = gp_colour_space_name(stored);
    if (stored->desc.meaning.model != GP_MODEL_RGB || stored->metadata[GP_BLOB_PALETTE].data)
        printf(", stored as %s", stored_model(stored));
    if (*space.text) {
        fputs(", colour space ", stdout);
        gp_print_safely(stdout, space.text);
    }
    if (count_frames(stored) > 1)
        printf(", %" PRId64 " frames", count_frames(stored));
    if (resolution.unit != GP_PER_NOTHING)
        printf(", %.5gx%.5g pixels per %s", resolution.x, resolution.y,
               unit_names[resolution.unit]);
    else if (resolution.x != resolution.y)
        printf(", pixels %.5g times as wide as high", resolution.y / resolution.x);
    for (int name = 0; name < GP_BLOB_NAMES; name++) {
        if (metadata_names[name] && stored->metadata[name].data)
            printf(", %s", metadata_names[name]);
    }
}

static void describe_picture(cJSON *file, const gp_tensor *stored) {
    const gp_resolution resolution = stored->desc.resolution;
    const gp_colour_name space = gp_colour_space_name(stored);
    gp_json_add_text(file, "colour_model", stored_model(stored));
    gp_json_add_text(file, "colour_space", *space.text ? space.text : NULL);
    cJSON_AddNumberToObject(file, "frames", (double)count_frames(stored));
    cJSON_AddItemToObject(
        file, "resolution",
        numbers_or_null((double[]){resolution.x, resolution.y}, resolution.x > 0 ? 2 : 0));
    gp_json_add_text(file, "resolution_unit", unit_names[resolution.unit]);
    cJSON *kinds = cJSON_AddArrayToObject(file, "metadata");
    for (int name = 0; kinds && name < GP_BLOB_NAMES; name++) {
        if (metadata_names[name] && stored->metadata[name].data)
            cJSON_AddItemToArray(kinds, cJSON_CreateString(metadata_names[name]));
    }
}

static void print_text(const char *path, const gp_reader *input, const gp_desc *desc) {
    gp_print_safely(stdout, path);
    printf(": %s", input->format->name);
    if (desc->meaning.image)
        printf(" %" PRId64 "x%" PRId64, gp_desc_length(desc, 'w'), gp_desc_length(desc, 'h'));
    printf(", shape %s, %s, layout %s%s%s", gp_desc_shape_text(desc).text,
           gp_dtype_names[desc->dtype], desc->layout[0] ? desc->layout : "unknown",
           desc->meaning.alpha ? ", alpha" : "",
           input->tensor.metadata[GP_BLOB_ICC].data ? ", ICC profile" : "");
    for (int axis = 0; axis < geometry_axes(desc); axis++)
        printf(axis ? ",%g" : ", spacing %g", desc->geometry.spacing[axis]);
    if (desc->meaning.labels)
        fputs(", labels", stdout);
    if (desc->meaning.has_missing)
        printf(", missing value %.9g", desc->meaning.missing);
    print_picture(&input->tensor);
    putchar('\n');
}

static void describe(cJSON *file, const gp_reader *input, const gp_desc *desc) {
    gp_json_add_text(file, "format", input->format->name);
    cJSON *shape = cJSON_AddArrayToObject(file, "shape");
    for (int axis = 0; shape && axis < desc->rank; axis++)
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)desc->shape[axis]));
    gp_json_add_text(file, "dtype", gp_dtype_names[desc->dtype]);
    gp_json_add_text(file, "layout", desc->layout[0] ? desc->layout : NULL);
    describe_geometry(file, desc);
    gp_json_add_text(file, "warning", warning_of(&input->tensor));
    cJSON_AddBoolToObject(file, "alpha", desc->meaning.alpha);
    cJSON_AddBoolToObject(file, "icc_profile", input->tensor.metadata[GP_BLOB_ICC].data != NULL);
    describe_picture(file, &input->tensor);
}

static int check_layout(gp_reader *input, const params *p, gp_error *err) {
    const int rc = gp_reader_set_layout(input, p->reading.layout, err);
    return rc < 0 ? rc : gp_reader_check_layout(input, p->reading.layout, err);
}

/* Gives what a run would work on in `desc`, and leaves the reader with what the file stores. */
static int inspect(gp_reader *input, gp_desc *desc, const gp_item *item, const params *p,
                   gp_error *err) {
    const char *path = item->input;
    gp_reader_options how = {.raw = item->raw,
                             .format = item->in_format,
                             .reading = GP_READ_HEADER,
                             .wants_members = true,
                             .picture = {.map_indices = true, .all_arrays = true},
                             .part = item->part};
    int rc = gp_reader_open(input, path, how, err);
    if (rc == GP_OK && (rc = gp_reader_finish(input, err)) == GP_OK)
        rc = check_layout(input, p, err);
    *desc = input->tensor.desc;
    if (rc == GP_OK && desc->meaning.image && !input->format->has_arrays) {
        how.wants_members = false;
        how.picture = (gp_picture_options){.stored_model = true, .indices = true};
        input->tensor = (gp_tensor){0};
        rc = gp_reader_decode(input, path, how, err);
    }
    return rc;
}

typedef struct inspection {
    const params *params;
    cJSON *files; /* or NULL for text */
    int64_t shown, failures, usage_errors;
} inspection;

/* `status` is that of reading it. */
static void show(inspection *all, const char *path, const gp_reader *input, const gp_desc *desc,
                 int status, const gp_error *err) {
    all->shown++;
    all->failures += status < 0;
    all->usage_errors += status == GP_EUSAGE;
    if (status < 0)
        gp_print_error(path, err);
    else
        gp_print_warning(path, warning_of(&input->tensor));
    if (all->params->json) {
        cJSON *file = gp_json_append(all->files);
        gp_json_add_text(file, "input", path);
        gp_json_add_text(file, "error", status < 0 ? err->message : NULL);
        if (status == GP_OK)
            describe(file, input, desc);
    } else if (status == GP_OK) {
        print_text(path, input, desc);
    }
}

/* Each is called FILE:NAME. The reader has the first, and `status` is that of reading it. */
static void show_arrays(inspection *all, const gp_item *item, gp_reader *input, int status,
                        gp_error *err) {
    while (status != GP_NO_MORE_MEMBERS) {
        const char *name = status == GP_OK ? input->tensor.metadata[GP_BLOB_ARRAY].data : NULL;
        char *label = NULL;
        if (name && asprintf(&label, "%s:%s", item->input, name) < 0)
            label = NULL;
        show(all, label ? label : item->input, input, &input->tensor.desc, status, err);
        free(label);
        if ((status = gp_reader_next_member(input, err)) == GP_OK)
            status = check_layout(input, all->params, err);
    }
}

static int show_all(const gp_listing *listing, const params *p, gp_error *err) {
    inspection all = {p, .files = p->json ? cJSON_CreateArray() : NULL};
    gp_reader input = {0};
    for (const gp_item *item = listing->items; item < listing->items + listing->count; item++) {
        if (item->ignored)
            continue;
        gp_desc desc;
        const int rc = inspect(&input, &desc, item, p, err);
        if ((rc == GP_OK || input.format) && input.format->has_arrays &&
            (input.members || item->part.array))
            show_arrays(&all, item, &input, rc, err);
        else
            show(&all, item->input, &input, &desc, rc, err);
    }
    gp_reader_free(&input);
    if (p->json && gp_print_json(all.files, err) < 0)
        return GP_EMEMORY;
    return !all.failures                   ? GP_EXIT_OK
           : all.usage_errors == all.shown ? GP_EXIT_USAGE
                                           : GP_EXIT_FILE;
}

static int run(const void *opaque, const char **paths, gp_error *err) {
    const params *p = opaque;
    if (gp_check_reading_options(&p->reading, paths, err) < 0)
        return GP_EUSAGE;
    gp_limits_bind(&p->reading.limits);
    gp_job job = p->reading;
    for (job.inputs = paths; paths[job.input_count];)
        job.input_count++;
    gp_listing listing = {0};
    int rc = gp_discover_inputs(&listing, &job, err);
    bool any = false;
    for (size_t i = 0; i < listing.count; i++)
        any |= !listing.items[i].ignored;
    if (rc == GP_OK)
        rc = any ? show_all(&listing, p, err)
                 : GP_FAIL(err, GP_EDATA, "%s holds no image or tensor%s", *paths,
                           job.recursive ? "" : "; -r descends into folders");
    gp_listing_free(&listing);
    return rc;
}

static const char *const examples[] = {"photo.jpg weights.npy", "--json data.bin@f32:1000x128",
                                       NULL};

const gp_command gp_command_info = {
    .name = "info",
    .summary = "Show each file's format, shape, dtype, spacing, colours and metadata",
    .operands = "FILE...",
    .examples = examples,
    .options = options,
    .params_size = sizeof(params),
    .run = run};
