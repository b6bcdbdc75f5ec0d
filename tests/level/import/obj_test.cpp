#include "level/import/model.hpp"
#include "models.hpp"

#include <numbers>

using namespace lpl;
using namespace lpl::test;

namespace {

Imported import_obj(std::string_view text) {
    return import_model("m.obj", text);
}

std::string obj_polygon(const std::vector<std::pair<double, double>>& corners, size_t first, double offset) {
    std::string text;
    std::string face = "f";
    for (size_t corner = 0; corner < corners.size(); ++corner) {
        text += fmt::format("v {} 0 {}\n", corners[corner].second + offset, corners[corner].first + offset);
        face += fmt::format(" {}", (first + corner) % corners.size() + 1);
    }
    return text + face;
}

} // namespace

TEST_CASE("an OBJ file means the same however it is saved") {
    const Imported plain = loaded(import_obj("v 0 0 0\nv 0 0 2\nv 2 0 2\nv 2 0.5 0\nf 1 2 3 4\n"));
    CHECK(plain.counts.triangles == 2);
    CHECK(plain.counts.bounds == Box{{}, place_at(2, 0.5, 2)});

    std::string utf16 = "\xff\xfe";
    for (const char letter : std::string_view("v 0 0 0\r\nv 0 0 2\r\nv 2 0 2\r\nv 2 .5 0\r\nf 1 2 3 4")) {
        utf16 += {letter, '\0'};
    }
    const std::string text =
        GENERATE_COPY(as<std::string>{}, utf16, "v 0 0 0\r\nv 0 0 2\r\nv 2 0 2\r\nv 2 0.5 0\r\nf 1 2 3 4\r\n",
                      "v 0 0 0\rv 0 0 2\rv 2 0 2\rv 2 0.5 0\rf 1 2 3 4",
                      "\xef\xbb\xbfv 0 0 0\nv 0 0 2\nv 2 0 2\nv 2 0.5 0\nf -4 -3 -2 -1",
                      "\n# caf\xe9\nmtllib gone.mtl\n  v\t0 -0 0 1\nv 0 0 +2 1 0 0\nv 2e0 0 2.\nv 2 5E-1 0 # "
                      "here\nvt 0 0\nvn 0 1 0\n"
                      "usemtl x\ns off\nl 1 2\nf 1/1/1 2//1 \\\r\n 3/1 4#\n",
                      "f 1 2 3 4\nv 0 0 0\nv 0 0 2\nv 2 0 2\nv 2 0.5 0\n");
    INFO(text);
    CHECK(loaded(import_obj(text)).level->hash() == plain.level->hash());
}

TEST_CASE("a concave face keeps its outline, from any corner and far from the origin") {
    using Outline = std::vector<std::pair<double, double>>;
    const auto [outline, area] = GENERATE(table<Outline, double>({
        {{{0, 0}, {4, 2}, {0, 4}, {1, 2}}, 6},
        {{{0, 0}, {2, 0}, {4, 0}, {4, 1}, {1, 1}, {1, 4}, {0, 4}, {0, 2}}, 7},
        {{{0, 0}, {5, 0}, {5, 3}, {4, 3}, {4, 1}, {3, 1}, {3, 3}, {2, 3}, {2, 1}, {1, 1}, {1, 3}, {0, 3}},
         11},
        {{{0, 0}, {5, 0}, {5, 5}, {0, 5}, {0, 2}, {3, 2}, {3, 3}, {1, 3}, {1, 4}, {4, 4}, {4, 1}, {0, 1}},
         17},
        // A hole, with a bridge to it.
        {{{0, 0}, {4, 0}, {4, 4}, {0, 4}, {0, 0}, {1, 1}, {1, 3}, {3, 3}, {3, 1}, {1, 1}}, 12},
    }));
    for (size_t first = 0; first < outline.size(); ++first) {
        for (const double offset : {0.0, 5'000'000.125}) {
            CAPTURE(area, first, offset);
            const Imported imported = loaded(import_obj(obj_polygon(outline, first, offset)));
            CHECK(imported.counts.triangles == outline.size() - 2);
            CHECK(imported.counts.bounds->min == place_at(offset, 0, offset));
            const auto [up, down] = areas_from_above(*imported.level);
            CHECK(up == Approx(area));
            CHECK(down == 0);
        }
    }
}

TEST_CASE("a face that crosses itself or has no area still ends") {
    CHECK(loaded(import_obj(obj_polygon({{0, 0}, {2, 2}, {2, 0}, {0, 2}, {3, 1}}, 0, 0))).counts.triangles ==
          3);
    const Imported line = loaded(import_obj(obj_polygon({{0, 0}, {1, 0}, {2, 0}, {3, 0}, {3, 0}}, 0, 0)));
    CHECK(line.counts.triangles == 3);
    CHECK(line.counts.degenerate_triangles == 3);
    CHECK(line.level->empty());
}

TEST_CASE("a damaged OBJ file gets its line, the cause and a remedy") {
    const auto [text, cause] = GENERATE(table<std::string, std::string>({
        {"f 1 2 4", "vertex 4 is out of range"},
        {"f 0 1 2", "vertex 0 is out of range"},
        {"f -1 -2 -4", "vertex -4 is out of range"},
        {"f 1 2 -9223372036854775808", "out of range"},
        {"f 1 2", "three corners"},
        {"f 1 2 x", "'x' is not the number of a vertex"},
        {"v 1 2", "three numbers"},
        {"v 1 nan 2", "NaN"},
        {"v 1 -1.#IND 2", "'-1.#IND' is not a number"},
        {"v 1 1,5 2", "decimal point"},
        {"v 1 1e999 2", "not a number"},
        {"f 1 2 4\nv 0 1e30 0", "outside the world"},
        {"surf 0 1 0 1 1 2 3", "free-form"},
    }));
    check_refusal(import_obj("v 0 0 0\r\nv 0 0 1\r\nv 1 0 0\r\n" + text).error, "m.obj:4: ", cause);
}

TEST_CASE("what is no model is told apart from a damaged one") {
    check_refusal(import_obj(std::string("\x7f"
                                         "ELF\0\0\1",
                                         7))
                      .error,
                  "m.obj", "not text");
    check_refusal(import_obj("version https://git-lfs.github.com/spec/v1\n").error, "m.obj", "Git LFS");
    check_refusal(import_model("m.fbx", "Kaydara").error, "m.fbx", "export it as GLB");
    CHECK(import_model("M.OBJ", obj_floor(0, 0, 1, 1, 0)).counts.triangles == 2);
}

TEST_CASE("names mark what is not solid, and where players appear") {
    using import::Role;
    for (const char* name : {"Spawn", "spawn.001", "SpawnPoint3", "Spawn Point (2)", "PlayerStart",
                             "info_player_start", "red base-spawn", "Spawns"}) {
        CHECKED_ELSE(import::role_of(name) == Role::spawn_point) {
            FAIL(name);
        }
    }
    for (const char* name : {"Grass-nocol", "grass_NoCol.002", "NOCOL_fern", "Sky-noimp", "Level-navmesh"}) {
        CHECKED_ELSE(import::role_of(name) == Role::not_solid) {
            FAIL(name);
        }
    }
    for (const char* name :
         {"", "12", "SpawnRoom", "floor_spawn", "Monocolour", "Wall-col", "Wall-colonly", "navmesh"}) {
        CHECKED_ELSE(import::role_of(name) == Role::solid) {
            FAIL(name);
        }
    }

    const Imported imported = loaded(import_obj(
        "o Floor\n" + obj_floor(-8, -8, 8, 8, 1) + "g leaves-nocol\n" + obj_floor(0, 0, 1, 1, 5) +
        "g trunk\n" + obj_floor(0, 0, 1, 1, 2) + "o Sky-nocol\ng clouds\n" + obj_floor(0, 0, 1, 1, 90) +
        "o Spawn.001\ng body\n" + obj_box({2, 1, 3}, {3, 3, 4}) + "o Spawn.002\nv -4 1 -4\n"));
    CHECK(imported.counts.triangles == 4);
    CHECK(imported.counts.bounds->max.y == metres(2));
    CHECK(imported.level->layout().spawn_points == std::vector{place_at(2.5, 1, 3.5), place_at(-4, 1, -4)});
}

TEST_CASE("a model is scaled, then turned, then moved") {
    const ScratchFolder folder;
    const std::string path = folder.write("m.obj", obj_floor(0, 0, 100, 4000, 50));
    const auto place = [&](double yaw, Point scale) {
        return loaded(import_file(import::MeshFile{path, place_at(10, 1, 0), yaw, scale}));
    };
    CHECK(place(90, {0.01, 0.02, 0.01}).counts.bounds == Box{place_at(10, 2, -1), place_at(50, 2, 0)});
    CHECK(place(-270, {1, 1, 1}).level->hash() == place(90, {1, 1, 1}).level->hash());
    for (const double yaw : {-359.0, -100.0, 30.0, 89.9, 200.0}) {
        const double x = 10 + 4000 * std::sin(yaw * std::numbers::pi / 180);
        const Box bounds = *place(yaw, {1e-5, 1, 1}).counts.bounds;
        CHECK(to_double(x > 10 ? bounds.max.x : bounds.min.x) == Approx(x).margin(0.002).epsilon(0));
    }
    CHECK(areas_from_above(*place(0, {-0.01, 1, 0.001}).level) == std::pair(4.0, 0.0));
    // Every machine must get these bits.
    CHECK(import::Transform::of_yaw({}, 33.3, {1, 1, 1}).z ==
          Point{0x1.191984d01e95bp-1, 0, 0x1.abeef145aa617p-1});
}

TEST_CASE("a level in centimetres gets a hint, and a wide one in metres does not") {
    const auto house = [](double unit) {
        return obj_floor(-10 * unit, -10 * unit, 10 * unit, 10 * unit, 0) +
               obj_box({}, Point{4, 3, 4} * unit);
    };
    CHECK_THAT(loaded(import_obj(house(100))).hints.at(0),
               Catch::Contains("m.obj") && Catch::Contains("scale = 0.01"));
    CHECK(loaded(import_obj(house(1) + obj_floor(-1000, -1000, 1000, 1000, -1))).hints.empty());
    CHECK(loaded(import_obj("v 0 0 0\nv 0 0 900\nv 900 400 0\nf 1 2 3")).hints.empty());
}
