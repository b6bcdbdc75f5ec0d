#pragma once

// Short ways for a game to declare and write its data, and for a client to read it.

#include "lpl/fields.h"
#include "lpl/tables.h"
#include "plugin_host/script.hpp"
#include "session/virtual_client.hpp"

namespace lpl::test {

/// For text, bytes or an array.
inline lpl_field_id add_bytes_field(const Script& script, lpl_component_id of, const char* name,
                                    lpl_type type, lpl_visibility visibility, uint32_t max_bytes = 0,
                                    uint32_t element_bytes = 0) {
    lpl_field_def def{};
    def.size = sizeof def;
    def.type = type;
    def.name = name;
    def.visibility = visibility;
    def.max_bytes = max_bytes;
    def.element_bytes = element_bytes;
    return host->add_field(script.self, of, &def);
}

inline lpl_table_id add_shared_table(const Script& script, const char* name, lpl_visibility visibility,
                                     uint32_t max_bytes = 0) {
    const lpl_table_def def{sizeof def, visibility, name, max_bytes};
    return host->add_table_with(script.self, &def);
}

inline lpl_result set_text(lpl_actor me, uint64_t entity, lpl_field_id field, std::string_view text) {
    return host->set_bytes(me, entity, field, text.data(), text.size());
}

inline std::string as_string(const void* bytes, size_t byte_count) {
    return byte_count != 0 ? std::string(static_cast<const char*>(bytes), byte_count) : std::string();
}

inline bool sees(const testing::VirtualClient& client, uint64_t entity) {
    return client.entities().contains(entity);
}

/// Nothing if the client has no such field or entity.
inline std::optional<int64_t> number_at(const testing::VirtualClient& client, uint64_t entity,
                                        const char* field) {
    uint32_t handle = 0;
    int64_t value = 0;
    if (lpl_client_find_field(client.handle, field, &handle) != LPL_OK ||
        lpl_client_read_field(client.handle, entity, handle, &value) != LPL_OK) {
        return std::nullopt;
    }
    return value;
}

/// "(not found)" if the client has no such field or entity.
inline std::string bytes_at(const testing::VirtualClient& client, uint64_t entity, const char* field) {
    uint32_t handle = 0;
    const void* bytes = nullptr;
    size_t byte_count = 0;
    if (lpl_client_find_field(client.handle, field, &handle) != LPL_OK ||
        lpl_client_read_bytes(client.handle, entity, handle, &bytes, &byte_count) != LPL_OK) {
        return "(not found)";
    }
    return as_string(bytes, byte_count);
}

/// As "KEY=VALUE " for each entry, in the client's order. The value is the entry's bytes if it has any.
inline std::string table_at(const testing::VirtualClient& client, const char* name) {
    uint32_t handle = 0;
    if (lpl_client_find_table(client.handle, name, &handle) != LPL_OK) {
        return "(not found)";
    }
    std::string text;
    lpl_table_entry entry = lpl_table_entry_default();
    for (size_t index = 0; lpl_client_table_entry(client.handle, handle, index, &entry); ++index) {
        text += std::to_string(entry.key) + "=";
        text +=
            entry.byte_count != 0 ? as_string(entry.bytes, entry.byte_count) : std::to_string(entry.value);
        text += " ";
    }
    return text;
}

} // namespace lpl::test
