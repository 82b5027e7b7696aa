#include "src/io/interrupt.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_bool requested;
static int deferring_threads;
static _Thread_local int depth;
static gp_interrupt_handler *current_handler;
static void *current_context;

void gp_interrupt_defer(void) {
    if (depth++ > 0)
        return;
    pthread_mutex_lock(&lock);
    while (requested)
        pthread_cond_wait(&changed, &lock);
    deferring_threads++;
    pthread_mutex_unlock(&lock);
}

void gp_interrupt_allow(void) {
    if (--depth > 0)
        return;
    pthread_mutex_lock(&lock);
    deferring_threads--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void gp_interrupt_set_handler(gp_interrupt_handler *handler, void *context) {
    gp_interrupt_defer();
    current_handler = handler;
    current_context = context;
    gp_interrupt_allow();
}

void gp_interrupt_request(void) {
    requested = true;
}

void gp_interrupt_handle(gp_error *advice) {
    pthread_mutex_lock(&lock);
    while (deferring_threads > 0)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    depth = 1; /* This thread's own deferrals must not wait. */
    if (current_handler)
        current_handler(current_context, advice);
}
