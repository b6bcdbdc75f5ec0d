#pragma once

// Reads the names, teams and figures that a view shows out of a picture.

#include "kit/vectors.hpp"
#include "lpl/plugin.h"

#include <string>
#include <vector>

namespace lpl::render {

using namespace kit;

struct EntityDetail {
    std::string name;
    std::string value;
};

/// Reads a picture, which must outlive it. Entities go by their index there.
class EntityDetails {
public:
    explicit EntityDetails(const lpl_picture& picture);

    [[nodiscard]] const lpl_picture& picture() const { return picture_; }
    [[nodiscard]] size_t count() const { return picture_.entity_count; }
    [[nodiscard]] const lpl_entity& entity(size_t index) const {
        return *lpl_picture_entity(&picture_, index);
    }
    [[nodiscard]] std::optional<size_t> find(uint64_t id) const;
    /// By its name or its id.
    [[nodiscard]] std::optional<size_t> find(std::string_view name) const;

    /// From a field called `team`, in any component. 0 is none.
    [[nodiscard]] uint64_t team(size_t index) const;
    /// The name that a scene or the game gave the entity, or "".
    [[nodiscard]] std::string_view own_name(size_t index) const {
        return picture_.names != nullptr ? std::string_view(picture_.names[index])
                                         : text(index, revealed_name_);
    }
    /// A text field called `name`, in any component; or the bytes of its fields `name_0`, `name_1` and so on,
    /// lowest first; or else its own name. They are anyone's text.
    [[nodiscard]] std::string name(size_t index) const;

    /// All that is known of an entity.
    [[nodiscard]] std::vector<EntityDetail> inspect(size_t index) const;
    /// The tick, the load and the network.
    [[nodiscard]] std::vector<EntityDetail> status() const;
    /// The mean milliseconds of the systems that take the longest.
    [[nodiscard]] std::vector<EntityDetail> slowest_systems() const;

private:
    /// "" for a field that the picture does not have.
    [[nodiscard]] std::string_view text(size_t index, size_t field) const;

    const lpl_picture& picture_;
    std::vector<size_t> team_fields_;
    std::vector<size_t> name_fields_;
    std::vector<size_t> text_name_fields_;
    /// The field in which a client gets the entities' own names, if the game reveals them.
    size_t revealed_name_ = SIZE_MAX;
};

} // namespace lpl::render
