#include "plugins/views/exhibit.hpp"
#include "spectator/renderers/rasteriser.hpp"
#include "spectator/renderers/ray_tracer.hpp"
#include "support/seeds.hpp"
#include "support/simd_targets.hpp"

#include <catch2/catch.hpp>

#include <random>

using namespace lpl::test;
using lpl::spectator::Rasteriser;
using lpl::spectator::RayTracer;

namespace {

Image rasterised(const Exhibit& exhibit) {
    Rasteriser rasteriser(1);
    return drawn(rasteriser, exhibit);
}

float light_at(const Image& image, const Exhibit& exhibit, dvec3 place) {
    const Lens lens = exhibit.stage().lens;
    const glm::uvec2 at = lens.to_pixel(lens.to_view(lens.relative(place)));
    REQUIRE((at.x < image.width && at.y < image.height));
    return to_linear(image.at(at.x, at.y)).g;
}

} // namespace

TEST_CASE("the rasteriser sees what rays do") {
    const char* name =
        GENERATE_SEEDS("jumble", "top-down", "textures", "near plane", "floor", "horizon", "models", "level",
                       "level top-down", "level on ground", "under the level");
    INFO(name);
    Exhibit scene = exhibit(name);
    scene.shadows = false;
    // The two differ on purpose in how much ambient light arrives.
    Stage stage = scene.stage();
    stage.scenery.sky_light = stage.scenery.ground_light = vec3(0);
    Image images[2];
    REQUIRE(Rasteriser(1).draw(stage, images[0]));
    REQUIRE(RayTracer(2).draw(stage, images[1]));
    CHECK(share_differing(images[0], images[1]) < 0.002);
}

TEST_CASE("the image is the same on any number of threads, and nearly so on any instruction set") {
    const Exhibit scene = exhibit(GENERATE_SEEDS("models", "near plane", "jumble", "level"));
    const Image expected = rasterised(scene);
    Rasteriser threaded(3);
    CHECK(drawn(threaded, exhibit("horizon")).pixels != expected.pixels);
    CHECK(drawn(threaded, scene).pixels == expected.pixels);
    for_each_simd_target([&] { CHECK(share_differing(rasterised(scene), expected, 1) < 0.0005); });
}

TEST_CASE("the world's edge looks as its middle does") {
    CHECK(share_differing(rasterised(exhibit("far away")), rasterised(exhibit("jumble")), 1) < 0.0001);
    CHECK(share_differing(rasterised(exhibit("level far away")), rasterised(exhibit("level")), 1) < 0.0005);
}

TEST_CASE("no pixel falls between two faces, clipped or not, at any size of image") {
    std::mt19937 random(GENERATE_SEEDS(1U, 2U, 3U));
    const auto between = [&](double low, double high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    // A ball, turned inside out, is all around the eye.
    Mesh room = parse_obj(ball_obj()).value();
    room.is_smooth = false;
    for (Mesh::Face& face : room.faces) {
        std::swap(face.positions[0], face.positions[1]);
        face.normal *= -1;
        face.offset *= -1;
    }
    const auto mesh = std::make_shared<const Mesh>(room);
    for (int round = 0; round < 12; ++round) {
        Exhibit scene;
        scene.look = scene.graph.look(mesh, nullptr);
        scene.add({0, 100, 0}, vec3(10), {{1, 0, 0}, 0, 1});
        scene.camera = {.target = dvec3(0, 100, 0) +
                                  normalize(dvec3{between(-1, 1), between(-1, 1), between(-1, 1)}) *
                                      between(0, 9.3),
                        .distance = 0,
                        .yaw = between(-3, 3),
                        .pitch = between(-1.5, 1.5),
                        .field_of_view = 60 * degree};
        const glm::uvec2 sizes[] = {{1, 1}, {65, 33}, {330, 190}};
        scene.width = sizes[round % 3].x;
        scene.height = sizes[round % 3].y;
        REQUIRE(share_coloured(rasterised(scene), rgb(0xff0000)) == 1);
    }
}

TEST_CASE("a floor that is level with the ground hides it, and a body under the ground is not seen") {
    Exhibit scene = exhibit("floor");
    const Image image = rasterised(scene);
    CHECK(share_coloured(image, rgb(0xff0000)) > 0.97);
    Exhibit cellar = exhibit("empty");
    cellar.add({0, -3, 0}, vec3(2));
    CHECK(rasterised(cellar).pixels == rasterised(exhibit("empty")).pixels);
}

TEST_CASE("shadows fall away from the sun: on the ground when rasterised, and on bodies too when traced") {
    Exhibit scene;
    scene.camera = {.top_down = true, .distance = 20};
    scene.width = scene.height = 160;
    const dvec3 to_sun = scene.stage().scenery.to_sun;
    const dvec3 spots[] = {{0.5, 0, 4.5}, {0.5, 1, -4.5}};
    scene.add({0, 0.5, -4.5}, {3, 0.5F, 2});
    RayTracer tracer(2);
    const Image before[] = {rasterised(scene), drawn(tracer, scene)};
    for (const dvec3 spot : spots) {
        scene.add(spot + to_sun * 5.0, vec3(0.8F));
    }
    const Image after[] = {rasterised(scene), drawn(tracer, scene)};
    const auto dimming = [&](size_t renderer, size_t spot) {
        return light_at(after[renderer], scene, spots[spot]) / light_at(before[renderer], scene, spots[spot]);
    };
    CHECK(dimming(0, 0) < 0.5);
    CHECK(dimming(0, 1) == 1);
    CHECK(dimming(1, 0) < 0.5);
    CHECK(dimming(1, 1) < 0.5);
    RayTracer single(1);
    CHECK(drawn(single, scene).pixels == after[1].pixels);
    Image unfinished;
    CHECK_FALSE(RayTracer(1, [] { return true; }).draw(scene.stage(), unfinished));
}

TEST_CASE("a smooth surface mirrors the sun in a small spot, which on a metal has its colour") {
    const auto seen = [](const Material& material, double off) {
        Exhibit scene;
        scene.width = scene.height = 9;
        scene.add({0, 0.5, 0}, {9, 0.5F, 9}, material);
        const vec3 to_sun = scene.stage().scenery.to_sun;
        scene.camera = {.target = {0, 1, 0},
                        .distance = 3,
                        .yaw = std::atan2(to_sun.x, to_sun.z) + off,
                        .pitch = -std::asin(to_sun.y)};
        return to_linear(rasterised(scene).at(4, 4));
    };
    const vec3 red(0.5F, 0, 0);
    CHECK(seen({red, 0, 0.2F}, 0).g > 0.9);
    CHECK(seen({red, 0, 0.2F}, 0.6).g < 0.03);
    CHECK(seen({red, 0, 1}, 0).g < 0.03);
    CHECK(seen({red, 1, 0.4F}, 0).r > 0.9);
    CHECK(seen({red, 1, 0.4F}, 0).g < 0.1);
    // A metal has no diffuse light.
    CHECK(seen({red, 1, 0.2F}, 2).r < seen({red, 0, 0.2F}, 2).r / 2);
}

TEST_CASE("foveation keeps every pixel near the gaze, and the look of the rest") {
    const Exhibit scene = exhibit(GENERATE_SEEDS("textures", "jumble"));
    const Image full = rasterised(scene);
    Rasteriser rasteriser(2);
    rasteriser.gaze = vec2(0.3F, 0.6F);
    const Image foveated = drawn(rasteriser, scene);
    size_t changed_near = 0;
    size_t unlike_far = 0;
    for (uint32_t y = 0; y < full.height; ++y) {
        for (uint32_t x = 0; x < full.width; ++x) {
            const float away = distance(vec2(x, y), *rasteriser.gaze * vec2(full.width, full.height)) /
                               static_cast<float>(full.height);
            changed_near += away < 0.24 && foveated.at(x, y) != full.at(x, y) ? 1 : 0;
            unlike_far += away > 0.8 && foveated.at(x, y) != foveated.at(x / 4 * 4, y / 4 * 4) ? 1 : 0;
        }
    }
    CHECK(changed_near == 0);
    CHECK(unlike_far == 0);
    CHECK(share_differing(halved(halved(halved(full))), halved(halved(halved(foveated))), 24) < 0.03);
}
