// How the views show a level.
#include "plugins/views/exhibit.hpp"
#include "render/view.hpp"
#include "spectator/renderers/rasteriser.hpp"
#include "spectator/renderers/ray_tracer.hpp"

#include <catch2/catch.hpp>

#include <random>
#include <set>

using namespace lpl::test;
using lpl::spectator::Rasteriser;
using lpl::spectator::RayTracer;

namespace {

constexpr uint32_t image_width = 160;
constexpr uint32_t image_height = 90;

/// A view, with a host that always has a picture of a level and some boxes.
struct Watcher {
    explicit Watcher(const Landscape& land) : level(land.level()) {}

    uint64_t add(dvec3 position, float half_size) {
        lpl_entity& box = boxes.emplace_back(lpl_entity_default());
        box.id = boxes.size();
        std::ranges::copy(std::array{position.x, position.y, position.z}, box.position);
        std::ranges::fill(box.half_size, half_size);
        box.rotation[3] = 1;
        return box.id;
    }

    const Stage& stage() {
        static lpl_picture picture;
        picture = {};
        picture.entities = boxes.data();
        picture.entity_count = boxes.size();
        picture.level = level.get();
        lpl_host host{};
        host.ask_for = [](lpl_adapter*, uint32_t contents) {
            picture.contents = contents;
            return LPL_OK;
        };
        host.look = [](lpl_adapter*, const double centre[3], double radius) {
            std::copy_n(centre, 3, picture.centre);
            picture.radius = radius;
            return LPL_OK;
        };
        host.next_picture = [](lpl_adapter*, uint32_t) -> const lpl_picture* { return &picture; };
        return view.compose(EntityDetails(*view.take_picture({host, nullptr, nullptr})), image_width,
                            image_height);
    }

    Image image() {
        Image made;
        REQUIRE(Rasteriser(1).draw(stage(), made));
        return made;
    }

    std::shared_ptr<const lpl_picture_level> level;
    std::vector<lpl_entity> boxes;
    ViewSettings settings;
    Assets assets{{}};
    StyleTable style_table{{}, assets};
    TileCache tiles;
    View view{settings, style_table, tiles};
};

Landscape square_plate(dvec3 centre, double half) {
    Landscape land;
    land.add_plate(centre - dvec3(half, 0, half), {0, 0, 2 * half}, {2 * half, 0, 0});
    return land;
}

Exhibit small_exhibit(const Landscape& land, Camera camera) {
    Exhibit scene;
    scene.level = land.level();
    scene.camera = camera;
    scene.camera.floor = world_bottom_m;
    scene.width = image_width;
    scene.height = image_height;
    return scene;
}

vec3 colour_at(Renderer& renderer, const Exhibit& scene, dvec3 place) {
    const Lens lens = scene.camera.lens(scene.width, scene.height);
    const glm::uvec2 at = lens.to_pixel(lens.to_view(lens.relative(place)));
    REQUIRE((at.x < scene.width && at.y < scene.height));
    return to_linear(drawn(renderer, scene).at(at.x, at.y));
}

size_t faces_on(const Stage& stage) {
    size_t count = 0;
    for (const PlacedTile& tile : stage.tiles) {
        count += tile.mesh->faces().size();
    }
    return count;
}

} // namespace

TEST_CASE("a picture's level gives just the tiles near a place, and their triangles once") {
    Landscape land = square_plate({7, -3, 11}, 150);
    land.add_plate({900, 0, 40}, {0, 5, 0}, {0, 0, 9});
    const auto level = land.level();
    const std::vector<lpl_picture_tile> all = tiles_near(*level, dvec3(0), INFINITY);
    REQUIRE(all.size() == level->tile_count);
    CHECK((level->low[1] == -3 && level->high[1] == 5 && !level->has_ground));
    std::mt19937 random(1);
    std::uniform_real_distribution<double> anywhere(-250, 250);
    for (int round = 0; round < 200; ++round) {
        const dvec3 centre{anywhere(random), anywhere(random), anywhere(random)};
        const double radius = round % 10 == 0 ? 0 : std::abs(anywhere(random));
        const auto is_near = [&](const lpl_picture_tile& tile) {
            const dvec3 way = centre - clamp(centre, to_dvec3(tile.low), to_dvec3(tile.high));
            return std::hypot(way.x, way.z) <= radius;
        };
        const std::vector<lpl_picture_tile> found = tiles_near(*level, centre, radius);
        REQUIRE(std::ranges::all_of(found, is_near));
        REQUIRE(std::ssize(found) == std::ranges::count_if(all, is_near));
    }
    CHECK(tiles_near(*level, dvec3(NAN), 100).empty());
    CHECK(tiles_near(*level, dvec3(0), NAN).empty());

    double area = 0;
    for (const lpl_picture_tile& tile : all) {
        for (const TileMesh mesh(*level, tile); const LevelFace& face : mesh.faces()) {
            area += length(cross(face.corners[1] - face.corners[0], face.corners[2] - face.corners[0])) / 2;
        }
    }
    CHECK(area == Approx(300 * 300 + 5 * 9));
    CHECK(TileMesh(*square_plate(dvec3(0), 150).level(), all[0]).faces().empty());
}

TEST_CASE("a triangle is seen from both sides, and around it is no ground unless the level has one") {
    Rasteriser rasteriser(1);
    RayTracer tracer(1);
    Renderer& renderer = GENERATE(false, true) ? static_cast<Renderer&>(tracer) : rasteriser;
    const dvec3 centre(0, -50, 0);
    const Camera camera{.target = centre, .distance = 20, .pitch = GENERATE(-1.2, 1.2)};
    Landscape land = square_plate(centre, 4);
    const auto is_sky = [&](dvec3 place) {
        const vec3 colour = colour_at(renderer, small_exhibit(land, camera), place);
        return colour.b > 0.6F && colour.b > colour.r;
    };
    CHECK_FALSE(is_sky(centre));
    CHECK(is_sky(centre + dvec3(7, 0, 0)));
    land.ground = -90;
    CHECK(is_sky(centre + dvec3(7, 0, 0)) == (camera.pitch > 0));
}

TEST_CASE("no pixel falls between two tiles of a plate that is 2 km wide") {
    Landscape land;
    land.add_plate({-1000, -30, -1000}, {0, 20, 2000}, {2000, 40, 0});
    Exhibit scene = small_exhibit(land, {});
    scene.shadows = false;
    std::mt19937 random(2);
    std::uniform_real_distribution<double> part(-1, 1);
    for (int round = 0; round < 6; ++round) {
        scene.camera.target = {40 * part(random), 0, 40 * part(random)};
        scene.camera.distance = round % 2 == 0 ? 5 : 150;
        scene.camera.yaw = 3 * part(random);
        scene.camera.pitch = -0.8;
        Stage stage = scene.stage();
        CHECK(stage.tiles.size() < scene.level->tile_count / 5);
        stage.scenery.horizon = stage.scenery.zenith = {0, 0, 1};
        stage.scenery.haze_per_metre = 0;
        Image image;
        REQUIRE(Rasteriser(1).draw(stage, image));
        REQUIRE(share_coloured(image, rgb(0x0000ff)) == 0);
    }
}

TEST_CASE("on a level, bodies and triangles cast shadows on each other, and nothing shades itself") {
    Rasteriser rasteriser(1);
    RayTracer tracer(1);
    Renderer& renderer = GENERATE(false, true) ? static_cast<Renderer&>(tracer) : rasteriser;
    Landscape land;
    land.add_plate({-30, -46, -30}, {0, 3, 60}, {60, 9, 0});
    const Camera camera{.top_down = true, .target = {0, -40, 0}, .distance = 20};
    const dvec3 to_sun = small_exhibit(land, camera).stage().scenery.to_sun;
    const dvec3 spots[] = {{0, -40, 0}, {-6.5, -38, 4.5}};
    const auto lights = [&](bool shadows, bool has_box_above) {
        Exhibit scene = small_exhibit(land, camera);
        scene.shadows = shadows;
        scene.add(spots[1] - dvec3(0, 1, 0), {2, 1, 2});
        if (has_box_above) {
            scene.add(spots[0] + to_sun * 6.0, vec3(1));
        }
        return vec2(colour_at(renderer, scene, spots[0]).g, colour_at(renderer, scene, spots[1]).g);
    };
    const vec2 open = lights(false, false);
    CHECK(distance(lights(true, false), open) < 0.01);
    land.add_plate(spots[1] + to_sun * 6.0 - dvec3(1, 0, 1), {2, 0, 0}, {0, 0, 2});
    const vec2 dimming = lights(true, true) / open;
    CHECK(dimming.x < 0.5);
    CHECK(dimming.y < 0.5);
}

TEST_CASE("a stage gets the nearest tiles up to a limit, and those that are long out of view are freed") {
    Landscape land;
    land.hills = dvec3(0);
    const auto level = land.level();
    TileCache cache(1000);
    Stage stage;
    const auto look_down_at = [&](dvec3 target) {
        stage.lens = Camera{.target = target, .distance = 200, .pitch = -90 * degree}.lens(100, 100);
        cache.place(*level, 2000, target, 0, stage);
    };
    look_down_at({-16, 0, -16});
    CHECK((faces_on(stage) > 900 && faces_on(stage) < 1600));
    const Bounds& own = stage.tiles.at(0).mesh->bounds();
    CHECK(length(stage.to_stage(stage.tiles[0], own.middle()) * vec3(1, 0, 1)) < 1);
    const std::weak_ptr<const TileMesh> first = stage.tiles[0].mesh;
    look_down_at({-17, 0, -16});
    CHECK(stage.tiles.at(0).mesh == first.lock());
    for (const dvec3 corner : {dvec3(40, 0, 40), dvec3(-40, 0, 40), dvec3(40, 0, -40)}) {
        look_down_at(corner);
    }
    CHECK(first.expired());
}

TEST_CASE("a view shows a changed level at once, shadows and all, and keeps the tiles that are the same") {
    Landscape land = square_plate(dvec3(0), 30);
    Watcher watcher(land);
    const Image before = watcher.image();
    std::set<std::shared_ptr<const TileMesh>> meshes;
    for (const PlacedTile& tile : watcher.stage().tiles) {
        meshes.insert(tile.mesh);
    }
    land.add_plate({5, 9, 5}, {20, 0, 0}, {0, 0, 20});
    watcher.level = land.level();
    const Image after = watcher.image();
    CHECK(share_differing(before, after) > 0.02);
    CHECK(std::ranges::count_if(watcher.stage().tiles,
                                [&](const PlacedTile& tile) { return meshes.contains(tile.mesh); }) == 3);
    Watcher fresh(land);
    (void)fresh.stage();
    fresh.view.camera = watcher.view.camera;
    CHECK(fresh.image().pixels == after.pixels);
}

TEST_CASE("the first camera frames a level's detail, wherever that is, and not the plate that it is on") {
    const dvec3 centre = GENERATE(dvec3(0, -300, 0), dvec3(5000, 40, 5000));
    Landscape land = ruins(centre);
    land.add_plate(centre - dvec3(700, 7, 900), {0, 0, 2000}, {2000, 0, 0});
    Watcher watcher(land);
    (void)watcher.stage();
    CHECK(distance(watcher.view.camera.target, centre) < 15);
    CHECK((watcher.view.camera.distance > 90 && watcher.view.camera.distance < 220));
    watcher.view.steer({.move = {0, -100, 0}});
    CHECK(watcher.stage().lens.eye.y > centre.y - 7);
}

TEST_CASE("a pick finds a body under y = 0, and none behind the level") {
    Landscape land = square_plate({0, -20, 0}, 10);
    Watcher watcher(land);
    const uint64_t box = watcher.add({0, -19.5, 0}, 0.5F);
    const auto picked = [&] {
        const Lens& lens = watcher.stage().lens;
        watcher.view.pick(lens.to_pixel(lens.to_view(lens.relative({0, -19.5, 0}))) /
                          vec2(image_width, image_height));
        return watcher.view.selected;
    };
    CHECK(picked() == box);
    land.add_plate({-10, -18, -10}, {20, 0, 0}, {0, 0, 20});
    watcher.level = land.level();
    CHECK(picked() == 0);
}

TEST_CASE("a camera that follows a body stays in the room with it") {
    Landscape land = square_plate({0, -20, 0}, 40);
    land.add_plate({-40, -17, -40}, {80, 0, 0}, {0, 0, 80});
    Watcher watcher(land);
    const uint64_t box = watcher.add({0, -19.5, 0}, 0.5F);
    (void)watcher.stage();
    watcher.view.follow(box);
    watcher.view.camera.distance = 20;
    CHECK(watcher.stage().lens.eye.y == Approx(-17.1).margin(0.05));
    CHECK(watcher.view.camera.distance == 20);
}
