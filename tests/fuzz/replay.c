/* Runs each file of a folder through the target that its name starts with, with any compiler. */
#include "tests/fuzz/fuzz.h"

#include "src/core/path.h"
#include "src/io/file.h"

#include <dirent.h>
#include <string.h>

static void replay(const char *folder, const char *name) {
    fprintf(stderr, "%s\n", name);
    const fuzz_target *target = fuzz_choose(name);
    char *path = gp_path_join(folder, name);
    gp_file file = {0};
    gp_error err;
    REQUIRE(target && path && gp_file_open(&file, path, &err) == GP_OK &&
            gp_file_load(&file, false, &err) == GP_OK);
    target->run(target, file.bytes, file.loaded);
    gp_file_close(&file);
    free(path);
}

int main(int argc, char **argv) {
    DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
    REQUIRE(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.') {
            replay(argv[1], entry->d_name);
            count++;
        }
    }
    closedir(folder);
    REQUIRE(count > 0);
    return 0;
}
