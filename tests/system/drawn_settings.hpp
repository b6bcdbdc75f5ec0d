#pragma once

#include "core/maths/random.hpp"

#include <initializer_list>
#include <map>
#include <string>

namespace lpl::test {

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
    return choices.begin()[random.below(static_cast<uint32_t>(choices.size()))];
}

/// Villages, so far apart that those with no player leave memory.
/// Its level is a mound of that height in the first village, from the file "mound.r16". A height
/// of more than 1 also brings static boxes and an anchor.
[[nodiscard]] std::string village_scene(uint32_t mound_m);
/// The content of that file.
[[nodiscard]] std::string mound_heights();
/// The villages' bodies have the ids from 1 to this.
[[nodiscard]] uint32_t village_bodies();
/// The same for the whole scene. The pen's walls follow the villages, and its inmates come last.
[[nodiscard]] uint32_t scene_bodies();

/// Closed, and beside the first village, so that its tier changes as players come and go.
struct Pen {
    static constexpr int x_m = 64;
    static constexpr int z_m = -24;
    static constexpr int half_width_m = 3;
    static constexpr uint32_t inmates = 2;
};

/// Every trial's net.client_upload_kib_per_second.
inline constexpr uint32_t upload_kib_per_second = 4;

/// A daemon's settings, by chance.
struct DrawnSettings {
    explicit DrawnSettings(Random& random);

    /// Those that may differ after a restart, and change no result.
    void draw_for_start(Random& random);
    void draw_for_reload(Random& random);
    /// Lifts the limits that would keep a client out or behind.
    void relax();
    void toggle_tiers();

    [[nodiscard]] std::string to_toml() const;

    /// As TOML has them.
    std::map<std::string, std::string> values;
    /// These two are less than a file may ask for, so that a short run pages and fills its backlog.
    uint32_t page_after_seconds = 1;
    uint64_t max_backlog_bytes = 0;
    /// The world has room for all that a trial spawns.
    bool roomy = true;
};

} // namespace lpl::test
