/* The options of every run. */
#include "cli/run_options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int parse_format(const gp_option *option, const char *text, void *field, gp_error *err) {
    text += *text == '.';
    if (!gp_format_writes(gp_format_by_extension(text)))
        return GP_FAIL(err, GP_EUSAGE, "expected " GP_WRITABLE);
    *(const char **)field = text;
    return GP_OK;
}

int gp_parse_in_format(const gp_option *option, const char *text, void *field, gp_error *err) {
    const gp_format *format =
        strcmp(text, "tar") == 0 ? &gp_format_tar : gp_format_by_extension(text + (*text == '.'));
    if (!format)
        return GP_FAIL(err, GP_EUSAGE, "expected an extension, such as fvecs or u8bin");
    *(const gp_format **)field = format;
    return GP_OK;
}

int gp_parse_size(const gp_option *option, const char *text, void *field, gp_error *err) {
    static const char units[] = "KMGT";
    double bytes = 0;
    const bool is_number = gp_scan_number(&text, &bytes);
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        text += 1 + (strcasecmp(text + 1, "iB") == 0);
    }
    if (!is_number || (*text && strcasecmp(text, "B") != 0) || !(bytes >= 1024 && bytes <= 0x1p62))
        return GP_FAIL(err, GP_EUSAGE, "expected a size of 1K or more, such as 512M or 2G");
    *(int64_t *)field = (int64_t)bytes;
    return GP_OK;
}

int gp_parse_count(const gp_option *option, const char *text, void *field, gp_error *err) {
    double count = 0;
    if (!gp_scan_number(&text, &count) || *text || !(count >= 1 && count <= 0x1p62) ||
        count != floor(count))
        return GP_FAIL(err, GP_EUSAGE, "expected a whole number of 1 or more, such as 50e6");
    *(int64_t *)field = (int64_t)count;
    return GP_OK;
}

int gp_parse_layout(const gp_option *option, const char *text, void *field, gp_error *err) {
    bool valid = *text != '\0';
    for (const char *letter = text; *letter; letter++)
        valid = valid && strchr("ndhwc", *letter) && !strchr(letter + 1, *letter);
    if (!valid)
        return GP_FAIL(err, GP_EUSAGE, "expected letters of n, d, h, w and c, each at most once");
    *(const char **)field = text;
    return GP_OK;
}

int gp_parse_raw(const gp_option *option, const char *text, void *field, gp_error *err) {
    if (!gp_desc_parse(text, field))
        return GP_FAIL(err, GP_EUSAGE, "expected DTYPE:SHAPE, such as f32:1000x128");
    return GP_OK;
}

static bool scan_ordinals(const char *text, gp_device_choice *choice) {
    for (int64_t ordinal;
         choice->count < GP_MAX_GPUS && gp_scan_whole(&text, &ordinal) && ordinal <= INT32_MAX;) {
        choice->ordinals[choice->count++] = (int)ordinal;
        if (*text != ',')
            return !*text;
        text++;
    }
    return false;
}

int gp_parse_device(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_device_choice *choice = field;
    *choice = (gp_device_choice){.kind = GP_DEVICE_CUDA, .given = true};
    if (strcmp(text, "auto") == 0)
        choice->kind = GP_DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        choice->kind = GP_DEVICE_CPU;
    else if (strcmp(text, "cuda") == 0)
        choice->count = 1;
    else if (strcmp(text, "cuda:all") != 0 &&
             !(strncmp(text, "cuda:", 5) == 0 && scan_ordinals(text + 5, choice)))
        return GP_FAIL(err, GP_EUSAGE, "expected auto, cpu, cuda, cuda:N, cuda:N,M or cuda:all");
    return GP_OK;
}

int gp_device_from_environment(gp_device_choice *device, gp_error *err) {
    const char *text = getenv("GPUPROC_DEVICE");
    const int rc =
        text && *text && !device->given ? gp_parse_device(NULL, text, device, err) : GP_OK;
    if (rc < 0)
        gp_error_prefix(err, "GPUPROC_DEVICE '%s'", text);
    return rc;
}

static int parse_shard(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_shard *shard = field;
    if (!gp_scan_whole(&text, &shard->index) || *text++ != '/' ||
        !gp_scan_whole(&text, &shard->count) || *text || shard->index >= shard->count)
        return GP_FAIL(err, GP_EUSAGE, "expected K/N with K from 0 to N - 1, such as 0/8");
    return GP_OK;
}

static int parse_channels(const gp_option *option, const char *text, void *field, gp_error *err) {
    static const int counts[] = {1, 3, 4};
    int choice = 0;
    const int rc = strcmp(text, "gray") == 0 ? GP_OK : gp_parse_choice(option, text, &choice, err);
    *(int *)field = counts[choice];
    return rc;
}

static const char *const channel_names[] = {"grey", "rgb", "rgba", NULL};
static const char *const metadata_names[] = {"safe", "all", "none", NULL};
static const char *const decoder_names[] = {"auto", "cpu", "cuda", NULL};

/* These belong to the output that they are typed with, where --also gives several. */
#define OUTPUT(field) .offset = offsetof(gp_job, field)

const gp_option gp_run_options[] = {
    {"output", "PATH",
     "A file, - for standard output, a folder, a .tar, or a template such as "
     "out/{dir}/{stem}-small.webp",
     gp_parse_text, OUTPUT(output), .letter = 'o'},
    {"format", "EXT",
     GP_WRITABLE ", where the output's name does not say (default: the input's format, or png)",
     parse_format, OUTPUT(format),
     .hints = "jpg png tif webp avif jxl exr npy npz safetensors raw fits nii.gz mha fvecs fbin"},
    {"quality", "N", "Quality of JPEG, WebP, AVIF and JPEG XL (default 90)", gp_parse_int,
     OUTPUT(write_options.quality), .low = 1, .high = 100},
    {"progressive", NULL, "Write progressive JPEG", gp_parse_flag,
     OUTPUT(write_options.progressive)},
    {"lossless", NULL,
     "Write WebP, AVIF or JPEG XL without loss (default: if the input is lossless and there is no "
     "--quality)",
     gp_parse_flag, OUTPUT(write_options.lossless)},
    {"compression", "N",
     "From 0, none, to 9 (default: 1 for PNG, lossless WebP and .nii.gz; 3 for lossless JPEG XL; 4 "
     "for OpenEXR; 0 for .npz and MetaImage; a "
     "TIFF follows its input)",
     gp_parse_int, OUTPUT(write_options.compression), .low = 0, .high = 9},
    {"metadata", "M",
     "What an output keeps; safe drops a photo's location, a patient's details, serial numbers and "
     "previews (default: safe, or all for a file that is replaced)",
     gp_parse_choice, OUTPUT(metadata), .choices = metadata_names},
    {"in-place", NULL,
     "Allow an output to replace its input, if nothing is lost; without -o, each file replaces "
     "itself",
     gp_parse_flag, GP_JOB(in_place)},
    {"force", NULL, "Let --in-place lose frames, metadata or whatever else the output cannot hold",
     gp_parse_flag, GP_JOB(force)},
    {"recursive", NULL, "Descend into folders, and mirror them in the output", gp_parse_flag,
     GP_JOB(recursive), .letter = 'r'},
    {"files-from", "FILE", "Read the inputs' names from a file or -, split by newlines or NULs",
     gp_parse_text, GP_JOB(files_from)},
    {"skip-existing", NULL, "Pass over inputs whose output exists, to resume a job", gp_parse_flag,
     GP_JOB(skip_existing)},
    {"shard", "K/N", "Do only part K of N, from 0, by a hash of each relative path", parse_shard,
     GP_JOB(shard)},
    {"stack", NULL, "Write all the results as one .npy with a new first axis", gp_parse_flag,
     OUTPUT(stack)},
    {"index", "FILE", "With --stack, write each row's path, class and class id as CSV",
     gp_parse_text, OUTPUT(index)},
    {"drop-failed", NULL,
     "Write the stack or the .tar even if files fail; the report gives each file's row",
     gp_parse_flag, GP_JOB(drop_failed)},
    {"channels", "C", "Convert images to these channels on reading", parse_channels,
     OUTPUT(ops.channels), .choices = channel_names},
    {"colour", "SPACE", "Convert pictures to srgb, or to the space of an ICC profile's file",
     gp_parse_text, OUTPUT(ops.colour), .hints = "srgb"},
    {"frame", "N", "Take only this frame of an animation or page of a TIFF, from 0", gp_parse_int,
     GP_JOB(frame), .low = 0, .high = INT32_MAX},
    {"no-auto-orient", NULL, "Take a photograph's pixels as stored, without turning them upright",
     gp_parse_flag, GP_JOB(unturned)},
    {"labels", NULL,
     "The samples are class numbers, as in a mask: never mix or scale them, and read a palette's "
     "indices",
     gp_parse_flag, GP_JOB(ops.labels)},
    {"missing", "V",
     "Samples of this value, or nan, were not measured and get no weight (default: what the file "
     "declares; none ignores that)",
     gp_parse_missing, GP_JOB(ops.missing), .hints = "nan none"},
    {"dtype", "T",
     "The output's sample type (default: the input's or an elastix file's, but f32 for encode, "
     "residual and kernels that do not sum to 1)",
     gp_parse_choice, OUTPUT(ops.dtype), .choices = gp_dtype_names},
    {"rescale", NULL,
     "Take each input's white to the output's: an integer type's largest value, or 1. It comes "
     "before --gain",
     gp_parse_flag, OUTPUT(ops.rescale)},
    {"gain", "G", "Write value * G + B; one number or one per channel, such as 1/255",
     gp_parse_numbers, OUTPUT(ops.gain)},
    {"bias", "B", "See --gain", gp_parse_numbers, OUTPUT(ops.bias)},
    {"mean", "M", "Write (value - M) / S as floats, after --rescale; one number or one per channel",
     gp_parse_numbers, OUTPUT(mean)},
    {"std", "S", "See --mean", gp_parse_numbers, OUTPUT(std)},
    {"out-layout", "L", "The output's axis order, such as chw", gp_parse_layout,
     OUTPUT(ops.out_layout), .hints = "chw hwc nchw nhwc"},
    {"background", "COLOUR",
     "What pads, fills warp's corners and shows where alpha is dropped: a name, #rrggbb or "
     "numbers such as 114,114,114 (default white, but warp's corners are black)",
     gp_parse_background, OUTPUT(ops.background), .hints = "white black grey transparent"},
    GP_READING_OPTIONS,
    GP_DEVICE_OPTION,
    {"jpeg-decoder", "D", "Where JPEG is decoded (default auto: wherever it is done sooner)",
     gp_parse_choice, GP_JOB(jpeg_decoder), .choices = decoder_names},
    {"png-decoder", "D", "Where PNG is decoded (default auto: wherever it is done sooner)",
     gp_parse_choice, GP_JOB(png_decoder), .choices = decoder_names},
    GP_RESOURCE_OPTIONS,
    {"exact", NULL, "Allow only methods that give the same bytes on every device", gp_parse_flag,
     GP_JOB(ops.exact)},
    {"fast", NULL,
     "Allow decoding a JPEG at a reduced scale before resize, which changes samples slightly",
     gp_parse_flag, GP_JOB(fast)},
    {"report", "FILE", "Write a JSON report with timings; - for standard output", gp_parse_text,
     GP_JOB(report)},
    {"repeat", "N", "Run each operation N times and report the median", gp_parse_int,
     GP_JOB(repeat), .low = 1, .high = 1000000},
    {0},
};
