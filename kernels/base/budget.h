/* How much of the machine a thread may use. */
#ifndef GP_KERNELS_BASE_BUDGET_H
#define GP_KERNELS_BASE_BUDGET_H

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A context's limits. Each is 0 for its default. */
typedef struct gp_limits {
    int64_t max_memory, max_pixels;
    int threads;
} gp_limits;

/* Allocations lie too deep to be handed a context, so each thread names the limits that it works
 * under. Pools and pipelines pass them on to their threads. NULL stands for the defaults. */
void gp_limits_bind(const gp_limits *limits);
const gp_limits *gp_limits_current(void);

/* The threads that the current limits allow. */
int gp_limits_threads(void);

/* The limit that mapped files count against too: --max-memory, or else `ulimit -v`, or else 0. */
int64_t gp_memory_cap(void);

/* From now on the calling thread's budgets are one of so many equal shares. */
void gp_memory_set_shares(int count);

/* Its share of memory that all those threads use together. */
int64_t gp_memory_share_of(int64_t bytes);

/* Its share of the threads, by that count; at least 1. */
int gp_limits_own_threads(void);

/* Whether, since that call, this thread was refused memory that the whole budget might give. */
bool gp_memory_share_fell_short(void);

/* What a whole run may take of the host's memory, given the most that it could want. */
int64_t gp_memory_budget(int64_t wanted);

/* Whether one thing of this size, which the whole job shares, would leave the pieces too little. */
bool gp_memory_is_crowded_by(int64_t bytes);

/* A run's budget on a device that has this much. */
int64_t gp_memory_budget_of(int64_t available);

/* Fails, saying that `bytes` of `kind`, such as "GPU memory", are more than the budget. */
int gp_memory_refuse(int64_t bytes, int64_t budget, const char *kind, gp_error *err);

/* Fails if one allocation is beyond the budget by itself; a later page fault would kill the
 * process. Small ones pass unless the budget is shared, so that a run can say what it needs in all.
 */
int gp_memory_check(int64_t bytes, gp_error *err);

#endif
