#include "game.h"

const lpl_host* host;

lpl_field_id declare(lpl_instance* self, lpl_component_id component, const char* name, lpl_type type,
                     lpl_visibility visibility, int64_t initial) {
    const lpl_field_def def = {
        .size = sizeof def, .name = name, .type = type, .visibility = visibility, .initial = initial};
    return host->add_field(self, component, &def);
}

int64_t value_of(lpl_actor me, uint64_t entity, lpl_field_id field) {
    int64_t value;
    host->get(me, entity, field, &value);
    return value;
}

uint32_t ticks_in(const arena* game, uint32_t milliseconds) {
    return (uint32_t)(((uint64_t)milliseconds * game->tick_rate + 999) / 1000);
}

bool is_fighting(const arena* game, lpl_actor me, uint64_t entity) {
    return host->has(me, entity, game->fighter.component) && value_of(me, entity, game->health) > 0;
}
