#include "src/io/attributes.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"

static int copy_owner(int fd, const struct stat *old, gp_error *err) {
    struct stat own;
    if (fstat(fd, &own) != 0)
        return GP_FAIL_SYSTEM(err);
    const bool group = own.st_gid == old->st_gid || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    const bool owner = own.st_uid == old->st_uid || fchown(fd, old->st_uid, (gid_t)-1) == 0;
    if (owner && group)
        return GP_OK;
    return GP_FAIL(err, GP_ESYSTEM,
                   "it belongs to another %s, and replacing it would change that; remove it first, "
                   "or write elsewhere",
                   owner ? "group" : "user");
}

static int copy_extended(int fd, const char *path, gp_error *err) {
    fremovexattr(fd, ACCESS_LIST); /* The folder's default list must not widen the old access. */
    if (listxattr(path, NULL, 0) <= 0)
        return GP_OK;
    char *const names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (!names)
        return GP_FAIL_MEMORY(err);
    char *const value = names + XATTR_LIST_MAX;
    const ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
    int rc = GP_OK;
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        const ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);
        /* Security labels are the system's to give, and it may well refuse them. */
        if ((size < 0 || fsetxattr(fd, name, value, (size_t)size, 0) != 0) &&
            strncmp(name, "security.", strlen("security.")) != 0)
            rc = GP_FAIL(err, GP_ESYSTEM, "its attribute %s cannot be kept: %s", name,
                         strerror(errno));
    }
    free(names);
    return rc;
}

int gp_attributes_copy(int fd, const char *path, const struct stat *old, bool force,
                       gp_error *err) {
    const int extended = copy_extended(fd, path, err);
    const int owner = copy_owner(fd, old, err);
    /* A file system with no modes refuses this, and then gives both files the same one. */
    fchmod(fd, old->st_mode & (owner == GP_OK ? ALLPERMS : ACCESSPERMS));
    return force ? GP_OK : owner < 0 ? owner : extended;
}
