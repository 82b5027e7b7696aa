#include "kernels/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void gp_error_set(gp_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void gp_error_prefix(gp_error *err, const char *format, ...) {
    const gp_error cause = *err;
    char context[sizeof err->message / 2]; /* a long path must not push the cause out */
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    gp_error_set(err, "%s: %s", context, cause.message);
}
