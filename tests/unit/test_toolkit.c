/* cmocka's own shared library stands in for one of NVIDIA's. */
#include "tests/unit/test.h"

#include "kernels/cuda/runtime/toolkit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *stand_in;

static const char *const tree[] = {"env [1]",
                                   "env [1]/bin",
                                   "env [1]/lib",
                                   "env [1]/lib/python3.12",
                                   "env [1]/lib/python3.12/site-packages",
                                   "env [1]/lib/python3.12/site-packages/nvidia",
                                   "env [1]/lib/python3.12/site-packages/nvidia/cu13",
                                   "env [1]/lib/python3.12/site-packages/nvidia/cu13/lib"};
static const char program[] = "env [1]/bin/gpuproc";
static const char installed[] =
    "env [1]/lib/python3.12/site-packages/nvidia/cu13/lib/libmock.so.12";

static void a_library_is_found_in_its_wheel(void **state) {
    char folder[] = "/tmp/gpuproc-XXXXXX";
    assert_int_equal(chdir(mkdtemp(folder)), 0);
    for (size_t i = 0; i < sizeof tree / sizeof *tree; i++)
        assert_int_equal(mkdir(tree[i], 0700), 0);
    fclose(fopen(program, "w"));
    assert_int_equal(symlink(program, "link"), 0); /* as pipx makes */

    assert_null(gp_toolkit_load("libmock.so.12", "MOCK", "link"));
    assert_non_null(dlerror());
    assert_int_equal(symlink(stand_in, installed), 0);
    assert_non_null(gp_toolkit_load("libmock.so.12", "MOCK", "link"));
    assert_null(gp_toolkit_load("libmock.so.11", "MOCK", "link"));
    setenv("MOCK", "/no/such/file", 1);
    assert_null(gp_toolkit_load("libmock.so.12", "MOCK", "link"));

    assert_int_equal(remove(installed) | remove(program) | remove("link"), 0);
    for (size_t i = sizeof tree / sizeof *tree; i--;)
        assert_int_equal(remove(tree[i]), 0);
    assert_int_equal(remove(folder), 0);
}

int main(void) {
    Dl_info cmocka;
    if (!dladdr(dlsym(RTLD_NEXT, "_cmocka_run_group_tests"), &cmocka))
        return 1;
    stand_in = cmocka.dli_fname;
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_library_is_found_in_its_wheel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
