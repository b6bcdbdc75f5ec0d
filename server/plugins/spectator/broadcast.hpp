#pragma once

#include "spectator/gestures.hpp"
#include "spectator/renderers/rasteriser.hpp"

#include <chrono>
#include <mutex>

namespace lpl::spectator {

struct BroadcastSettings {
    unsigned threads = 1;
    unsigned max_viewers = 4;
    unsigned frame_rate = 30;
    int quality = 85;
    lpl_metric_id frames{};
    lpl_metric_id viewers{};
};

/// Makes a frame when a viewer asks for one, and at no other time. So one who has stalled, or whose page is
/// hidden, costs nothing. Any thread may call it, and they take turns at the drawing.
class Broadcast {
public:
    /// The view's settings must outlive it.
    Broadcast(const Link& link, const ViewSettings& view, const BroadcastSettings& settings);

    /// A line of JSON, and then a JPEG image.
    [[nodiscard]] Reply frame(const Query& query);
    /// For the metric.
    void count_viewers();

private:
    using Clock = std::chrono::steady_clock;

    struct Viewer {
        View view;
        Clock::time_point due{};
        std::atomic<bool> leads = false;

        /// Their view is kept until another needs the place.
        [[nodiscard]] bool is_absent() const { return Clock::now() > due + std::chrono::seconds(5); }
    };

    /// Waits until the viewer may have another frame. Null if there is no place for a new one.
    [[nodiscard]] std::shared_ptr<Viewer> await_turn(const std::string& name);
    /// Gives the line of JSON.
    [[nodiscard]] Result<std::string> draw(Viewer& viewer, const Gestures& gestures, Image& image);

    Link link_;
    const ViewSettings& view_settings_;
    BroadcastSettings settings_;

    /// Guards each viewer's `due` too.
    std::mutex viewers_mutex_;
    std::map<std::string, std::shared_ptr<Viewer>> viewers_;

    /// Guards each viewer's `view` too.
    std::mutex drawing_mutex_;
    Assets assets_;
    StyleTable style_table_;
    TileCache tiles_;
    Rasteriser rasteriser_;
};

} // namespace lpl::spectator
