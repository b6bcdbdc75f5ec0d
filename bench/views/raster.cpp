#include "render/assets/style_table.hpp"
#include "spectator/renderers/rasteriser.hpp"
#include "views/views.hpp"
#include "vulkan/renderer/offscreen.hpp"

#include <sched.h>

namespace lpl::bench {
namespace {

using render::dvec3;
using render::Stage;
using render::vec2;

constexpr uint32_t width = 1280;
constexpr uint32_t height = 720;

/// Keeps this thread, and those that it starts, on the first few of its cores.
class Confinement {
public:
    explicit Confinement(unsigned count) {
        sched_getaffinity(0, sizeof before_, &before_);
        cpu_set_t few{};
        for (int cpu = 0; cpu < CPU_SETSIZE && (count == 0 || cores < count); ++cpu) {
            if (CPU_ISSET(cpu, &before_)) {
                CPU_SET(cpu, &few);
                ++cores;
            }
        }
        sched_setaffinity(0, sizeof few, &few);
    }
    Confinement(const Confinement&) = delete;
    ~Confinement() { sched_setaffinity(0, sizeof before_, &before_); }

    unsigned cores = 0;

private:
    cpu_set_t before_{};
};

/// Cubes of a metre, each turned its own way, that stand where the rays of an even grid over the image meet
/// the ground.
std::vector<lpl_entity> fill_image(const render::Lens& lens, uint32_t count, uint64_t seed) {
    const auto columns = static_cast<uint32_t>(std::ceil(std::sqrt(1.0 * count * width / height)));
    const uint32_t rows = (count + columns - 1) / columns;
    Random random(seed);
    std::vector<lpl_entity> boxes(count, lpl_entity_default());
    for (uint32_t index = 0; index < count; ++index) {
        const glm::uvec2 cell(index % columns, index / columns);
        const render::Ray ray = lens.ray((vec2(cell) + 0.5F) / vec2(columns, rows) * vec2(width, height));
        const dvec3 place = lens.eye + dvec3(ray.direction) * ((0.5 - lens.eye.y) / ray.direction.y);
        const double half_turn = random.below(180) * render::degree;
        lpl_entity& box = boxes[index];
        box.id = index + 1;
        std::copy_n(&place.x, 3, box.position);
        std::fill_n(box.half_size, 3, 0.5F);
        box.rotation[1] = static_cast<float>(std::sin(half_turn));
        box.rotation[3] = static_cast<float>(std::cos(half_turn));
    }
    return boxes;
}

/// Whether a sample of the boxes each show the middle of their top.
bool all_visible(const Stage& stage) {
    const std::vector<render::Instance>& boxes = stage.batches.front().instances;
    for (size_t index = 0; index < boxes.size(); index += 1 + boxes.size() / 500) {
        if (stage.pick(stage.lens.to_pixel(stage.lens.to_view(boxes[index].to_stage({0, 1, 0})))) !=
            boxes[index].entity) {
            return false;
        }
    }
    return true;
}

std::unique_ptr<render::Renderer> open_lavapipe([[maybe_unused]] unsigned cores) {
#ifdef LPL_HAVE_VULKAN
    // With 0 it draws on the queue's own thread.
    setenv("LP_NUM_THREADS", std::to_string(cores == 1 ? 0 : cores).c_str(), 1);
    if (auto renderer = vulkan::open_offscreen({.name = "llvmpipe"})) {
        return std::move(*renderer);
    }
#endif
    return nullptr;
}

} // namespace

Result<Measurement> run_raster(const PhysicsOptions& options) {
    const uint32_t count = std::max(options.bodies / 10, 1U);
    const Confinement confinement(options.threads);
    Stage stage;
    // From here the nearest boxes all but touch.
    const double distance_m = std::min(1.85 * std::sqrt(count) + 5, render::Camera::max_distance_m);
    stage.lens = render::Camera{.distance = distance_m, .pitch = -55 * render::degree}.lens(width, height);
    stage.scenery = render::daylight(stage.lens, static_cast<float>(8 * distance_m));
    const std::vector<lpl_entity> boxes = fill_image(stage.lens, count, options.seed);
    lpl_picture picture{};
    picture.entities = boxes.data();
    picture.entity_count = boxes.size();
    render::Assets assets({});
    render::StyleTable style_table({}, assets);
    const auto apply_styles = [&] {
        style_table.apply_styles(render::EntityDetails(picture), render::Colouring::team, 0, stage);
    };
    apply_styles();
    if (!all_visible(stage)) {
        return fail("with {} boxes, some hide others", count);
    }

    // A frame is all the way from a picture of the world to pixels in memory.
    render::Image image;
    const auto drawing = [&](render::Renderer& renderer) {
        return Contender{.before = {},
                         .step = [&](uint64_t) -> Result<> {
                             apply_styles();
                             const render::Result<> drawn = renderer.draw(stage, image);
                             return drawn ? Result<>() : fail("{}", drawn.error());
                         },
                         .after_timed = {}};
    };
    spectator::Rasteriser full(confinement.cores);
    spectator::Rasteriser foveated(confinement.cores);
    foveated.gaze = vec2(0.5F);
    std::vector contenders{drawing(full), drawing(foveated)};
    const std::unique_ptr<render::Renderer> lavapipe = open_lavapipe(confinement.cores);
    if (lavapipe) {
        contenders.push_back(drawing(*lavapipe));
    }
    const auto timings = measure(contenders, as_asked({.warmup_ticks = 3, .timed_ticks = 30}, options));
    if (!timings) {
        return std::unexpected(timings.error());
    }

    Measurement measurement;
    measurement.benchmark = "raster";
    measurement.variant = fmt::format("{} boxes at {}x{}", count, width, height);
    measurement.settings = {{"boxes", uint64_t{count}}, {"threads", uint64_t{confinement.cores}}};
    measurement.timing = timings->front();
    const double per_second = 1000 / measurement.timing.median_ms;
    const double saved = 1 - (*timings)[1].median_ms / measurement.timing.median_ms;
    measurement.figures = {{"frames_per_second", per_second},
                           {"foveated_ms", (*timings)[1].median_ms},
                           {"foveation_saves", saved}};
    if (lavapipe) {
        measurement.peer = {"lavapipe",
                            timings->back(),
                            {},
                            "Lavapipe is a whole Vulkan driver, which runs the same shading as a shader, and "
                            "the rasteriser draws only these views."};
    }
    measurement.summary = fmt::format("{:.0f} frames a second; foveation saves {:.0f}%{}", per_second,
                                      100 * saved, lavapipe ? "" : "; lavapipe is not there");
    return measurement;
}

} // namespace lpl::bench
