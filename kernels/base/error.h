/* Errors are returned, never printed: a negative status and a message for the user. */
#ifndef GP_KERNELS_BASE_ERROR_H
#define GP_KERNELS_BASE_ERROR_H

/* Each failure is the negative of the exit status that it leads to. */
enum { GP_OK = 0, GP_EUSAGE = -2, GP_EDATA = -3, GP_EDEVICE = -4 };

typedef struct gp_error {
    char message[1024];
} gp_error;

__attribute__((format(printf, 2, 3))) void gp_error_set(gp_error *err, const char *format, ...);

/* Puts "context: " before the message. */
__attribute__((format(printf, 2, 3))) void gp_error_prefix(gp_error *err, const char *format, ...);

/* Returns `status`. If that is a failure, puts "what name: " before its message. */
static inline int gp_error_context(gp_error *err, int status, const char *what, const char *name) {
    if (status < 0)
        gp_error_prefix(err, "%s %s", what, name);
    return status;
}

/* Sets the message and yields `status`. A macro, so that static analysis sees the failure. */
#define GP_FAIL(err, status, ...) (gp_error_set((err), __VA_ARGS__), (status))
#define GP_FAIL_MEMORY(err) GP_FAIL((err), GP_EDATA, "out of memory")

#endif
