#include "src/batch/inputs/file_order.h"

#include "src/core/path.h"
#include "src/io/atomic_file.h"

#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct gp_file_use {
    gp_file_id id;
    struct gp_file_use *next;
    bool writes;
    int64_t loaded;
    char path[];
} gp_file_use;

/* False for what cannot be told apart, such as a folder or a pipe. So is an input that is missing,
 * which an earlier job may be about to make as a file or as a folder. */
static bool identify(gp_file_use *use, gp_file_access access) {
    struct stat status;
    free(use->id.memory);
    use->id = (gp_file_id){0};
    if (strcmp(use->path, "-") == 0)
        return false;
    if (stat(use->path, &status) != 0)
        return use->writes && gp_output_identify(use->path, &use->id);
    use->id = (gp_file_id){status.st_dev, status.st_ino, .name = ""};
    use->loaded += access == GP_LOADS ? status.st_size : 0;
    return S_ISREG(status.st_mode);
}

static void free_use(void *use) {
    free(((gp_file_use *)use)->id.memory);
    free(use);
}

void gp_file_order_await_all(gp_file_order *order) {
    if (order && !order->exclusive) {
        order->run_earlier(order);
        order->exclusive = true;
    }
}

void gp_file_order_await(gp_file_order *order, const char *path, gp_file_access access) {
    if (!order || !path || order->exclusive)
        return;
    gp_file_use *use = calloc(1, sizeof *use + strlen(path) + 1);
    if (use) {
        memcpy(use->path, path, strlen(path) + 1);
        use->writes = access == GP_WRITES;
        use->next = order->own;
        order->own = use;
    }
    if (!use || !identify(use, access)) {
        order->run_earlier(order);
        order->exclusive = !use || !identify(use, access);
        return;
    }
    gp_file_use *const *earlier =
        (gp_file_use *const *)tfind(use, &order->earlier, gp_file_id_order);
    if (earlier && (use->writes || (*earlier)->writes))
        order->run_earlier(order);
}

/* Takes the use over. */
static bool remember(gp_file_order *order, gp_file_use *use) {
    order->operand_bytes += use->loaded;
    gp_file_use *const *entry =
        !order->stale || identify(use, GP_READS)
            ? (gp_file_use *const *)tsearch(use, &order->earlier, gp_file_id_order)
            : NULL;
    if (entry)
        (*entry)->writes |= use->writes;
    if (!entry || *entry != use)
        free_use(use);
    return entry;
}

void gp_file_order_settle(gp_file_order *order, bool waits) {
    for (gp_file_use *use; (use = order->own);) {
        order->own = use->next;
        if (waits && !order->exclusive)
            order->exclusive = !remember(order, use);
        else
            free_use(use);
    }
    order->stale = false;
    order->exclusive &= waits;
}

void gp_file_order_clear(gp_file_order *order) {
    tdestroy(order->earlier, free_use);
    order->earlier = NULL;
    order->stale = order->own;
    order->exclusive = false;
    order->operand_bytes = 0;
}
