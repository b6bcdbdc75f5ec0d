#pragma once

#include "senses/sensations.hpp"

#include <deque>
#include <utility>

namespace lpl::test {

/// A picture that a test moves by hand. The avatar is the first entity, and stands at the origin facing +z.
struct Sketch {
    static constexpr uint32_t tick_rate = 50;

    Sketch() {
        entities.reserve(64);
        add({0, 0.9, 0}, {0.3, 0.9, 0.3}, LPL_ENTITY_AVATAR).is_own_avatar = true;
        avatar().health = 100;
    }

    lpl_entity& avatar() { return entities.front(); }
    lpl_entity& add(glm::dvec3 position, glm::vec3 half_size = glm::vec3(0.2F), uint32_t flags = 0) {
        lpl_entity& entity = entities.emplace_back(lpl_entity_default());
        entity.id = entities.size();
        entity.flags = flags;
        std::copy_n(&position.x, 3, entity.position);
        std::copy_n(&half_size.x, 3, entity.half_size);
        return entity;
    }
    void say(const std::string& text) {
        const std::string& kept = texts.emplace_back(text);
        said.push_back({sizeof(lpl_notice), LPL_NOTICE_MESSAGE, picture.tick,
                        reinterpret_cast<const uint8_t*>(kept.data()), kept.size(), 0, 0, 0, false});
    }

    /// A tick later.
    const lpl_picture& next() {
        for (lpl_entity& entity : entities) {
            std::ranges::transform(entity.position, entity.velocity, entity.position,
                                   [](double at, float speed) { return at + double{speed} / tick_rate; });
        }
        notices = std::exchange(said, {});
        picture.size = sizeof picture;
        picture.tick_rate = tick_rate;
        ++picture.tick;
        picture.avatar = avatar().id;
        picture.entities = entities.data();
        picture.entity_count = entities.size();
        picture.notices = notices.data();
        picture.notice_count = notices.size();
        return picture;
    }

    std::vector<lpl_entity> entities;
    std::deque<std::string> texts;
    std::vector<lpl_notice> said;
    std::vector<lpl_notice> notices;
    lpl_picture picture{};
};

} // namespace lpl::test
