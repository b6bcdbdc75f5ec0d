#include "client/client_scene_extractor.hpp"

#include "proto/messages/snapshot.h"
#include "sdk/src/bot_access.h"

namespace lpl {

bool extract_scene(Picture& picture, const lpl_client* client) {
    lpl_stats stats = lpl_stats_default();
    lpl_client_stats(client, &stats);
    if (stats.snapshots == 0) {
        return false;
    }
    picture.connection = stats;
    picture.tick = stats.server_tick;
    picture.tick_rate = stats.tick_rate;
    // The built-in fields are in lpl_entity already.
    picture.fields.clear();
    for (lpl_field field = lpl_field_default(); lpl_client_field(
             client, static_cast<uint32_t>(LPL_BUILT_IN_FIELDS + picture.fields.size()), &field);) {
        picture.fields.push_back(field);
    }

    picture.avatar = 0;
    picture.entities.clear();
    for (lpl_entity entity = lpl_entity_default();
         lpl_client_entity(client, picture.entities.size(), &entity);) {
        picture.entities.push_back(entity);
        picture.avatar = entity.is_own_avatar ? entity.id : picture.avatar;
    }
    std::ranges::sort(picture.entities, {}, &lpl_entity::id);
    picture.bytes.clear();
    int64_t* value = picture.values.resize(picture.entities.size() * picture.fields.size());
    const auto field_count = static_cast<uint32_t>(picture.fields.size());
    for (const lpl_entity& entity : picture.entities) {
        lpl_client_read_fields(client, entity.id, LPL_BUILT_IN_FIELDS, field_count, value);
        for (uint32_t field = 0; field < field_count; ++field, ++value) {
            const lpl_field_type type = picture.fields[field].type;
            if (type != LPL_FIELD_TYPE_TEXT && type != LPL_FIELD_TYPE_BYTES && type != LPL_FIELD_TYPE_ARRAY) {
                continue;
            }
            const void* bytes = nullptr;
            size_t count = 0;
            if (lpl_client_read_bytes(client, entity.id, LPL_BUILT_IN_FIELDS + field, &bytes, &count) !=
                LPL_OK) {
                count = 0;
            }
            picture.bytes.add(static_cast<size_t>(value - picture.values.data()),
                              {static_cast<const uint8_t*>(bytes), count}, type == LPL_FIELD_TYPE_TEXT);
            *value = static_cast<int64_t>(count);
        }
    }
    return true;
}

} // namespace lpl
