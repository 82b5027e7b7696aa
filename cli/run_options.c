/* The options of every run. */
#include "cli/cli.h"

#include "src/formats/raw.h"

#include <ctype.h>
#include <math.h>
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
    const gp_format *format = gp_format_by_extension(text + (*text == '.'));
    if (!format)
        return GP_FAIL(err, GP_EUSAGE, "expected an extension, such as fvecs or u8bin");
    *(const gp_format **)field = format;
    return GP_OK;
}

static int parse_size(const gp_option *option, const char *text, void *field, gp_error *err) {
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
    if (!gp_raw_parse(text, field))
        return GP_FAIL(err, GP_EUSAGE, "expected DTYPE:SHAPE, such as f32:1000x128");
    return GP_OK;
}

static int parse_device(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_device_choice *choice = field;
    const char *number = strncmp(text, "cuda:", 5) == 0 ? text + 5 : "";
    int64_t ordinal = 0;
    if (strcmp(text, "auto") == 0)
        *choice = (gp_device_choice){GP_DEVICE_AUTO, 0};
    else if (strcmp(text, "cpu") == 0)
        *choice = (gp_device_choice){GP_DEVICE_CPU, 0};
    else if (strcmp(text, "cuda") == 0 ||
             (gp_scan_whole(&number, &ordinal) && !*number && ordinal <= INT32_MAX))
        *choice = (gp_device_choice){GP_DEVICE_CUDA, (int)ordinal};
    else
        return GP_FAIL(err, GP_EUSAGE, "expected auto, cpu, cuda or cuda:N");
    return GP_OK;
}

#define AT(field) .offset = offsetof(gp_job, field)

const gp_option gp_run_options[] = {
    {"output", "PATH", "A file, - for standard output, or a folder", gp_parse_text, AT(output),
     .letter = 'o'},
    {"format", "EXT",
     GP_WRITABLE ", where the output's name does not say (default: the input's format, or png)",
     parse_format, AT(format)},
    {"quality", "N", "JPEG quality (default 90)", gp_parse_int, AT(write_options.quality), .low = 1,
     .high = 100},
    {"compression", "N", "From 0, none, to 9 (default: 3 for PNG, 1 for .nii.gz, 0 for MetaImage)",
     gp_parse_int, AT(write_options.compression), .low = 0, .high = 9},
    {"in-place", NULL, "Allow an output to replace an input", gp_parse_flag, AT(in_place)},
    {"dtype", "T",
     "The output's sample type (default: the input's, but f32 for encode and residual)",
     gp_parse_choice, AT(dtype), .choices = gp_dtype_names},
    {"gain", "G", "Write value * G + B; one number or one per channel, such as 1/255",
     gp_parse_numbers, AT(gain)},
    {"bias", "B", "See --gain", gp_parse_numbers, AT(bias)},
    {"layout", "L", "A tensor's axes, as letters of n, d, h, w and c, such as nchw",
     gp_parse_layout, AT(layout)},
    {"out-layout", "L", "The output's axis order, such as chw", gp_parse_layout, AT(out_layout)},
    {"background", "COLOUR",
     "What pads, and shows where alpha is dropped: a name, #rrggbb or "
     "sample values (default white)",
     gp_parse_background, AT(background)},
    {"raw", "DTYPE:SHAPE",
     "The input has no header, as in f32:1000x128; or write "
     "FILE@f32:1000x128",
     gp_parse_raw, AT(raw)},
    {"in-format", "EXT", "What a vector file is where its name does not say, as in a pipe",
     gp_parse_in_format, AT(in_format)},
    {"device", "D", "auto, cpu, cuda or cuda:N (default: $GPUPROC_DEVICE, or auto)", parse_device,
     AT(device)},
    {"threads", "N", "CPU threads (default: the usable cores)", gp_parse_int, AT(threads), .low = 1,
     .high = 4096},
    {"max-memory", "SIZE",
     "Cap the buffers on the host, and those on the GPU, as in 512M (default: what the process may "
     "use)",
     parse_size, AT(max_memory)},
    {"exact", NULL, "Allow only methods that give the same bytes on every device", gp_parse_flag,
     AT(exact)},
    {"report", "FILE", "Write a JSON report with timings; - for standard output", gp_parse_text,
     AT(report)},
    {"repeat", "N", "Run each operation N times and report the median", gp_parse_int, AT(repeat),
     .low = 1, .high = 1000000},
    {0},
};
