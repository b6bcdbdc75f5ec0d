/* An adapter that reports what it sees of arena, for the tests of the real daemon and of `join`. Its settings
 * also make it slow, or a game that is not deterministic. */
#define _POSIX_C_SOURCE 200809L

#include "lpl/plugin.h"

#include <stdio.h>
#include <time.h>

static const lpl_host* host;
static lpl_instance* self;
static int64_t nap_ms;
static bool walks;
static const char* trouble;

static void nap(int64_t milliseconds) {
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    nanosleep(&time, NULL);
}

static bool any_has(const lpl_picture* picture, const char* name) {
    const size_t field = lpl_picture_find_field(picture, name);
    size_t index = 0;
    while (index < picture->entity_count && lpl_picture_value(picture, index, field) == 0) {
        ++index;
    }
    return index < picture->entity_count;
}

static void run(void* user, lpl_adapter* adapter) {
    (void)user;
    if (trouble[0] != 0) {
        host->quit(adapter, trouble);
    }
    lpl_input input = lpl_input_default();
    bool saw_npc = false, moved = !walks, said = false, heard = !walks;
    while (!host->is_stopping(adapter) && (nap_ms != 0 || !(saw_npc && moved && heard))) {
        const lpl_picture* picture = host->next_picture(adapter, 100);
        nap(nap_ms);
        if (picture == NULL) {
            continue;
        }
        saw_npc |= any_has(picture, "npc");
        const size_t own = lpl_picture_find_entity(picture, picture->avatar);
        if (walks) {
            input.move_x = picture->tick / 60 % 2 == 0 ? 1 : -1;
            host->supply_input(adapter, &input);
        }
        if (own != picture->entity_count) {
            const float speed = lpl_picture_entity(picture, own)->velocity[0];
            moved |= speed > 4 || speed < -4;
            said = said || host->supply_message(adapter, LPL_RELIABLE, "say ping", 8) == LPL_OK;
        }
        for (size_t index = 0; index < picture->notice_count; ++index) {
            const lpl_notice* notice = lpl_picture_notice(picture, index);
            heard |=
                notice->byte_count > 5 && memcmp(notice->bytes + notice->byte_count - 5, " ping", 5) == 0;
        }
    }
    host->log_now(self, LPL_LOG_INFO, saw_npc && moved && heard ? "all seen\n" : "not all seen");
}

static void count_in_a_global(void* user, lpl_actor me) {
    static int64_t calls;
    host->update(me, *(lpl_table_id*)user, 0, LPL_UPDATE_SET, ++calls);
}

static void* setup(const lpl_host* given, lpl_instance* instance) {
    static lpl_table_id table;
    host = given;
    self = instance;
    nap_ms = host->setting_integer(self, "nap_ms", 0, 0, 60000);
    trouble = host->setting_text(self, "trouble", "");
    walks = host->setting_bool(self, "walks", false);
    if (host->setting_bool(self, "wavers", false)) {
        table = host->add_table(self, "calls");
        host->set_handlers(self, &(lpl_handlers){.size = sizeof(lpl_handlers), .tick = count_in_a_global});
    }
    host->set_adapter(self, run);
    return &table;
}

static int measure(const lpl_host* given, int argc, const char* const* argv) {
    printf("%s of %s is %d\n", argv[0], argv[argc - 1], given->sqrt(LPL_Q16(49)) / LPL_Q16(1));
    return argc;
}

static const lpl_command commands[] = {{sizeof(lpl_command), "measure", "Measures something", measure}, {0}};

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "probe", .setup = setup, .commands = commands};
