#include "kernels/base/budget.h"

#include "kernels/base/host.h"
#include "kernels/base/size.h"

#include <math.h>
#include <stdio.h>

enum { ALWAYS_AVAILABLE = 4 << 20, ALWAYS_TRIED = 64 << 20 };

static const gp_limits defaults;
static _Thread_local const gp_limits *current = &defaults;
static _Thread_local int shares = 1;
static _Thread_local bool fell_short;

void gp_limits_bind(const gp_limits *limits) {
    current = limits ? limits : &defaults;
}

const gp_limits *gp_limits_current(void) {
    return current;
}

int gp_limits_threads(void) {
    return current->threads ? current->threads : gp_host_cores();
}

int64_t gp_memory_cap(void) {
    const int64_t space = gp_host_address_space();
    return current->max_memory || space == INT64_MAX ? current->max_memory : space;
}

void gp_memory_set_shares(int count) {
    shares = count;
    fell_short = false;
}

int64_t gp_memory_share_of(int64_t bytes) {
    return bytes / shares;
}

int gp_limits_own_threads(void) {
    return (int)gp_max(gp_limits_threads() / shares, 1);
}

bool gp_memory_share_fell_short(void) {
    return fell_short;
}

int64_t gp_memory_budget_of(int64_t available) {
    const int64_t usable = available - available / 8; /* the rest is for the program and others */
    return (current->max_memory ? gp_min(current->max_memory, usable) : usable) / shares;
}

int64_t gp_memory_budget(int64_t wanted) {
    /* Asking the system takes longer than a small file does. */
    return gp_memory_budget_of(wanted <= ALWAYS_AVAILABLE ? INT64_MAX : gp_host_memory());
}

bool gp_memory_is_crowded_by(int64_t bytes) {
    return bytes / shares > gp_memory_budget(bytes) / 4;
}

typedef struct size_text {
    char text[32];
} size_text;

/* As --max-memory reads it, to two digits or more. */
static size_text describe(int64_t bytes, double (*to_whole)(double)) {
    const char *unit = "KMGT";
    double amount = (double)bytes / 1024;
    for (; unit[1] && (amount >= 10240 || (amount >= 1024 && fmod(amount, 1024) == 0)); unit++)
        amount /= 1024;
    size_text size;
    snprintf(size.text, sizeof size.text, "%.0f%c", to_whole(amount), *unit);
    return size;
}

int gp_memory_refuse(int64_t bytes, int64_t budget, const char *kind, gp_error *err) {
    fell_short = shares > 1;
    return GP_FAIL(err, GP_EMEMORY, "needs %s of %s, but %s %s", describe(bytes, ceil).text, kind,
                   budget == current->max_memory ? "--max-memory is" : "there is only",
                   describe(budget, floor).text);
}

int gp_memory_check(int64_t bytes, gp_error *err) {
    const int64_t budget = gp_memory_budget(bytes);
    return bytes <= gp_max(budget, shares > 1 ? 0 : ALWAYS_TRIED)
               ? GP_OK
               : gp_memory_refuse(bytes, budget, "memory or more", err);
}
