/* Jobs that run side by side must behave as if they ran in turn. So a job waits for the earlier
 * ones if it reads what they write, or writes what they read or write. */
#ifndef GP_BATCH_INPUTS_FILE_ORDER_H
#define GP_BATCH_INPUTS_FILE_ORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gp_file_order gp_file_order;

/* Set the first member, and zero the rest. It may be the first member of the caller's struct. */
struct gp_file_order {
    void (*run_earlier)(gp_file_order *order); /* It calls gp_file_order_clear. */

    void *earlier;           /* a tree of the files that the waiting jobs use */
    struct gp_file_use *own; /* those of the job that is being listed */
    bool stale;              /* Earlier jobs have run since some of those were noted. */
    bool exclusive; /* Not all of that job's files were noted, so no later one may join it. */
    int64_t operand_bytes; /* of the files that the waiting jobs have loaded */
};

typedef enum gp_file_access { GP_READS, GP_LOADS, GP_WRITES } gp_file_access;

/* Comes before the job looks at the file, and returns when it may. `order` and `path` may be NULL.
 */
void gp_file_order_await(gp_file_order *order, const char *path, gp_file_access access);

/* The same for a job whose files are not known beforehand, or are too many to note. */
void gp_file_order_await_all(gp_file_order *order);

/* Ends the listing of a job, which `waits` to be run unless it has failed. */
void gp_file_order_settle(gp_file_order *order, bool waits);

/* Forgets the jobs that were waiting. */
void gp_file_order_clear(gp_file_order *order);

#endif
