#include "kernels/base/cgroup.h"

#include "kernels/base/size.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The process's group in the hierarchy that has one controller. */
typedef struct group {
    const char *controller;
    int version; /* 0 if there is no such hierarchy */
    char path[PATH_MAX];
} group;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Reads the number after `key` on the first line that starts with it, divided by the next number if
 * there is one. "max", -1 and a missing file all mean no limit. */
static int64_t read_limit(const char *folder, const char *name, const char *key) {
    FILE *file = open_in(folder, name);
    if (!file)
        return INT64_MAX;
    char line[128];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    char *rest = NULL;
    const int64_t amount = found ? strtoll(line + strlen(key), &rest, 10) : 0;
    if (amount <= 0)
        return INT64_MAX;
    const int64_t period = strtoll(rest, NULL, 10);
    return period > 0 ? (amount - 1) / period + 1 : amount;
}

static int64_t limit_of_folder(const group *g, const char *folder) {
    const bool memory = strcmp(g->controller, "memory") == 0;
    if (g->version == 2)
        return memory ? gp_min(read_limit(folder, "memory.max", ""),
                               read_limit(folder, "memory.high", ""))
                      : read_limit(folder, "cpu.max", "");
    if (memory)
        return read_limit(folder, "memory.limit_in_bytes", "");
    const int64_t quota = read_limit(folder, "cpu.cfs_quota_us", "");
    const int64_t period = quota < INT64_MAX ? read_limit(folder, "cpu.cfs_period_us", "") : quota;
    return period < INT64_MAX ? (quota - 1) / period + 1 : INT64_MAX;
}

/* Takes `list` apart at its commas. */
static bool is_listed(const char *word, char *list) {
    while (list) {
        if (strcmp(strsep(&list, ","), word) == 0)
            return true;
    }
    return false;
}

/* Each line is NUMBER:CONTROLLERS:PATH. Version 2 has the controllers that no other line names. */
static void find_group(group *g, FILE *groups) {
    char *line = NULL;
    for (size_t room = 0; g->version != 1 && getline(&line, &room, groups) > 0;) {
        char *path = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (!path || *path != '/' || strlen(path) >= sizeof g->path)
            continue;
        const int version = !*controllers ? 2 : is_listed(g->controller, controllers);
        if (version) {
            g->version = version;
            snprintf(g->path, sizeof g->path, "%s", path);
        }
    }
    free(line);
}

/* The kernel writes blanks and backslashes in a mount's paths as three octal digits. */
static char *unescape(char *text) {
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return text;
}

/* Whether a line of mountinfo mounts the group's hierarchy. If so, `top` is the group that is seen
 * at `point`. The line is ID PARENT DEVICE TOP POINT OPTIONS... - TYPE SOURCE CONTROLLERS. */
static bool parse_mount(const group *g, char *line, const char **top, const char **point) {
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (strcmp(type, g->version == 2 ? "cgroup2" : "cgroup") != 0 ||
        (g->version == 1 && !is_listed(g->controller, strsep(&tail, " \n"))))
        return false;
    char *fields[5];
    for (int i = 0; i < GP_COUNT(fields); i++) {
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    }
    *top = unescape(fields[3]);
    *point = unescape(fields[4]);
    return true;
}

/* The rest of the group's path after `top`, or NULL if the group does not lie below that. A group
 * outside the process's cgroup namespace starts with "/..". */
static const char *path_below(const group *g, const char *top) {
    const size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(g->path, top, length) != 0)
        return NULL;
    const char *rest = g->path + length;
    if ((*rest && *rest != '/') || strcmp(rest, "/..") == 0 || strstr(rest, "/../"))
        return NULL;
    return strcmp(rest, "/") == 0 ? "" : rest;
}

/* Goes up from `folder` to the mount point, which is its first `mount_length` bytes. */
static int64_t limit_up_from(const group *g, char *folder, size_t mount_length) {
    int64_t limit = limit_of_folder(g, folder);
    for (char *slash; (slash = strrchr(folder + mount_length, '/'));) {
        *slash = '\0';
        limit = gp_min(limit, limit_of_folder(g, folder));
    }
    return limit;
}

int64_t gp_cgroup_limit(const char *root, const char *controller, FILE *groups, FILE *mounts) {
    group g = {.controller = controller};
    find_group(&g, groups);
    int64_t limit = INT64_MAX;
    char *line = NULL;
    /* A host may have thousands of mounts, so this stops at one that shows the whole hierarchy. */
    bool whole = false;
    for (size_t room = 0; g.version && !whole && getline(&line, &room, mounts) > 0;) {
        const char *top;
        const char *point;
        const char *below = parse_mount(&g, line, &top, &point) ? path_below(&g, top) : NULL;
        char folder[PATH_MAX];
        if (!below || snprintf(folder, sizeof folder, "%s%s%s", root, point, below) >= PATH_MAX)
            continue;
        const bool partial = strcmp(top, "/") != 0;
        whole = !partial && access(folder, F_OK) == 0;
        /* Version 1 also tells the memory limit of the groups that a container cannot see. */
        if (partial && g.version == 1 && strcmp(controller, "memory") == 0)
            limit = gp_min(limit, read_limit(folder, "memory.stat", "hierarchical_memory_limit "));
        limit = gp_min(limit, limit_up_from(&g, folder, strlen(root) + strlen(point)));
    }
    free(line);
    return limit;
}

int64_t gp_cgroup_own_limit(const char *root, const char *controller) {
    FILE *groups = open_in(root, "proc/self/cgroup");
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    const int64_t limit =
        groups && mounts ? gp_cgroup_limit(root, controller, groups, mounts) : INT64_MAX;
    if (groups)
        fclose(groups);
    if (mounts)
        fclose(mounts);
    return limit;
}
