#include "cli/reading.h"

#include "src/io/reader.h"

#include <stdlib.h>

int gp_check_reading_options(const gp_job *job, const char *const *operands, gp_error *err) {
    if (job->raw.rank && job->in_format && job->in_format != &gp_format_raw &&
        job->in_format != &gp_format_tar)
        return GP_FAIL(err, GP_EUSAGE, "--raw and --in-format both say what the files are");
    if ((!job->raw.rank && !job->in_format) || job->files_from)
        return GP_OK;
    if (!*operands)
        return GP_FAIL(err, GP_EUSAGE,
                       "--raw and --in-format describe files, and --grid reads none");
    for (; *operands; operands++) {
        gp_desc own = {0};
        free(gp_split_argument(*operands, &own, &(const char *){NULL}));
        if (!own.rank)
            return GP_OK;
    }
    return GP_FAIL(err, GP_EUSAGE, "%s has no effect, since every file has its own @DTYPE:SHAPE",
                   job->raw.rank ? "--raw" : "--in-format");
}
