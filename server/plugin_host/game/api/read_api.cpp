// The host's functions that read the world during a tick.

#include "plugin_host/game/batch.hpp"
#include "sim/players/spawn_places.hpp"
#include "sim/surfacing.hpp"

namespace lpl {
namespace {

static_assert(LPL_BODY_STATIC == trait::fixed && LPL_BODY_KINEMATIC == trait::kinematic &&
              LPL_BODY_TRIGGER == trait::trigger && LPL_BODY_DRIVEN == trait::driven &&
              LPL_BODY_AVATAR == trait::character && LPL_BODY_REPORTS == trait::reports &&
              LPL_BODY_SLEEPLESS == trait::sleepless && LPL_BODY_WEIGHTLESS == trait::weightless &&
              LPL_BODY_REWINDABLE == trait::rewindable && LPL_BODY_ALWAYS_VISIBLE == trait::always_visible &&
              LPL_BODY_BACKGROUND == trait::background && LPL_BODY_HIBERNATED == trait::hibernated &&
              LPL_BODY_ASLEEP == motion::asleep && LPL_BODY_SUPPORTED == motion::supported);
static_assert(sizeof(lpl_neighbour) == sizeof(Neighbour) &&
              offsetof(lpl_neighbour, entity) == offsetof(Neighbour, id));

constexpr std::string_view unsized = "a pointer is null, or a struct's size is not set";

template <bool writes>
void* column_of(const lpl_batch* batch, lpl_field_id id, size_t value_bytes) {
    constexpr std::string_view function = writes ? "write_column" : "read_column";
    const lpl_call& call = *batch->call;
    const Field* field = call.declarations[id];
    if (field == nullptr) [[unlikely]] {
        call.refuse(LPL_ERROR_ARGUMENT, function, bad_handle);
        return nullptr;
    }
    if (field->is_blob()) [[unlikely]] {
        call.refuse(LPL_ERROR_ACCESS, function, "only get_bytes and set_bytes reach ", field->name);
        return nullptr;
    }
    const SystemPlan::Use use = call.pass.routine.system->uses[id.index];
    if (!(writes ? use.writes : use.reads)) [[unlikely]] {
        call.refuse(LPL_ERROR_ACCESS, function, writes ? "its writes lack " : "its reads lack ", field->name);
        return nullptr;
    }
    if (value_bytes != field->place.bytes) [[unlikely]] {
        call.refuse(LPL_ERROR_ARGUMENT, function, "it asks for another type than that of ", field->name);
        return nullptr;
    }
    return call.batch->column(*field, use);
}

lpl_result get(lpl_actor me, uint64_t id, lpl_field_id handle, int64_t* value) {
    const lpl_call& call = *me.call;
    const Field* field = call.declarations[handle];
    if (value == nullptr) {
        return call.refuse(LPL_ERROR_ARGUMENT, "get", unsized);
    }
    *value = 0;
    if (field == nullptr) {
        return call.refuse(LPL_ERROR_ARGUMENT, "get", bad_handle);
    }
    if (field->is_blob()) {
        return call.refuse(LPL_ERROR_ACCESS, "get", "only get_bytes reads ", field->name);
    }
    if (const SystemPlan* system = call.pass.routine.system) {
        // Another thread may be writing the row at this moment.
        if (const SystemPlan::Use use = system->uses[handle.index]; !use.reads || use.writes) {
            return call.refuse(LPL_ERROR_ACCESS, "get", use.writes ? "it also writes " : "its reads lack ",
                               field->name);
        }
    }
    const EntityView entity = call.world.find(EntityId{id});
    const Component* component = call.declarations[lpl_component_id{field->component}];
    if (!entity || (component != nullptr && entity.value(component->presence) == 0)) {
        return LPL_ERROR_NOT_FOUND;
    }
    *value = field->kind == Field::Kind::position ? entity.position()[field->name.back() - 'x']
                                                  : read_field(entity, *field);
    return LPL_OK;
}

bool has(lpl_actor me, uint64_t id, lpl_component_id handle) {
    const Component* component = me.call->declarations[handle];
    if (component == nullptr) {
        me.call->refuse(LPL_ERROR_ARGUMENT, "has", bad_handle);
        return false;
    }
    const EntityView entity = me.call->world.find(EntityId{id});
    return entity && entity.value(component->presence) != 0;
}

template <class T>
lpl_result fill(lpl_actor me, std::string_view function, T* target, const T& value, bool found) {
    if (!write_sized(target, value)) {
        return me.call->refuse(LPL_ERROR_ARGUMENT, function, unsized);
    }
    return found ? LPL_OK : LPL_ERROR_NOT_FOUND;
}

lpl_result body(lpl_actor me, uint64_t id, lpl_body_info* target) {
    const World& world = me.call->world;
    const EntityView entity = world.find(EntityId{id});
    lpl_body_info body{};
    if (entity) {
        const uint32_t traits = entity[column::traits];
        body.flags = (traits & (trait::chosen | trait::background | trait::hibernated)) |
                     (entity[column::motion] & (motion::asleep | motion::supported));
        if ((traits & trait::volume) != 0) {
            body.flags =
                (body.flags & ~trait::water) |
                ((traits & trait::liquid) != 0 ? uint32_t{LPL_BODY_WATER} : uint32_t{LPL_BODY_LADDER});
        }
        body.flags |= me.call->world.registry().is_ghost(entity[column::slot]) ? LPL_BODY_GHOST : 0;
        body.position = to_abi(entity.position());
        body.half_size = to_abi(entity.half_size());
        body.layers = static_cast<uint16_t>(entity[column::layers]);
        body.collides_with = static_cast<uint16_t>(entity[column::layers] >> 16);
        body.damping = damping_of(entity).raw;
        body.gravity_scale = gravity_scale_of(entity).raw;
        if ((traits & trait::attached) != 0) {
            body.parent = static_cast<uint64_t>(world.relations().attachment_of(EntityId{id})->parent);
        }
        if ((traits & trait::character) != 0) {
            body.player = static_cast<uint64_t>(
                me.call->pass.simulation.players().player_of(EntityId{id}).value_or(PlayerId{}));
        }
    }
    return fill(me, "body", target, body, !!entity);
}

lpl_result fill_player(lpl_actor me, lpl_player* target, const Players::Player* player) {
    return fill(me, "player", target, player != nullptr ? to_abi(*player) : lpl_player{}, player != nullptr);
}

const Players& players_of(lpl_actor me) {
    return me.call->pass.simulation.players();
}

lpl_result lookup(lpl_actor me, lpl_table_id table, uint64_t key, int64_t* value) {
    if (value == nullptr) {
        return me.call->refuse(LPL_ERROR_ARGUMENT, "lookup", unsized);
    }
    *value = 0;
    if (!me.call->declarations.has(table)) {
        return me.call->refuse(LPL_ERROR_ARGUMENT, "lookup", bad_handle);
    }
    if (const TableInfo& info = *me.call->declarations[table]; info.max_bytes != 0) {
        return me.call->refuse(LPL_ERROR_ACCESS, "lookup", "only lookup_bytes reads ", info.name);
    }
    const std::optional<int64_t> found = me.call->pass.simulation.tables().find(table.index - 1, key);
    *value = found.value_or(0);
    return found ? LPL_OK : LPL_ERROR_NOT_FOUND;
}

size_t entries(lpl_actor me, lpl_table_id table, uint64_t first, lpl_entry* buffer, size_t capacity) {
    if (!me.call->declarations.has(table) || (buffer == nullptr && capacity != 0)) {
        me.call->refuse(LPL_ERROR_ARGUMENT, "entries", "its handle is not valid, or its buffer is null");
        return 0;
    }
    const Tables& tables = me.call->pass.simulation.tables();
    const bool holds_bytes = tables.info(table.index - 1).max_bytes != 0;
    size_t count = 0;
    tables.walk(table.index - 1, first, [&](uint64_t key) {
        if (count < capacity) {
            const int64_t value = *tables.find(table.index - 1, key);
            buffer[count++] = {key, holds_bytes
                                        ? std::ssize(me.call->world.blobs().get(static_cast<BlobId>(value)))
                                        : value};
        }
        return count < capacity;
    });
    return count;
}

/// Gives what `query` does with the filter, or zero after a mistake.
template <class Query>
auto with_filter(lpl_actor me, const lpl_filter* given, bool has_room, Query query) {
    const auto filter = given != nullptr ? read_sized(given) : lpl_filter_default();
    if (filter && has_room) {
        return query(QueryFilter{filter->layers, EntityId{filter->ignore}, filter->triggers, filter->ground,
                                 !filter->through_level});
    }
    me.call->refuse(LPL_ERROR_ARGUMENT, "a query", unsized);
    return decltype(query(QueryFilter{})){};
}

template <class Cast>
bool cast(lpl_actor me, const lpl_filter* filter, lpl_hit* target, Cast query) {
    const std::optional<Hit> hit = with_filter(me, filter, true, query);
    lpl_hit found{};
    if (hit) {
        found = {0, hit->fraction.raw, static_cast<uint64_t>(hit->entity), to_abi(hit->point),
                 to_abi(hit->normal)};
    }
    return target == nullptr ? hit.has_value() : fill(me, "a cast", target, found, hit.has_value()) == LPL_OK;
}

void add_queries(lpl_host& host) {
    host.in_box = [](lpl_actor me, lpl_point centre, lpl_vec half_size, const lpl_filter* filter,
                     uint64_t* ids, size_t capacity) {
        return with_filter(me, filter, ids != nullptr, [&](const QueryFilter& which) {
            return query_box(me.call->world, Box::around(bounded(centre), from_abi(half_size)),
                             {reinterpret_cast<EntityId*>(ids), capacity}, which)
                .size();
        });
    };
    host.in_sphere = [](lpl_actor me, lpl_point centre, lpl_fixed radius, const lpl_filter* filter,
                        uint64_t* ids, size_t capacity) {
        return with_filter(me, filter, ids != nullptr, [&](const QueryFilter& which) {
            return query_sphere(me.call->world, from_abi(centre), {radius},
                                {reinterpret_cast<EntityId*>(ids), capacity}, which)
                .size();
        });
    };
    host.nearest = [](lpl_actor me, lpl_point centre, lpl_fixed range, const lpl_filter* filter,
                      lpl_neighbour* neighbours, size_t capacity) {
        return with_filter(me, filter, neighbours != nullptr, [&](const QueryFilter& which) {
            return query_nearest(me.call->world, from_abi(centre), {range},
                                 {reinterpret_cast<Neighbour*>(neighbours), capacity}, which)
                .size();
        });
    };
    host.ray = [](lpl_actor me, lpl_point from, lpl_vec way, const lpl_filter* filter, lpl_hit* hit) {
        return cast(me, filter, hit, [&](const QueryFilter& which) {
            return query_ray(me.call->world, from_abi(from), from_abi(way), which);
        });
    };
    host.sweep = [](lpl_actor me, lpl_point from, lpl_vec half_size, lpl_vec way, const lpl_filter* filter,
                    lpl_hit* hit) {
        return cast(me, filter, hit, [&](const QueryFilter& which) {
            return query_sweep(me.call->world, from_abi(from), from_abi(half_size), from_abi(way), which);
        });
    };
    host.ray_seen_by = [](lpl_actor me, uint64_t player, lpl_point from, lpl_vec way,
                          const lpl_filter* filter, lpl_hit* hit) {
        return cast(me, filter, hit, [&](const QueryFilter& which) {
            return me.call->pass.simulation.ray_seen_by(PlayerId{player}, from_abi(from), from_abi(way),
                                                        which);
        });
    };
}

Random random_for(lpl_actor me, uint32_t draw) {
    const Simulation& simulation = me.call->pass.simulation;
    return {simulation.settings().scene.seed, simulation.tick(), mix64(me.call->salt + mix64(me.id)) + draw};
}

lpl_point spawn_place(lpl_actor me, uint32_t draw) {
    const World& world = me.call->world;
    const AvatarSettings& avatar = me.call->pass.simulation.settings().avatar;
    const WideVec3 place =
        choose_spawn_place(world, players_of(me).spawn_areas(), avatar.half_size, random_for(me, draw));
    const uint32_t layers = pack_layers(avatar.layers, avatar.collides_with);
    return to_abi(find_open_place(world, place, avatar.half_size, layers).value_or(place));
}

lpl_result free_place(lpl_actor me, lpl_point centre, lpl_vec half_size, uint16_t collides_with,
                      lpl_point* place) {
    if (place == nullptr) {
        return me.call->refuse(LPL_ERROR_ARGUMENT, "free_place", unsized);
    }
    *place = centre;
    for (const std::string_view fault :
         {position_fault(from_abi(centre)), size_fault(from_abi(half_size), 0)}) {
        if (!fault.empty()) {
            return me.call->refuse(LPL_ERROR_ARGUMENT, "free_place", fault);
        }
    }
    const std::optional<WideVec3> found = find_open_place(
        me.call->world, from_abi(centre), from_abi(half_size), pack_layers(all_layers, collides_with));
    *place = found ? to_abi(*found) : centre;
    return found ? LPL_OK : LPL_ERROR_NOT_FOUND;
}

} // namespace

void add_read_functions(lpl_host& host) {
    host.read_column = [](const lpl_batch* batch, lpl_field_id field, size_t value_bytes) -> const void* {
        return column_of<false>(batch, field, value_bytes);
    };
    host.write_column = column_of<true>;
    host.get = get;
    host.has = has;
    host.body = body;
    host.named = [](lpl_actor me, const char* name) {
        return static_cast<uint64_t>(me.call->world.relations().named(text_of(name)));
    };
    host.player_count = [](lpl_actor me) { return static_cast<uint32_t>(players_of(me).all().size()); };
    host.player_at = [](lpl_actor me, uint32_t index, lpl_player* player) {
        return fill_player(me, player,
                           index < players_of(me).all().size() ? &players_of(me).all()[index] : nullptr);
    };
    host.player = [](lpl_actor me, uint64_t id, lpl_player* player) {
        return fill_player(me, player, players_of(me).find(PlayerId{id}));
    };
    host.lookup = lookup;
    host.entries = entries;
    host.tick = [](lpl_actor me) { return me.call->pass.simulation.tick(); };
    host.owns = [](lpl_actor me, lpl_point place) {
        return me.call->pass.simulation.authority().owns(me.call->world.chunk_at(bounded(place)));
    };
    host.random = [](lpl_actor me, uint32_t draw) { return random_for(me, draw).next(); };
    host.spawn_place = spawn_place;
    host.free_place = free_place;
    add_queries(host);
}

} // namespace lpl
