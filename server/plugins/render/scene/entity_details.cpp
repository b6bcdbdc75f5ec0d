#include "render/scene/entity_details.hpp"

#include <fmt/core.h>

#include <charconv>
#include <numeric>
#include <span>

namespace lpl::render {
namespace {

std::string to_text(dvec3 vector) {
    return fmt::format("{:.2f}, {:.2f}, {:.2f}", vector.x, vector.y, vector.z);
}

std::string to_text(lpl_field_type type, int64_t value) {
    switch (type) {
    case LPL_FIELD_TYPE_SIGNED:
        return std::to_string(value);
    case LPL_FIELD_TYPE_FIXED:
        return fmt::format("{:.3f}", static_cast<double>(value) / 65536);
    case LPL_FIELD_TYPE_BYTES:
    case LPL_FIELD_TYPE_ARRAY:
        return fmt::format("{} bytes", value);
    default:
        return std::to_string(static_cast<uint64_t>(value));
    }
}

std::string kind_name(uint32_t flags) {
    return (flags & LPL_ENTITY_AVATAR) != 0      ? "avatar"
           : (flags & LPL_ENTITY_TRIGGER) != 0   ? "trigger"
           : (flags & LPL_ENTITY_STATIC) != 0    ? "static"
           : (flags & LPL_ENTITY_KINEMATIC) != 0 ? "kinematic"
           : (flags & LPL_ENTITY_ASLEEP) != 0    ? "dynamic, asleep"
                                                 : "dynamic";
}

std::string traffic(float in, float out) {
    return fmt::format("{:.1f} in, {:.1f} out", in / 1024, out / 1024);
}

} // namespace

EntityDetails::EntityDetails(const lpl_picture& picture) : picture_(picture) {
    for (size_t field = 0; field < picture.field_count; ++field) {
        const std::string_view name = lpl_picture_field(&picture, field)->name;
        if (lpl_picture_field(&picture, field)->type == LPL_FIELD_TYPE_TEXT) {
            revealed_name_ = name == "name" ? field : revealed_name_;
            if (name.ends_with(".name")) {
                text_name_fields_.push_back(field);
            }
        } else if (name.ends_with(".team")) {
            team_fields_.push_back(field);
        } else if (name.ends_with(fmt::format(".name_{}", name_fields_.size()))) {
            name_fields_.push_back(field);
        }
    }
}

std::optional<size_t> EntityDetails::find(uint64_t id) const {
    const size_t index = lpl_picture_find_entity(&picture_, id);
    return index < count() ? std::optional(index) : std::nullopt;
}

std::optional<size_t> EntityDetails::find(std::string_view name) const {
    // An id comes first, since a player can be called anything.
    if (uint64_t id = 0; std::from_chars(name.begin(), name.end(), id).ptr == name.end() && find(id)) {
        return find(id);
    }
    for (size_t index = 0; index < count(); ++index) {
        if (this->name(index) == name || own_name(index) == name) {
            return index;
        }
    }
    return std::nullopt;
}

uint64_t EntityDetails::team(size_t index) const {
    for (const size_t field : team_fields_) {
        if (const int64_t team = lpl_picture_value(&picture_, index, field); team != 0) {
            return static_cast<uint64_t>(team);
        }
    }
    return 0;
}

std::string_view EntityDetails::text(size_t index, size_t field) const {
    // A name tag or a panel has no use for more.
    constexpr size_t most_shown = 256;
    const auto* start = static_cast<const char*>(lpl_picture_bytes(&picture_, index, field));
    const std::string_view whole = start != nullptr ? start : "";
    size_t end = std::min(whole.size(), most_shown);
    while (end != 0 && end < whole.size() && (whole[end] & 0xc0) == 0x80) {
        --end;
    }
    return whole.substr(0, end);
}

std::string EntityDetails::name(size_t index) const {
    for (const size_t field : text_name_fields_) {
        if (const std::string_view given = text(index, field); !given.empty()) {
            return std::string(given);
        }
    }
    std::string bytes;
    for (const size_t field : name_fields_) {
        for (int shift = 0; shift < 64; shift += 8) {
            bytes += static_cast<char>(lpl_picture_value(&picture_, index, field) >> shift);
        }
    }
    bytes.resize(std::min(bytes.find('\0'), bytes.size()));
    return bytes.empty() ? std::string(own_name(index)) : bytes;
}

std::vector<EntityDetail> EntityDetails::inspect(size_t index) const {
    const lpl_entity& body = entity(index);
    std::vector<EntityDetail> details{{"id", std::to_string(body.id)}};
    if (std::string known = name(index); !known.empty()) {
        details.push_back({"name", std::move(known)});
    }
    details.push_back({"kind", kind_name(body.flags)});
    if (picture_.connection == nullptr) {
        details.push_back({"tier", (body.flags & LPL_ENTITY_HIBERNATED) != 0   ? "hibernated"
                                   : (body.flags & LPL_ENTITY_BACKGROUND) != 0 ? "background"
                                                                               : "active"});
    }
    if ((body.flags & LPL_ENTITY_GHOST) != 0) {
        details.push_back({"owner", "another node"});
    }
    details.push_back({"position", to_text(position_of(body))});
    details.push_back({"velocity", to_text(to_vec3(body.velocity))});
    details.push_back({"size", to_text(to_vec3(body.half_size) * 2.0F)});
    details.push_back({"health", std::to_string(body.health)});
    // A component's own field comes before its others. A client may be sent those without it, and then a 0
    // could as well be of a component that the entity lacks.
    std::string present;
    for (size_t field = 0; field < picture_.field_count; ++field) {
        const lpl_field& about = *lpl_picture_field(&picture_, field);
        const std::string_view field_name = about.name;
        const int64_t value = lpl_picture_value(&picture_, index, field);
        if (!field_name.contains('.')) {
            present = value != 0 ? fmt::format("{}.", field_name) : "";
        }
        if ((value != 0 || (!present.empty() && field_name.starts_with(present))) &&
            std::ranges::count(name_fields_, field) == 0 &&
            std::ranges::count(text_name_fields_, field) == 0 && field != revealed_name_) {
            details.push_back({about.name, about.type == LPL_FIELD_TYPE_TEXT ? std::string(text(index, field))
                                                                             : to_text(about.type, value)});
        }
    }
    return details;
}

std::vector<EntityDetail> EntityDetails::status() const {
    const lpl_load* load = picture_.load;
    std::vector<EntityDetail> details{
        {"tick", fmt::format("{}{}", picture_.tick, load != nullptr && load->paused ? " (paused)" : "")}};
    details.push_back({"entities", load != nullptr ? fmt::format("{} of {}", count(), load->entities)
                                                   : std::to_string(count())});
    if (load != nullptr && load->tick_count != 0) {
        const std::span ticks(load->tick_ms, load->tick_count);
        const double mean_ms =
            std::accumulate(ticks.begin(), ticks.end(), 0.0) / static_cast<double>(ticks.size());
        details.push_back({"budget", fmt::format("{:.0f}% of {:.1f} ms", mean_ms * picture_.tick_rate / 10,
                                                 1000.0 / picture_.tick_rate)});
        details.push_back(
            {"tick time", fmt::format("{:.2f} ms, at most {:.2f}", mean_ms, std::ranges::max(ticks))});
    }
    if (load != nullptr) {
        details.push_back({"overruns", std::to_string(load->overruns)});
        details.push_back({"sessions", std::to_string(load->sessions)});
        details.push_back({"KiB/s", traffic(load->received_bytes_per_second, load->sent_bytes_per_second)});
    }
    if (const lpl_stats* link = picture_.connection) {
        details.push_back({"round trip", fmt::format("{:.1f} ms", link->round_trip_ms)});
        details.push_back({"loss", fmt::format("{:.0f}% in, {:.0f}% out", 100 * link->received_loss,
                                               100 * link->sent_loss)});
        details.push_back({"KiB/s", traffic(link->received_bytes_per_second, link->sent_bytes_per_second)});
        details.push_back({"corrections", std::to_string(link->corrections)});
    }
    return details;
}

std::vector<EntityDetail> EntityDetails::slowest_systems() const {
    constexpr size_t most = 6;
    const lpl_load* load = picture_.load;
    std::vector<size_t> order(load != nullptr ? load->system_count : 0);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](size_t system) { return load->system_ms[system]; });
    std::vector<EntityDetail> details;
    for (const size_t system : std::span(order).first(std::min(order.size(), most))) {
        details.push_back({load->system_names[system], fmt::format("{:.3f} ms", load->system_ms[system])});
    }
    return details;
}

} // namespace lpl::render
