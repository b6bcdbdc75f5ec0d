#include "recharge.h"

#include "lpl/plugin.h"

static const lpl_host* host;
static lpl_field_id charge, rate, capacity;

static void run(void* user, const lpl_batch* batch) {
    (void)user;
    recharge(LPL_WRITE(host, batch, int32_t, charge), LPL_READ(host, batch, int32_t, rate),
             LPL_READ(host, batch, int32_t, capacity), batch->count);
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    const lpl_component_id battery = host->add_component(self, "battery", LPL_SERVER_ONLY);
    lpl_field_def def = {.size = sizeof def, .type = LPL_TYPE_I32, .name = "charge"};
    charge = host->add_field(self, battery, &def);
    def.name = "rate";
    rate = host->add_field(self, battery, &def);
    def.name = "capacity";
    capacity = host->add_field(self, battery, &def);
    const lpl_system_def system = {
        .size = sizeof system, .name = "run", .run = run, .reads = "battery", .writes = "battery.charge"};
    host->add_system(self, &system);
    return NULL;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "recharge", .setup = setup};
