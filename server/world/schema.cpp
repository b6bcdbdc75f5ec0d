#include "world/schema.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

constexpr size_t max_row_bytes = 4096;

} // namespace

Schema::Schema() : groups_(static_cast<size_t>(ColumnGroup::stride) + 1) {
    const auto scalar = [this](std::string name, ColumnPlace place, bool hashed = true) {
        LPL_CHECK(place.offset == row_bytes(place.group));
        LPL_CHECK(declare({std::move(name), place, hashed}));
    };
    const auto vector = [&](const std::string& name, const VectorColumn& axes, bool hashed = true) {
        for (size_t axis = 0; axis < axes.size(); ++axis) {
            scalar(name + '.' + "xyz"[axis], axes[axis], hashed);
        }
    };
    vector("position", column::position);
    vector("velocity", column::velocity);
    scalar("motion", column::motion);
    vector("half_size", column::half_size);
    scalar("traits", column::traits);
    scalar("drive.x", column::drive_x);
    scalar("drive.z", column::drive_z);
    scalar("mass", column::mass);
    scalar("layers", column::layers);
    scalar("slot", column::slot, false);
    scalar("id", column::id);
    scalar("rotation", column::rotation);
    scalar("health", column::health);
    vector("force", column::force);
    vector("stride", column::stride, false);
}

Result<ColumnGroup> Schema::add_group() {
    if (groups_.size() == max_column_groups) {
        return fail("cannot add a group of columns: the limit is {}", max_column_groups);
    }
    groups_.emplace_back();
    return static_cast<ColumnGroup>(groups_.size() - 1);
}

const ColumnSpec* Schema::find(std::string_view name) const {
    for (const auto& group : groups_) {
        for (const ColumnSpec& spec : group) {
            if (spec.name == name) {
                return &spec;
            }
        }
    }
    return nullptr;
}

Result<> Schema::declare(ColumnSpec spec) {
    if (find(spec.name) != nullptr) {
        return fail("there is already a column named '{}'", spec.name);
    }
    if (spec.place.end() > max_row_bytes) {
        return fail("cannot add column '{}': a group holds at most {} bytes for each entity", spec.name,
                    max_row_bytes);
    }
    groups_[static_cast<size_t>(spec.place.group)].push_back(std::move(spec));
    return {};
}

} // namespace lpl
