/* cmocka, with the headers that it needs first. */
#ifndef GP_TESTS_TEST_H
#define GP_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
