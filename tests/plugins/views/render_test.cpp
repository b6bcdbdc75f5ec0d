// What the two views share.
#include "plugins/views/exhibit.hpp"
#include "render/assets/assets.hpp"
#include "render/painter.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

#include <random>
#include <sys/stat.h>

using namespace lpl::test;

namespace {

constexpr std::string_view wedge =
    "v 0 0 0\nv 4 0 0\nv 4 2 0\nv 0 2 6\nvt 0 0\nvt 1 0.25\nf 1/1 2/2 3/1\nf 1 3 4\n";

vec2 pixel_of(const Camera& camera, dvec3 place) {
    const Lens lens = camera.lens(800, 600);
    return lens.to_pixel(lens.to_view(lens.relative(place)));
}

} // namespace

TEST_CASE("a camera has its target in the middle, up on top, and +x on the left when it faces +z") {
    Camera camera{
        .top_down = GENERATE(false, true), .target = {5e6, 2, -7e6}, .distance = 20, .yaw = 0, .pitch = -0.4};
    CHECK(distance(pixel_of(camera, camera.target), vec2(400, 300)) < 0.01);
    CHECK(pixel_of(camera, camera.target + dvec3(0, 0, 1)).y < 290);
    // Both projections show as much at the target.
    CHECK(pixel_of(camera, camera.target + dvec3(1, 0, 0)).x ==
          Approx(400 - 300 / (20 * std::tan(25 * degree))));
    const Lens lens = camera.lens(800, 600);
    CHECK(distance(lens.to_pixel(lens.to_view(lens.ray({17, 500}).at(9))), vec2(17, 500)) < 0.01);
}

TEST_CASE(
    "turning keeps the target in an orbit and the eye in a free camera, and the eye stays over the ground") {
    Camera camera{.target = {0, 50, 0}, .distance = 10};
    const dvec3 eye = camera.lens(1, 1).eye;
    camera.rig = Camera::Rig::free;
    camera.turn(1, 0.3);
    CHECK(distance(camera.lens(1, 1).eye, eye) < 1e-9);
    const dvec3 target = camera.target;
    camera.rig = Camera::Rig::orbit;
    camera.turn(1, -9);
    CHECK(camera.target == target);
    CHECK(distance(camera.lens(1, 1).eye, target + dvec3(0, 10, 0)) < 1e-9);
    camera.turn(0, 9);
    camera.move({1e12, -1e12, 0});
    CHECK(camera.lens(1, 1).eye.y > Lens::near_m);
    CHECK(std::abs(camera.target.x) < 16e6);
}

TEST_CASE("a drag takes the ground along, and a fit leaves no corner outside") {
    Camera camera{.top_down = GENERATE(false, true), .pitch = -1};
    camera.drag(0.01, 0.005);
    CHECK(distance(pixel_of(camera, dvec3(0)), vec2(406, 303)) < 0.1);
    camera.fit({10, 0, 10}, {90, 8, 40}, 800.0 / 600);
    float farthest = 0;
    for (const vec3 corner : box_mesh()->positions) {
        const vec2 off = abs(
            pixel_of(camera, dvec3(50, 4, 25) + dvec3(corner) * dvec3(40, 4, 15)) / vec2(400, 300) - 1.0F);
        farthest = std::max({farthest, off.x, off.y});
    }
    CHECK(farthest == Approx(1).epsilon(1e-3));
}

TEST_CASE("a child goes with its parent's place and turn, but not its size, and picks as the parent") {
    Exhibit scene;
    const uint32_t root = scene.graph.add(
        {.position = {100, 5, 0}, .rotation = to_matrix({0, 1, 0, 1}), .half_size = vec3(9), .entity = 7});
    const uint32_t arm = scene.graph.add({.parent = root, .position = {0, 0, 3}});
    scene.graph.add({.parent = arm, .position = {0, 1, 1}, .half_size = {0.5F, 0.5F, 2}, .look = scene.look});
    scene.camera = {.target = {104, 6, 0}, .distance = 10};
    const Stage stage = scene.stage();
    REQUIRE(stage.batches.at(0).instances.size() == 1);
    const Instance& instance = stage.batches[0].instances[0];
    CHECK(distance(stage.lens.eye + dvec3(instance.to_stage({0, 0, 1})), dvec3(106, 6, 0)) < 1e-4);
    CHECK(stage.pick(stage.lens.middle()) == 7);
    CHECK(stage.pick({1, 1}) == 0);
}

TEST_CASE("a pick takes the nearest body, and none that is under the ground or around the eye") {
    Exhibit scene;
    scene.camera = {.target = {0, 1, 0}, .distance = 10, .yaw = 0, .pitch = -0.3};
    scene.add(scene.camera.lens(1, 1).eye, vec3(1));
    scene.add(scene.camera.target + scene.camera.forward() * 9.0, {1, 2, 1});
    CHECK(scene.stage().pick(scene.stage().lens.middle()) == 0);
    scene.add(scene.camera.target, vec3(0.2F));
    scene.add(scene.camera.target - scene.camera.forward(), vec3(0.2F));
    CHECK(scene.stage().pick(scene.stage().lens.middle()) == 4);
}

TEST_CASE("past the limit on faces, the models that are smallest in the image become boxes") {
    Exhibit scene;
    const auto ball = std::make_shared<const Mesh>(parse_obj(ball_obj()).value());
    const size_t room = SceneGraph::max_model_faces / ball->faces.size();
    scene.look = scene.graph.look(ball, nullptr);
    scene.camera = {.target = {0, 1, 0}, .distance = 0};
    for (size_t metres = room + 10; metres != 0; --metres) {
        scene.add({0, 1, metres}, vec3(0.4F));
    }
    const Stage stage = scene.stage();
    CHECK(stage.batches.at(1).instances.size() == room);
    REQUIRE(stage.batches.at(0).instances.size() == 10);
    CHECK(std::ranges::all_of(stage.batches[0].instances,
                              [](const Instance& box) { return box.entity <= 10; }));
}

TEST_CASE("a model is stretched to fill the box, however its file was saved") {
    std::string text(wedge);
    const std::string form = GENERATE("plain", "mark", "crlf", "relative", "materials");
    if (form == "mark") {
        text = "\xef\xbb\xbf" + text;
    } else if (form == "relative") {
        text.replace(text.find("f 1 3 4"), 7, "f -4 -2 -1");
    } else if (form == "materials") {
        text = "mtllib absent.mtl\no thing\nusemtl wood\n" + text;
    }
    for (size_t at = 0; form == "crlf" && (at = text.find('\n', at)) != std::string::npos; at += 2) {
        text.insert(at, "\r");
    }
    const Mesh mesh = parse_obj(text).value();
    CHECK(mesh.positions == std::vector<vec3>{{-1, -1, -1}, {1, -1, -1}, {1, 1, -1}, {-1, 1, 1}});
    REQUIRE(mesh.faces.size() == 2);
    CHECK(mesh.faces[0].normal == vec3(0, 0, 1));
    CHECK(mesh.corners[1].uv == vec2(1, 0.75));
    CHECK_FALSE(mesh.is_smooth);
}

TEST_CASE("a broken model is refused with its cause") {
    std::string wide;
    std::string face = "f";
    for (int corner = 0; corner < 300; ++corner) {
        wide += fmt::format("v {:.4f} {:.4f} 0\n", std::cos(corner / 48.0), std::sin(corner / 48.0));
        face += fmt::format(" {}", corner + 1);
    }
    const std::string start(wedge);
    const std::pair<std::string, std::string> cases[] = {
        {"", "no faces"},
        {"solid stl\nfacet normal 0 0 1\n", "no faces"},
        {start + "f 1 2 9\n", "not there"},
        {start + "f 1/7 2/1 3/1 4/1\n", "not there"},
        {start + "f -9 1 2\n", "not there"},
        {start + "f 0 1 2\n", "line"},
        {start + "v 1e39 0 0\n", "too large"},
        {std::string("v\0 \0", 4), "UTF-8"},
        {wide + face, "over 255 corners"},
        {"v 0 0 0\nv 1,5 0 0\nv 0 1,5 0\nf 1 2 3\n", "line 2"},
        {"v 0 0 0\nv 1 0 0\nv 0 nan 1\nf 1 2 3\n", "line 3"}};
    for (const auto& [text, cause] : cases) {
        const auto mesh = parse_obj(text);
        CHECK_THAT(mesh ? "accepted" : mesh.error(), Catch::Contains(cause));
    }
}

TEST_CASE("a damaged model or image is refused or sound, whichever bytes it is") {
    std::mt19937 random(5);
    const auto damaged = [&](std::string bytes, std::string_view likely) {
        for (int count = 0; count < 3; ++count) {
            bytes[random() % bytes.size()] =
                likely.empty() ? static_cast<char>(random()) : likely[random() % likely.size()];
        }
        return bytes.substr(0, random() % 4 == 0 ? random() % bytes.size() : bytes.size());
    };
    const std::string png = encode_png(halved(halved(patterned_image())));
    int accepted = 0;
    for (int round = 0; round < 2000; ++round) {
        if (const auto mesh = parse_obj(
                damaged(std::string(wedge) + "vn 0 1 0\nf 1//1 2//1 3//1 4//1\n", "0123456789-./ \nefv"))) {
            ++accepted;
            REQUIRE(std::ranges::all_of(mesh->faces, [&](const Mesh::Face& face) {
                return std::ranges::max(face.positions) < mesh->positions.size() &&
                       face.first_corner + 3 <= mesh->corners.size() &&
                       std::abs(length(face.normal) - 1) < 1e-4;
            }));
        }
        if (const auto image = decode_png(damaged(png, ""))) {
            REQUIRE(image->pixels.size() == size_t{image->width} * image->height);
        }
    }
    CHECK((accepted > 100 && accepted < 1900));
}

TEST_CASE("a PNG comes back as it was, and one that is too large is refused before it is decoded") {
    const Image image = patterned_image();
    std::string png = encode_png(image);
    CHECK(decode_png(png).value().pixels == image.pixels);
    CHECK_THAT(decode_png(png.substr(0, png.size() / 2)).error(), Catch::Contains("cut short"));
    CHECK_THAT(decode_png("\xff\xd8\xff\xe0").error(), Catch::Contains("not a PNG"));
    png[18] = 0x40;
    CHECK_THAT(decode_png(png).error(), Catch::Contains("16480 by 80 pixels"));
}

TEST_CASE("a texture repeats, and from afar is the mean of its light") {
    const Texture texture({2, 1, {rgb(0x000000), rgb(0xffffff)}});
    CHECK(texture.sample({0.25F, 0.5F}, {}, {}).r == 0);
    CHECK(texture.sample({-3.25F, 7}, {}, {}).r == 1);
    CHECK(texture.sample({1, 0}, {}, {}).r == Approx(0.5));
    CHECK(texture.sample({0.25F, 0.5F}, {100, 0}, {}).r == Approx(0.5).margin(0.01));
    CHECK(std::isfinite(texture.sample({NAN, INFINITY}, {NAN, 0}, {0, INFINITY}).r));
}

TEST_CASE("an asset is read once while it is held, and a broken one gives a warning and the placeholder") {
    const ScratchFolder folder;
    std::string warnings;
    Assets assets([&](const std::string& text) { warnings += text + '\n'; });
    const std::string path = folder.write("wedge.obj", wedge);
    std::shared_ptr<const Mesh> held = assets.model(path);
    folder.write("wedge.obj", ball_obj());
    CHECK(assets.model(path) == held);
    const std::weak_ptr<const Mesh> first = std::exchange(held, nullptr);
    CHECK(first.expired());
    CHECK(assets.model(path)->is_smooth);
    CHECK(warnings.empty());

    REQUIRE(mkfifo(folder.path("pipe.png").c_str(), 0600) == 0);
    CHECK(assets.model(folder.path("absent.obj")) == nullptr);
    for (const std::string& broken : {path, folder.path("pipe.png")}) {
        const auto texture = assets.texture(broken);
        CHECK(texture == assets.placeholder());
    }
    CHECK_THAT(warnings, Catch::Contains("absent.obj': No such file") &&
                             Catch::Contains("wedge.obj': it is not a PNG file; a placeholder") &&
                             Catch::Contains("pipe.png': it is not a file"));
}

TEST_CASE("the painter blends, stays inside the image, and takes any bytes for text") {
    Image image{40, 20, std::vector(800, rgb(0))};
    ImagePainter painter(image);
    painter.fill({-1e9, -5}, {10, 1e30}, rgb(0xff0000, 128));
    CHECK(image.at(9, 19) == rgb(0x800000));
    CHECK(image.at(10, 0) == rgb(0));
    painter.line({-1e6, 5.5}, {1e6, 5.5}, rgb(0x00ff00));
    painter.line({NAN, 0}, {3, INFINITY}, rgb(0));
    painter.line({3, 3}, {3, 3}, rgb(0));
    CHECK(image.at(39, 5) == rgb(0x00ff00));
    CHECK(image.at(39, 8) == rgb(0));

    const auto written = [](std::string_view text) {
        Image page{80, 20, std::vector(1600, rgb(0))};
        ImagePainter(page).text({-2, 3}, text, rgb(0xffffff));
        return page.pixels;
    };
    CHECK(written("a\xc3\xa9\n\x7f\xff") == written("a????"));
    CHECK(written("a????") != written("a???"));
}
