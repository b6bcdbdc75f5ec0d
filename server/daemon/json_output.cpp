#include "daemon/json_output.hpp"

#include "client/bots.hpp"
#include "daemon/settings_reader.hpp"

#include <nlohmann/json.hpp>

namespace lpl {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& object) {
    // A path need not be UTF-8.
    return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace

std::string to_json(const LoadedSettings& loaded) {
    Json object;
    for (const EffectiveSetting& setting : loaded.effective) {
        object[std::string(setting.row->table())][std::string(setting.row->name())] =
            std::visit([](const auto& value) { return Json(value); }, setting.value);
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

std::string to_json(const BotsReport& report) {
    Json object;
    object["connected"] = report.connected;
    object["dropped"] = report.dropped;
    object["snapshots_per_second"] = report.snapshots_per_second;
    object["visible_entities"] = report.visible_entities;
    object["bytes_per_update"] = report.bytes_per_update;
    object["corrections_per_tick"] = report.corrections_per_tick;
    object["round_trip_ms"] = report.round_trip_ms;
    object["seconds"] = report.seconds;
    object["refusal_reasons"] = report.refusals;
    object["drop_reasons"] = report.drops;
    return dump(object);
}

} // namespace lpl
