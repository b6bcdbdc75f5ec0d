/* A game in several versions, which its settings choose. It logs the gold of the scene's first body. */
#include <lpl/plugin.h>

#include <inttypes.h>
#include <stdio.h>

static const lpl_host* host;
static lpl_field_id gold;

static void on_tick(void* user, lpl_actor me) {
    (void)user;
    int64_t value;
    if (host->get(me, 1, gold, &value) == LPL_OK && host->tick(me) % 10 == 0) {
        char line[64];
        (void)snprintf(line, sizeof line, "the chest has %" PRId64 " gold", value);
        host->log(me, LPL_LOG_INFO, line);
    }
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    const char* name = host->setting_text(self, "field", "gold");
    const char* former = host->setting_text(self, "former", "");
    const bool is_narrow = host->setting_bool(self, "narrow", false);
    const lpl_field_def def = {
        .size = sizeof def, .name = name, .type = is_narrow ? LPL_TYPE_I8 : LPL_TYPE_I32};
    gold = host->add_field(self, host->add_component(self, "purse", LPL_SERVER_ONLY), &def);
    if (former[0] != '\0') {
        char full_name[64];
        (void)snprintf(full_name, sizeof full_name, "purse.%s", name);
        host->renamed(self, LPL_STATE_FIELD, former, full_name);
    }
    host->set_handlers(self, &(lpl_handlers){.size = sizeof(lpl_handlers), .tick = on_tick});
    return NULL;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "ledger", .setup = setup};
