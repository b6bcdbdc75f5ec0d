#include "plugins/views/exhibit.hpp"

#include "core/check.hpp"
#include "kit/files.hpp"
#include "render/scene/shadow_map.hpp"

#include <random>

namespace lpl::test {
namespace {

Exhibit level_exhibit(std::string_view name) {
    // The shadow map's texels are fixed in the world, so the far place is a whole number of them away.
    const dvec3 centre = name == "level far away" ? dvec3(15'974'400, -20, -15'974'400) : dvec3(0, -20, 0);
    Landscape land = ruins(centre);
    Exhibit made = jumble(1, centre);
    made.camera.floor = world_bottom_m;
    made.camera.top_down = name == "level top-down";
    if (name == "level top-down") {
        made.camera.distance = 90;
        made.chunk_metres = 16;
    } else if (name == "level on ground") {
        land.ground = centre.y - 4;
    } else if (name == "under the level") {
        made.camera.distance = 14;
        made.camera.pitch = 0.7;
    }
    made.level = land.level();
    return made;
}

} // namespace

void Exhibit::add(dvec3 position, vec3 half_size, const Material& material, float yaw) {
    graph.add({.position = position,
               .rotation = to_matrix({0, std::sin(yaw / 2), 0, std::cos(yaw / 2)}),
               .half_size = half_size,
               .look = look,
               .material = material,
               .entity = ++last_entity});
}

Stage Exhibit::stage() const {
    Stage stage;
    stage.lens = camera.lens(width, height);
    if (level) {
        stage.ground = level->has_ground ? std::optional(level->ground) : std::nullopt;
    }
    stage.scenery = daylight(stage.lens, 400, stage.ground);
    stage.scenery.chunk_metres = chunk_metres;
    stage.has_shadows = shadows;
    graph.flatten(stage);
    if (level) {
        TileCache().place(*level, 2000, camera.target, ShadowMapper::side_m(camera), stage);
    }
    if (level && shadows) {
        ShadowMapper().draw(camera, level->hash, stage);
    }
    return stage;
}

Exhibit jumble(uint32_t seed, dvec3 centre) {
    std::mt19937 random(seed);
    const auto between = [&](float low, float high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    const auto three = [&](float low, float high) {
        return vec3{between(low, high), between(low, high), between(low, high)};
    };
    Exhibit made;
    for (int count = 0; count < 200; ++count) {
        made.graph.add({.position = centre + dvec3{between(-20, 20), between(-1, 6), between(-20, 20)},
                        .rotation = to_matrix({between(-1, 1), between(-1, 1), between(-1, 1), 1}),
                        .half_size = three(0.05F, 1.5F),
                        .look = made.look,
                        .material = {three(0, 1), between(0, 1), between(0.1F, 1)},
                        .entity = ++made.last_entity});
    }
    made.camera = {
        .target = centre, .distance = between(15, 40), .yaw = between(-3, 3), .pitch = between(-0.8F, -0.1F)};
    return made;
}

std::string ball_obj() {
    constexpr int rings = 12;
    constexpr int sectors = 20;
    std::string text;
    for (int ring = 0; ring <= rings; ++ring) {
        for (int sector = 0; sector <= sectors; ++sector) {
            const double down = 180 * degree * ring / rings;
            const double around = 360 * degree * sector / sectors;
            const std::string point = fmt::format("{:.6f} {:.6f} {:.6f}", std::sin(down) * std::sin(around),
                                                  std::cos(down), std::sin(down) * std::cos(around));
            text += fmt::format("v {0}\nvn {0}\nvt {1} {2}\n", point, 2.0 * sector / sectors,
                                1 - 1.0 * ring / rings);
            if (const int here = ring * (sectors + 1) + sector + 1; ring != 0 && sector != 0) {
                text += fmt::format("f {0}/{0}/{0} {1}/{1}/{1} {2}/{2}/{2} {3}/{3}/{3}\n", here,
                                    here - sectors - 1, here - sectors - 2, here - 1);
            }
        }
    }
    return text;
}

Image patterned_image() {
    Image image;
    image.resize(96, 80);
    for (uint32_t y = 0; y < image.height; ++y) {
        for (uint32_t x = 0; x < image.width; ++x) {
            image.at(x, y) = (x / 12 + y / 10) % 2 == 0 ? rgb(0xe0e0d0) : rgb(2 * x << 16 | 3 * y << 8 | 60);
        }
    }
    return image;
}

Exhibit exhibit(std::string_view name) {
    if (name.contains("level")) {
        return level_exhibit(name);
    }
    Exhibit made = name == "jumble" || name == "top-down" ? jumble(1)
                   : name == "far away"                   ? jumble(1, {15'990'784, 0, -15'990'784})
                                                          : Exhibit();
    const auto texture = std::make_shared<const Texture>(patterned_image());
    if (name == "top-down") {
        made.camera.top_down = true;
        made.chunk_metres = 16;
    } else if (name == "textures") {
        made.look = made.graph.look(box_mesh(), texture);
        made.add({0, 1, 0}, vec3(1), {vec3(1)}, 0.3F);
        made.add({-4, 2, 30}, {0.2F, 2, 34}, {vec3(1), 0, 0.5F, 0.5F});
        made.add({3, 0.1, 4}, {3, 0.1F, 9}, {{1, 0.6F, 0.6F}, 0, 0.3F, 0.8F});
        made.camera = {.target = {0, 1, 0}, .distance = 5, .yaw = -0.2, .pitch = -0.3};
    } else if (name == "models") {
        const auto ball = std::make_shared<const Mesh>(parse_obj(ball_obj()).value());
        for (int index = 0; index < 10; ++index) {
            made.look = made.graph.look(ball, index % 3 == 0 ? texture : nullptr);
            const auto step = static_cast<float>(index % 5);
            made.add({2.2 * step - 4.4, 1, index < 5 ? 0 : 3}, {1, 0.6F + 0.1F * step, 0.8F},
                     {{0.9F, 0.6F, 0.3F}, index < 5 ? 0.0F : 1.0F, 0.15F + 0.2F * step}, step);
        }
        made.camera = {.target = {0, 1, 1}, .distance = 7, .yaw = -0.3, .pitch = -0.5};
    } else if (name == "near plane") {
        // A wall and a ceiling run from behind the eye to far ahead, and a corner pokes through the near
        // plane.
        made.add({0.045, 1.68, 0.1}, {0.03F, 0.03F, 0.06F}, {{0.9F, 0.1F, 0.1F}}, 0.4F);
        made.add({0, 3, 0}, {1.5F, 0.1F, 60}, {{0.2F, 0.3F, 0.9F}});
        made.look = made.graph.look(box_mesh(), texture);
        made.add({-0.6, 1.5, 0}, {0.1F, 1.5F, 50}, {vec3(1), 0, 0.6F, 1});
        made.camera = {
            .target = {0, 1.7, 0}, .distance = 0, .yaw = 0.1, .pitch = -0.05, .field_of_view = 80 * degree};
    } else if (name == "floor") {
        // Its top is level with the ground.
        made.add({0, -0.5, 0}, {300, 0.5F, 300}, {{0.9F, 0.05F, 0.05F}});
        made.add({0, 0.5, 4}, vec3(0.5F));
        made.camera = {.target = {0, 1, 0}, .distance = 4, .yaw = 0.4, .pitch = -0.6};
    } else if (name == "horizon") {
        for (int index = 0; index < 1600; ++index) {
            made.add({4 * (index % 40) - 80, 0.5, 4 * (index / 40)}, vec3(0.5F), {{0.8F, 0.5F, 0.2F}});
        }
        made.chunk_metres = 32;
        made.camera = {.target = {0, 3, 0}, .distance = 10, .yaw = 0.3, .pitch = 0};
    }
    return made;
}

Image drawn(Renderer& renderer, const Exhibit& exhibit) {
    Image image;
    if (const render::Result<> done = renderer.draw(exhibit.stage(), image); !done) {
        throw std::runtime_error(done.error());
    }
    return image;
}

Image read_png(const std::string& path) {
    return decode_png(render::read_file(path, SIZE_MAX).value()).value();
}

double share_differing(const Image& a, const Image& b, int tolerance) {
    LPL_CHECK(a.width == b.width && a.height == b.height && !a.pixels.empty());
    size_t count = 0;
    for (size_t index = 0; index < a.pixels.size(); ++index) {
        const auto differs = [&](int shift) {
            return std::abs(static_cast<int>(a.pixels[index] >> shift & 0xff) -
                            static_cast<int>(b.pixels[index] >> shift & 0xff)) > tolerance;
        };
        count += differs(0) || differs(8) || differs(16) || differs(24) ? 1 : 0;
    }
    return static_cast<double>(count) / static_cast<double>(a.pixels.size());
}

double share_coloured(const Image& image, Pixel colour) {
    const auto count = std::ranges::count_if(image.pixels, [&](Pixel pixel) {
        return dot(normalize(to_linear(pixel)), normalize(to_linear(colour))) > 0.96F;
    });
    return static_cast<double>(count) / static_cast<double>(image.pixels.size());
}

} // namespace lpl::test
