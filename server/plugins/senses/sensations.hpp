#pragma once

#include "kit/vectors.hpp"
#include "lpl/plugin.h"

#include <span>
#include <string>
#include <vector>

namespace lpl::senses {

using namespace kit;

/// Something to feel or to hear.
struct Sensation {
    /// "impact", "landing", "step" or "damage", or the first word of a game's message.
    std::string name;
    /// Whom it befell, or 0. From a message "NAME ID X Y Z", with the place in centimetres, both are known.
    uint64_t entity = 0;
    std::optional<dvec3> place{};
    /// From 0 to 1.
    float strength = 1;
};

/// In ticks. In `join` it is the avatar's, which is ahead of the rest.
[[nodiscard]] inline double moment_of(const lpl_picture& picture) {
    return picture.connection != nullptr ? picture.connection->input_tick : static_cast<double>(picture.tick);
}

/// Null if it is not there.
[[nodiscard]] const lpl_entity* find_entity(const lpl_picture& picture, uint64_t id);
/// The way that it faces, along the ground.
[[nodiscard]] vec3 heading_of(const lpl_entity& entity);
/// Nothing unless it starts with a word of up to 31 letters, digits and `_`.
[[nodiscard]] std::optional<Sensation> from_message(std::string_view message);

/// Finds what has happened from one picture to the next. It goes by how bodies change, and so works as well
/// for a client, which is not told of contacts.
class SensationDetector {
public:
    /// The result is good until the next call.
    [[nodiscard]] std::span<const Sensation> sense(const lpl_picture& picture);

private:
    struct Body {
        uint64_t id;
        vec3 velocity;
        int32_t health;
        float walked_m = 0;
        /// A knock is felt once, though it may show for a few pictures.
        double numb_until_s = 0;
    };

    void compare(const lpl_entity& entity, Body& body, float seconds);
    void knock(const char* name, const lpl_entity& entity, Body& body, float speed);

    std::vector<Body> bodies_;
    std::vector<Body> before_;
    double moment_ = 0;
    double now_s_ = 0;
    std::vector<Sensation> found_;
};

} // namespace lpl::senses
