#include "daemon/output/json_output.hpp"

#include "client/bots/bots.hpp"
#include "daemon/config/settings_reader.hpp"
#include "daemon/output/report.hpp"
#include "text/printable.hpp"

#include <nlohmann/json.hpp>

namespace lpl {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& object) {
    // A path need not be UTF-8.
    return printable_document(object.dump(-1, ' ', false, Json::error_handler_t::replace)) + "\n";
}

/// Follows a dotted key, and makes what is missing. A run of numbers from 0 makes an array.
Json& member_at(Json& object, std::string_view key) {
    const std::string part(key.substr(0, key.find('.')));
    const auto is_index = [&](size_t index) { return part == std::to_string(index); };
    size_t index = 0;
    while (index < object.size() && !is_index(index)) {
        ++index;
    }
    const bool in_array = (object.is_null() || object.is_array()) && is_index(index);
    if (!in_array && !object.is_object()) {
        Json keyed = Json::object();
        for (size_t item = 0; object.is_array() && item < object.size(); ++item) {
            keyed[std::to_string(item)] = object[item];
        }
        object = std::move(keyed);
    }
    Json& member = in_array ? object[index] : object[part];
    return part.size() == key.size() ? member : member_at(member, key.substr(part.size() + 1));
}

Json to_value(const Report::Value& value) {
    return std::visit([](const auto& held) { return Json(held); }, value);
}

/// Scripts match these keys, so they are not the sentences of lpl_reason_text(), which may be reworded.
Json count_by_reason(const std::map<lpl_reason, uint32_t>& counts) {
    static const std::map<lpl_reason, std::string> names = {
        {LPL_REASON_NONE, "not_started"},
        {LPL_REASON_QUIT, "quit"},
        {LPL_REASON_TIMED_OUT, "timed_out"},
        {LPL_REASON_SERVER_FULL, "server_full"},
        {LPL_REASON_WORLD_FULL, "world_full"},
        {LPL_REASON_SERVER_STOPPING, "server_stopping"},
        {LPL_REASON_REPLACED, "replaced"},
        {LPL_REASON_KICKED, "kicked"},
        {LPL_REASON_TOKEN_EXPIRED, "token_expired"},
        {LPL_REASON_WRONG_SERVER, "wrong_server"},
        {LPL_REASON_WRONG_PROTOCOL, "wrong_protocol"},
        {LPL_REASON_PROTOCOL_ERROR, "protocol_error"},
        {LPL_REASON_REFUSED, "refused"},
        {LPL_REASON_TOO_SLOW, "too_slow"},
        {LPL_REASON_BANNED, "banned"},
        {LPL_REASON_OVERLOADED, "overloaded"},
        {LPL_REASON_RECORD_UNREADABLE, "record_unreadable"},
        {LPL_REASON_NO_ANSWER, "no_answer"},
        {LPL_REASON_UNREACHABLE, "unreachable"},
        {LPL_REASON_OUT_OF_MEMORY, "out_of_memory"},
        {LPL_REASON_WRONG_VERSION, "wrong_version"},
    };
    Json object = Json::object();
    for (const auto& [reason, count] : counts) {
        object[names.contains(reason) ? names.at(reason) : std::to_string(reason)] = count;
    }
    return object;
}

} // namespace

std::string json_string(std::string_view text) {
    return printable_document(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string valid_utf8(std::string_view text) {
    return Json::parse(json_string(text)).get<std::string>();
}

std::string to_json(const LoadedSettings& loaded) {
    Json object;
    for (const EffectiveSetting& setting : loaded.effective) {
        object[std::string(setting.row->table())][std::string(setting.row->name())] =
            std::visit([](const auto& value) { return Json(value); }, setting.value);
    }
    for (const auto& [plugin, options] : loaded.plugin_options) {
        object["plugins"][plugin] = Json::object();
        for (const auto& [key, value] : options) {
            member_at(object["plugins"][plugin], key) =
                std::visit([](const auto& held) { return Json(held); }, value);
        }
    }
    return dump(object);
}

std::string to_json(std::span<const Error> errors) {
    Json object;
    for (const Error& error : errors) {
        object["errors"].push_back(error.message);
    }
    return dump(object);
}

std::string to_json(const Report& report) {
    Json object = Json::object();
    for (const auto& [key, value] : report.rows()) {
        object[key] = to_value(value);
    }
    for (const Report::Table& table : report.tables()) {
        Json& items = object[table.key] = Json::array();
        for (const std::vector<Report::Value>& row : table.rows) {
            Json& item = items.emplace_back();
            for (size_t column = 0; column < row.size(); ++column) {
                item[table.columns[column]] = to_value(row[column]);
            }
        }
    }
    return dump(object);
}

std::string to_json(const BotsReport& report) {
    Json object;
    object["connected"] = report.connected;
    object["dropped"] = report.dropped;
    object["reconnects"] = report.reconnects;
    object["hops"] = report.hops;
    object["longest_gap_ms"] = report.longest_gap_ms;
    object["snapshots_per_second"] = report.snapshots_per_second;
    object["visible_entities"] = report.visible_entities;
    object["bytes_per_update"] = report.bytes_per_update;
    object["corrections_per_tick"] = report.corrections_per_tick;
    object["late_corrections"] = report.late_corrections;
    object["fell_through"] = report.fell_through;
    object["fell_out"] = report.fell_out;
    object["stuck"] = report.stuck;
    object["round_trip_ms"] = report.round_trip_ms;
    object["seconds"] = report.seconds;
    const auto add_kind = [&object](const std::string& prefix, const BotKindReport& kind) {
        object[prefix + "connected"] = kind.connected;
        object[prefix + "dropped"] = kind.dropped;
        object[prefix + "snapshots_per_second"] = kind.snapshots_per_second;
    };
    add_kind("full_", report.full);
    add_kind("light_", report.light);
    object["refusal_reasons"] = count_by_reason(report.refusals);
    object["drop_reasons"] = count_by_reason(report.drops);
    return dump(object);
}

} // namespace lpl
