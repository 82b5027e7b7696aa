/* The options that are not an operation's own. */
#ifndef GP_CLI_RUN_OPTIONS_H
#define GP_CLI_RUN_OPTIONS_H

#include "src/batch/job/job.h"

/* The options of every run, over a gp_job. */
extern const gp_option gp_run_options[];

gp_option_parser gp_parse_layout;    /* const char * */
gp_option_parser gp_parse_in_format; /* const gp_format * */
gp_option_parser gp_parse_raw;       /* gp_desc */
gp_option_parser gp_parse_size;      /* int64_t, in bytes */
gp_option_parser gp_parse_count;     /* int64_t */
gp_option_parser gp_parse_device;    /* gp_device_choice */

/* Takes $GPUPROC_DEVICE, unless a device has been given. */
int gp_device_from_environment(gp_device_choice *device, gp_error *err);

/* The rows of every subcommand that reads files, over a struct that starts with a gp_job. */
#define GP_JOB(field) .offset = offsetof(gp_job, field), .shared = true
// clang-format off
#define GP_READING_OPTIONS                                                                         \
    {"layout", "L", "A tensor's axes, as letters of n, d, h, w and c, such as nchw",               \
     gp_parse_layout, GP_JOB(layout), .hints = "hw hwc chw nhw nhwc nchw dhw ncdhw"},              \
    {"raw", "DTYPE:SHAPE",                                                                         \
     "The input has no header, as in f32:1000x128; or write FILE@f32:1000x128",                    \
     gp_parse_raw, GP_JOB(raw)},                                                                   \
    {"in-format", "EXT", "What a vector file or a tar is, where its name does not say, as in a pipe",        \
     gp_parse_in_format, GP_JOB(in_format)},                                                       \
    {"max-pixels", "N", "Refuse to decode a file with more pixels, as in 50e6 (default 4e9)",      \
     gp_parse_count, GP_JOB(limits.max_pixels)}
#define GP_DEVICE_OPTION                                                                           \
    {"device", "D",                                                                                \
     "auto, cpu, cuda, cuda:N, cuda:N,M or cuda:all (default: $GPUPROC_DEVICE, or auto: "          \
     "whichever is done sooner)",                                                                  \
     gp_parse_device, GP_JOB(device), .hints = "auto cpu cuda"}
#define GP_RESOURCE_OPTIONS                                                                        \
    {"threads", "N", "CPU threads (default: the usable cores)", gp_parse_int, GP_JOB(limits.threads),     \
     .low = 1, .high = 4096},                                                                      \
    {"max-memory", "SIZE",                                                                         \
     "Cap the buffers on each device, as in 512M (default: what the process may use)",             \
     gp_parse_size, GP_JOB(limits.max_memory)}
// clang-format on

#endif
