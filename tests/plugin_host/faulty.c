/* A game that crashes or hangs. FAULT_WHERE names the routine, and FAULT_HOW the fault or a signal. */
#define _DEFAULT_SOURCE

#include "lpl/plugin.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const lpl_host* host;
static lpl_component_id marked;
static const char* where;
static const char* how;

/* The compiler cannot turn a call through this into a loop. */
static int (*volatile deeper)(int depth);

static int descend(int depth) {
    return deeper(depth + 1) + 1;
}

static void fail_in(const char* routine) {
    if (strcmp(where, routine) != 0) {
        return;
    }
    if (strcmp(how, "write") == 0) {
        *(volatile char*)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    } else if (strcmp(how, "overflow") == 0) {
        deeper = descend;
        descend(0);
    } else if (strcmp(how, "abort") == 0) {
        abort();
    } else if (strcmp(how, "hang") == 0) {
        for (;;) {
            pause();
        }
    }
    (void)raise((int)strtol(how, NULL, 10));
}

static void on_start(void* user, lpl_actor me) {
    (void)user;
    /* In chunks of their own, so that every worker gets a batch. */
    for (int index = 0; index < 8; ++index) {
        lpl_body_def body = lpl_body_def_default();
        uint64_t entity = 0;
        body.position.x = (int64_t)LPL_Q16(200) * index;
        body.position.y = LPL_Q16(1);
        host->spawn(me, &body, &entity);
        host->give(me, entity, marked);
    }
}

static void on_tick(void* user, lpl_actor me) {
    (void)user;
    if (host->tick(me) >= 3) {
        fail_in("tick");
    }
}

static void on_leave(void* user, lpl_actor me, const lpl_player* player) {
    (void)user;
    (void)me;
    (void)player;
    fail_in("leave");
}

static void sweep(void* user, const lpl_batch* batch) {
    (void)user;
    (void)batch;
    fail_in("system");
}

static void adapt(void* user, lpl_adapter* adapter) {
    (void)user;
    (void)adapter;
    fail_in("adapter");
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    /* From the environment, so that it can change as a new build does: with the world's rules as they were.
     */
    where = getenv("FAULT_WHERE") != NULL ? getenv("FAULT_WHERE") : "";
    how = getenv("FAULT_HOW") != NULL ? getenv("FAULT_HOW") : "";
    fail_in("setup");
    marked = host->add_component(self, "marked", LPL_PUBLIC);
    host->add_system(
        self,
        &(lpl_system_def){.size = sizeof(lpl_system_def), .name = "sweep", .run = sweep, .with = "marked"});
    host->set_handlers(
        self,
        &(lpl_handlers){.size = sizeof(lpl_handlers), .start = on_start, .tick = on_tick, .leave = on_leave});
    if (strcmp(where, "adapter") == 0) {
        host->set_adapter(self, adapt);
    }
    return NULL;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "faulty", .setup = setup};
