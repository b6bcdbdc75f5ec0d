#include "render/stills.hpp"

#include "kit/files.hpp"
#include "render/annotations.hpp"

#include <chrono>
#include <thread>

namespace lpl::render {
namespace {

using Clock = std::chrono::steady_clock;

Result<> write_still(const Link& link, View& view, const EntityDetails& details, const ViewSettings& settings,
                     Renderer& renderer) {
    const uint32_t scale = 2 * std::max(settings.width, settings.height) <= Image::max_side ? 2 : 1;
    Image image;
    if (Result<> drawn =
            renderer.draw(view.compose(details, settings.width * scale, settings.height * scale), image);
        !drawn) {
        return drawn;
    }
    // What is left takes seconds for the largest.
    if (link.is_stopping()) {
        return fail("stopped before '{}' was written", settings.out);
    }
    if (scale == 2) {
        image = halved(image);
    }
    ImagePainter painter(image);
    annotate(view, details, painter);
    return replace_file(settings.out, encode_png(image));
}

} // namespace

Result<> write_stills(const Link& link, const ViewSettings& settings, Renderer& renderer) {
    Assets assets(link.warnings());
    StyleTable style_table(settings.styles, assets);
    TileCache tiles;
    View view(settings, style_table, tiles);
    const bool once = settings.out_seconds == 0;
    Result<> before;
    for (Clock::time_point due = Clock::now(); !link.is_stopping();) {
        if (Clock::now() < due) {
            std::this_thread::sleep_for(
                std::min<Clock::duration>(due - Clock::now(), std::chrono::milliseconds(100)));
            continue;
        }
        const lpl_picture* picture = view.take_picture(link);
        if (picture == nullptr || !view.is_placed()) {
            continue;
        }
        if (once && view.is_searching()) {
            return fail("there is no entity or player '{}' to follow (only players are found over 4 km from "
                        "the camera's target)",
                        settings.follow);
        }
        if (const dvec3 at = view.camera.target;
            once && picture->entity_count == 0 &&
            (picture->level == nullptr || picture->level->tile_count == 0)) {
            link.log(
                LPL_LOG_WARNING,
                fmt::format("there is no entity near {:.0f}, {:.0f}, {:.0f}, where the camera's target is",
                            at.x, at.y, at.z));
        }
        Result<> written = write_still(link, view, EntityDetails(*picture), settings, renderer);
        if (once) {
            return written;
        }
        // A full disk may have room again.
        if (!written && written != before && !link.is_stopping()) {
            link.log(LPL_LOG_WARNING, written.error());
        }
        before = std::move(written);
        due = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                 std::chrono::duration<double>(settings.out_seconds));
    }
    return once ? fail("stopped before there was a picture for '{}'", settings.out) : Result<>();
}

} // namespace lpl::render
