#include "spectator/broadcast.hpp"

#include "render/annotations.hpp"
#include "spectator/report.hpp"

#include <turbojpeg.h>

namespace lpl::spectator {
namespace {

Result<> append_jpeg(const Image& image, int quality, std::string& bytes) {
    const auto width = static_cast<int>(image.width);
    const auto height = static_cast<int>(image.height);
    const std::unique_ptr<void, int (*)(tjhandle)> encoder(tjInitCompress(), tjDestroy);
    unsigned char* encoded = nullptr;
    unsigned long length = 0;
    // Colour keeps its full resolution, or the edges of small red and blue bodies would bleed.
    const bool done =
        encoder && tjCompress2(encoder.get(), reinterpret_cast<const unsigned char*>(image.pixels.data()),
                               width, 0, height, TJPF_RGBA, &encoded, &length, TJSAMP_444, quality, 0) == 0;
    if (done) {
        bytes.append(reinterpret_cast<const char*>(encoded), length);
    }
    tjFree(encoded);
    return done ? Result<>() : fail("cannot encode the frame: {}", tjGetErrorStr2(encoder.get()));
}

/// Of the same shape, and with no more pixels than the settings allow.
glm::uvec2 capped(vec2 size, const ViewSettings& settings) {
    const float allowed = static_cast<float>(settings.width) * static_cast<float>(settings.height);
    const float scale =
        std::min({1.0F, std::sqrt(allowed / (size.x * size.y)), Image::max_side / std::max(size.x, size.y)});
    return clamp(size * scale, 1.0F, float{Image::max_side});
}

} // namespace

Broadcast::Broadcast(const Link& link, const ViewSettings& view, const BroadcastSettings& settings)
    : link_(link), view_settings_(view), settings_(settings), assets_(link.warnings()),
      style_table_(view.styles, assets_), rasteriser_(settings.threads) {}

std::shared_ptr<Broadcast::Viewer> Broadcast::await_turn(const std::string& name) {
    std::unique_lock lock(viewers_mutex_);
    if (!viewers_.contains(name)) {
        if (viewers_.size() == settings_.max_viewers) {
            const auto oldest =
                std::ranges::min_element(viewers_, {}, [](const auto& entry) { return entry.second->due; });
            if (!oldest->second->is_absent()) {
                return nullptr;
            }
            viewers_.erase(oldest);
        }
        viewers_[name].reset(new Viewer{{view_settings_, style_table_, tiles_}});
    }
    const std::shared_ptr<Viewer> viewer = viewers_[name];
    const Clock::time_point turn = std::max(viewer->due, Clock::now());
    viewer->due = turn + Clock::duration(std::chrono::seconds(1)) / settings_.frame_rate;
    viewer->leads = std::ranges::find_if(viewers_, [](const auto& entry) {
                        return !entry.second->is_absent();
                    })->second == viewer;
    lock.unlock();
    while (Clock::now() < turn && !link_.is_stopping()) {
        std::this_thread::sleep_until(std::min(turn, Clock::now() + std::chrono::milliseconds(100)));
    }
    return viewer;
}

void Broadcast::count_viewers() {
    const std::lock_guard lock(viewers_mutex_);
    link_.host.measure_now(
        link_.self, settings_.viewers,
        std::ranges::count_if(viewers_, [](const auto& entry) { return !entry.second->is_absent(); }));
}

Result<std::string> Broadcast::draw(Viewer& viewer, const Gestures& gestures, Image& image) {
    const std::lock_guard lock(drawing_mutex_);
    View& view = viewer.view;
    view.leads = viewer.leads;
    gestures.apply_to(view);
    const lpl_picture* picture = link_.is_stopping() ? nullptr : view.take_picture(link_);
    if (picture == nullptr) {
        return fail("Waiting for the world.");
    }
    const Clock::time_point began = Clock::now();
    const EntityDetails details(*picture);
    const glm::uvec2 size = capped(gestures.size, view_settings_);
    rasteriser_.gaze = gestures.gaze;
    if (const Result<> drawn = rasteriser_.draw(view.compose(details, size.x, size.y), image); !drawn) {
        return std::unexpected(drawn.error());
    }
    ImagePainter painter(image);
    annotate(view, details, painter);
    link_.host.measure_now(link_.self, settings_.frames, 1);
    return report(view, details, gestures.search,
                  std::chrono::duration<double, std::milli>(Clock::now() - began).count());
}

Reply Broadcast::frame(const Query& query) {
    const Result<Gestures> gestures = Gestures::read(query);
    if (!gestures) {
        return {400, gestures.error() + '\n'};
    }
    const std::shared_ptr<Viewer> viewer = await_turn(gestures->viewer);
    if (!viewer) {
        return {429, fmt::format("All {} places are taken (plugins.spectator.max_viewers).\n",
                                 settings_.max_viewers)};
    }
    Image image;
    Result<std::string> body = draw(*viewer, *gestures, image);
    if (!body) {
        return {503, body.error() + '\n'};
    }
    *body += '\n';
    const Result<> encoded = append_jpeg(image, settings_.quality, *body);
    return encoded ? Reply{200, std::move(*body), "application/octet-stream"}
                   : Reply{500, encoded.error() + '\n'};
}

} // namespace lpl::spectator
