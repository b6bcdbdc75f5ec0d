#include "movement/town.hpp"

#include "level/cast.hpp"
#include "scene/file/scene_file.hpp"
#include "support/bodies.hpp"
#include "support/plain_settings.hpp"

namespace lpl::bench {

Result<Scene> read_town() {
    Result<SceneResult> read = read_scene(LPL_TOWN, test::plain_settings());
    if (!read || !*read) {
        return std::unexpected(read ? read->error().front() : read.error());
    }
    return std::move(**read);
}

Result<WideVec3> stand_on(const Level& level, double x, double z, Vec3 half_size) {
    constexpr double from_m = 40;
    constexpr double drop_m = 50;
    const std::optional<lpl_impact> impact =
        cast_level(level, test::point(x, from_m, z), half_size, test::vec(0, -drop_m, 0));
    if (!impact) {
        return fail("the town has no floor at {}, {}", x, z);
    }
    const double share = static_cast<double>(impact->when.part) / static_cast<double>(impact->when.whole);
    return test::point(x, from_m - drop_m * share + 0.01, z);
}

} // namespace lpl::bench
