#include "src/run/loss.h"

int gp_loss_check(const gp_omissions *omissions, gp_error *err) {
    char lost[sizeof omissions->names + 16] = "";
    char *end = lost;
    for (int kind = 0; kind < GP_OMISSION_KINDS; kind++) {
        if (*omissions->names[kind])
            end = stpcpy(stpcpy(end, end > lost ? ", " : ""), omissions->names[kind]);
    }
    if (!*lost)
        return GP_OK;
    return GP_FAIL(err, GP_EDATA, "--in-place would lose %s; write elsewhere, or give --force",
                   lost);
}
