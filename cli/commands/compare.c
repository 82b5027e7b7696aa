/* gpuproc compare A B */
#include "src/compare/compare.h"
#include "cli/commands/command.h"
#include "cli/print.h"
#include "cli/reading.h"
#include "cli/run_options.h"
#include "cli/signals.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

static int parse_limit(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_limit *limit = field;
    limit->given = true;
    if (!gp_scan_number(&text, &limit->value) || *text || !isfinite(limit->value) ||
        limit->value < option->low)
        return GP_FAIL(err, GP_EUSAGE, "expected a number%s",
                       option->low < 0 ? "" : " of 0 or more");
    return GP_OK;
}

static int parse_share(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_limit *limit = field;
    limit->given = gp_scan_number(&text, &limit->value);
    limit->percent = *text == '%';
    if (!limit->given || text[limit->percent] || !isfinite(limit->value) || limit->value < 0 ||
        (limit->percent ? limit->value > 100 : limit->value != floor(limit->value)))
        return GP_FAIL(err, GP_EUSAGE, "expected a count or a percentage, such as 20 or 0.1%%");
    return GP_OK;
}

static int parse_fraction(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_limit *limit = field;
    limit->given = true;
    return gp_parse_real(option, text, &limit->value, err);
}

static int parse_region(const gp_option *option, const char *text, void *field, gp_error *err) {
    gp_regions *regions = field;
    if (regions->count == GP_MOST_REGIONS)
        return GP_FAIL(err, GP_EUSAGE, "there may be up to %d; draw the rest in a --mask",
                       GP_MOST_REGIONS);
    gp_crop *region = &regions->all[regions->count++];
    if (gp_parse_crop(option, text, region, err) < 0 || !region->placed)
        return GP_FAIL(err, GP_EUSAGE, "expected WxH+X+Y, such as 200x40+600+0");
    return GP_OK;
}

#define AT(field) .offset = offsetof(gp_comparison, field)

static const gp_option options[] = {
    {"atol", "E", "A sample differs when |a - b| > E + R * |b| (default 0)", parse_limit, AT(atol)},
    {"rtol", "R", "See --atol (default 0)", parse_limit, AT(rtol)},
    {"max-differing", "N[%]",
     "How many samples of a file may differ, or pixels under --perceptual and --shift (default 0)",
     parse_share, AT(max_differing)},
    {"min-psnr", "DB", "The least PSNR; given alone, it replaces the test of each sample",
     parse_limit, AT(min_psnr), .low = -DBL_MAX},
    {"min-ssim", "S", "The least mean SSIM, such as 0.99; it replaces that test too",
     parse_fraction, AT(min_ssim), .low = -1, .high = 1},
    {"max-flip", "F", "The greatest mean FLIP error, such as 0.01; it replaces that test too",
     parse_fraction, AT(max_flip), .high = 1},
    {"perceptual", "[T]",
     "Count the pixels that look different, as pixelmatch does with this threshold (default 0.1)",
     parse_fraction, AT(perceptual), .implied = "0.1", .high = 1},
    {"shift", "N", "A pixel may match one up to so many away", gp_parse_int, AT(shift),
     .high = GP_MOST_SHIFT},
    {"ignore", "WxH+X+Y", "Leave out this region; give it once for each", parse_region, AT(ignored),
     .repeats = true},
    {"mask", "FILE", "Leave out the pixels where this picture is not 0", gp_parse_text, AT(mask)},
    {"peak", "P",
     "The peak of the PSNR and of SSIM (default: white for a picture, and otherwise the range of "
     "B)",
     gp_parse_real, AT(peak), .low = FLT_MIN, .high = FLT_MAX},
    {"ignore-dtype", NULL, "Compare the values of files whose dtypes differ", gp_parse_flag,
     AT(ignore_dtype)},
    {"ignore-extension", NULL, "In folders, pair x.png with x.npy where neither has a namesake",
     gp_parse_flag, AT(ignore_extension)},
    {"diff", "PATH", "Draw where the files differ, for failures only: a .png, or a folder",
     gp_parse_text, AT(diff)},
    {"html", "FILE", "Write one page that shows the failures, the worst first", gp_parse_text,
     AT(html)},
    {"update", NULL, "Copy A over B where they differ or B is missing; nothing is deleted",
     gp_parse_flag, AT(update)},
    {"junit", "FILE", "Write JUnit XML; - for standard output", gp_parse_text, AT(junit)},
    {"report", "FILE", "Write a JSON report; - for standard output", gp_parse_text, GP_JOB(report)},
    GP_READING_OPTIONS,
    GP_DEVICE_OPTION,
    GP_RESOURCE_OPTIONS,
    {0},
};

static bool is_dash(const char *path) {
    return path && strcmp(path, "-") == 0;
}

static FILE *results_file(const gp_comparison *c) {
    return is_dash(c->diff) || is_dash(c->junit) || is_dash(c->html) || is_dash(c->reading.report)
               ? stderr
               : stdout;
}

static void on_result(const gp_comparison *c, const gp_compare_result *result) {
    const gp_pair *pair = result->pair;
    for (int side = 0; side < GP_SIDES; side++)
        gp_print_warning(pair->paths[side], result->warnings[side]);
    if (result->status == GP_PAIR_FAILED)
        gp_print_error(NULL, &result->summary);
    if (result->output_error.message[0])
        gp_print_error(pair->name, &result->output_error);
    FILE *file = results_file(c);
    if (result->status == GP_PAIR_DIFFERENT ||
        (result->status == GP_PAIR_OK && result->summary.message[0] && file == stdout)) {
        fputs(result->updated                       ? (pair->paths[GP_B] ? "UPDATED " : "ADDED ")
              : result->status == GP_PAIR_DIFFERENT ? "DIFFERENT "
                                                    : "ok ",
              file);
        gp_print_safely(file, pair->name);
        fputs(": ", file);
        gp_print_safely(file, result->summary.message);
        fputc('\n', file);
    }
}

static int run(const void *params, const char **operands, gp_error *err) {
    gp_comparison comparison = *(const gp_comparison *)params;
    const gp_comparison *c = &comparison;
    if (!operands[GP_B] || operands[GP_SIDES])
        return GP_FAIL(err, GP_EUSAGE, "compare takes two files or two folders");
    if (is_dash(operands[GP_A]) && is_dash(operands[GP_B]))
        return GP_FAIL(err, GP_EUSAGE, "standard input cannot be both files");
    if (is_dash(c->diff) && isatty(STDOUT_FILENO))
        return GP_FAIL(err, GP_EUSAGE, "--diff - would print binary data");
    if (c->perceptual.given && (c->atol.given || c->rtol.given))
        return GP_FAIL(err, GP_EUSAGE,
                       "--perceptual has its own threshold, so --atol and --rtol have no effect");
    if (gp_check_reading_options(&c->reading, operands, err) < 0 ||
        gp_device_from_environment(&comparison.reading.device, err) < 0)
        return GP_EUSAGE;
    gp_clean_up_on_signals();
    gp_compare_totals totals = {0};
    const int rc = gp_compare(c, operands, on_result, &totals, err);
    if (rc < 0)
        return rc;
    const int64_t *pairs = totals.pairs;
    if (isatty(STDERR_FILENO) && fflush(stdout) == 0)
        fprintf(stderr,
                "%" PRId64 " ok, %" PRId64 " different, %" PRId64 " failed, %" PRId64
                " skipped in %.2f s\n",
                pairs[GP_PAIR_OK], pairs[GP_PAIR_DIFFERENT], pairs[GP_PAIR_FAILED],
                pairs[GP_PAIR_SKIPPED], totals.wall_ms / 1000);
    if (totals.usage_errors == pairs[GP_PAIR_OK] + pairs[GP_PAIR_DIFFERENT] + pairs[GP_PAIR_FAILED])
        return GP_EXIT_USAGE;
    return pairs[GP_PAIR_FAILED] || totals.output_failed ? GP_EXIT_FILE
           : pairs[GP_PAIR_DIFFERENT] > totals.updated   ? GP_EXIT_DIFFERENT
                                                         : GP_EXIT_OK;
}

static const char *const examples[] = {"out/ golden/ --diff failures/ --junit results.xml",
                                       "out/ golden/ --perceptual --html report.html",
                                       "out/ golden/ --max-flip 0.01 --update",
                                       "a.npy b.npy --atol 1e-5 --rtol 1e-4",
                                       "small.jpg reference.png --min-psnr 40",
                                       "out.png golden.png --atol 1 --max-differing 0.1%",
                                       NULL};

const gp_command gp_command_compare = {
    .name = "compare",
    .summary = "Check a file or a folder, A, against a reference, B; exit with 1 if they differ",
    .operands = "A B",
    .examples = examples,
    .options = options,
    .params_size = sizeof(gp_comparison),
    .run = run};
