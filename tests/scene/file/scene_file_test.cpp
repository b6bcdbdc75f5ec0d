#include "core/parsing/text_file.hpp"
#include "scene/file/scene_file.hpp"
#include "support/plain_settings.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

/// Its lines are numbered from 2.
SceneResult parse(const std::string& tables, const SimulationSettings& settings = plain_settings()) {
    return parse_scene("format = 1\n" + tables, "s.toml", settings);
}

std::string errors_of(const SceneResult& result) {
    std::string lines;
    for (const Error& error : result ? std::vector<Error>{} : result.error()) {
        lines += error.message + "\n";
    }
    return lines;
}

Scene accepted(const SceneResult& result) {
    REQUIRE(errors_of(result).empty());
    return *result;
}

Box box_of(const PlacedBody& placed) {
    return Box::around(placed.body.position, placed.body.half_size);
}

std::string document(const std::string& name) {
    return read_text_file(LPL_SOURCE_DIR "/" + name, max_scene_file_bytes).value();
}

} // namespace

TEST_CASE("a scene file reaches every property of a body") {
    const Scene scene = accepted(parse(R"(
        [[body]]
        position = [1, 2.5, -15000000.25]
        size = [0.05, 2, 3]
        mass = 7.5
        friction = 1.25
        restitution = 0
        layers = [1, 15]
        collides_with = []
        velocity = [1, -2, 3]
        drive = [4, -5]
        yaw = -90
        health = -3
        reports_contacts = true
        sleepless = true
        rewindable = true
        always_visible = true
        damping = 0.5
        gravity_scale = 2
        weightless = true)"));
    const BodyDef& body = scene.bodies.at(0).body;
    CHECK(body.position == point(1, 2.5, -15000000.25));
    CHECK(body.half_size == vec(0.025, 1, 1.5));
    CHECK(Vec3{body.mass, body.friction, body.restitution} == vec(7.5, 1.25, 0));
    CHECK(body.layers == 0x8002);
    CHECK(body.collides_with == 0);
    CHECK(body.velocity == vec(1, -2, 3));
    CHECK(Vec3{body.drive_x, {}, body.drive_z} == vec(4, 0, -5));
    CHECK(body.rotation == pack(Quat::from_yaw({3 * LPL_QUARTER_TURN})));
    CHECK(body.health == -3);
    CHECK(body.damping == 0.5_fx);
    CHECK(body.gravity_scale == 2_fx);
    CHECK(body.traits == (trait::reports | trait::sleepless | trait::weightless | trait::driven |
                          trait::rewindable | trait::always_visible));
}

TEST_CASE("each table makes its kind of body, in the order of the file") {
    const Scene scene = accepted(parse(R"(
        [[box]]
        base = [5, 0, 0]
        [[platform]]
        waypoints = [[0, 1, 0], [1, 1, 0], [2, 1, 0]]
        [[npc]]
        base = [0, 0, 5]
        speed = 3
        [[trigger]]
        waypoints = [[0, 1, 0], [1, 1, 0], [2, 1, 0]]
        route = "Loop"
        volume = "water"
        [[box]]
        base = [9, 0, 0]
        [[anchor]]
        name = "far"
        position = [900, 0, 0])"));
    std::vector<uint32_t> traits;
    std::ranges::transform(scene.bodies, std::back_inserter(traits),
                           [](const PlacedBody& placed) { return placed.body.traits; });
    CHECK(traits == std::vector{trait::fixed, trait::kinematic, trait::driven,
                                trait::kinematic | trait::trigger | trait::water, trait::fixed});
    CHECK(scene.wanderers.at(0).speed == 3_fx);
    CHECK(scene.routes.at(0).id == scene.bodies[1].id);
    CHECK(scene.routes.at(0).waypoints ==
          std::vector{point(0, 1, 0), point(1, 1, 0), point(2, 1, 0), point(1, 1, 0)});
    CHECK(scene.routes.at(1).waypoints.size() == 3);
    CHECK(scene.anchors.at(0).position == point(900, 0, 0));
}

TEST_CASE("grids, stacks and stairs put each body where the format says") {
    const Scene grid = accepted(parse("grid = [{base = [1, 0, 2], count = [3, 2, 2], spacing = [2, 3, 4]}]"));
    REQUIRE(grid.bodies.size() == 12);
    CHECK(grid.bodies[4].body.position == point(3, 0.5, 6));
    CHECK(grid.bodies[11].body.position == point(5, 3.5, 6));

    const Scene stack = accepted(parse("stack = [{base = [0, 0, 0], size = [1, 0.3, 1], count = 50}]"));
    CHECK(box_of(stack.bodies.at(49)).min.y == box_of(stack.bodies[48]).max.y);

    const Scene stairs = accepted(parse("stairs = [{base = [-2, 1, 0], direction = '-x', steps = 4}]"));
    CHECK(box_of(stairs.bodies.at(0)) == Box{point(-2.5, 1, -1), point(-2, 1.25, 1)});
    CHECK(box_of(stairs.bodies.at(3)) == Box{point(-4, 1, -1), point(-3.5, 2, 1)});
}

TEST_CASE("an avatar walks up stairs of the greatest rise") {
    Stage stage(accepted(parse("stairs = [{base = [2, 0, 0], direction = '+x', steps = 20, rise = 0.4}]")));
    const EntityId avatar = stage.join(PlayerId{1}, point(0, 0.9, 0));
    stage.frame.inputs.push_back({PlayerId{1}, {}});
    stage.frame.inputs.back().input.move_x = INT16_MAX;
    stage.run(120);
    CHECK(stage.at(avatar, axis_y) > 6);
}

TEST_CASE("a scatter follows its seed, and keeps out of walls and spawn areas") {
    const auto scatter = [](const std::string& seed, uint64_t world_seed) {
        SimulationSettings settings = plain_settings();
        settings.scene.seed = world_seed;
        return accepted(
            parse("spawn = [{base = [-8, 0, 0], size = [6, 6]}]\n"
                  "[[scatter]]\nof = 'box'\nbase = [0, 0, 0]\nspread = [30, 0, 30]\ncount = 100\n" +
                      seed + "\n[[box]]\nbase = [8, 0, 0]\nsize = [10, 2, 30]",
                  settings));
    };
    CHECK(box_of(scatter("", 1).bodies[0]) != box_of(scatter("", 2).bodies[0]));
    CHECK(box_of(scatter("seed = 5", 1).bodies[0]) == box_of(scatter("seed = 5", 2).bodies[0]));
    const Scene scene = scatter("", 1);
    int overlaps = 0;
    for (const PlacedBody& a : scene.bodies) {
        const Box inside = box_of(a).grown(-(0.002_fx).raw);
        overlaps += inside.meets({point(-11.3, 0, -3.3), point(-4.7, 2, 3.3)}) ? 1 : 0;
        for (const PlacedBody& b : scene.bodies) {
            overlaps += a.id != b.id && inside.meets(box_of(b)) ? 1 : 0;
        }
    }
    CHECK(overlaps == 0);
}

TEST_CASE("a spawn area on a floor stands on it, however the two were rounded") {
    for (int centimetres = 10; centimetres < 40; ++centimetres) {
        const Scene scene = accepted(parse(fmt::format(
            "box = [{{position = [0, 0.{0}, 0], size = [9, 0.2, 9]}}]\nspawn = [{{base = [0, 0.{1}, 0]}}]",
            centimetres, centimetres + 10)));
        CHECK(scene.spawn_areas.at(0).centre.y >= box_of(scene.bodies[0]).max.y);
    }
}

TEST_CASE("a child keeps its place beside a parent that the file names later") {
    Stage stage(accepted(parse(R"(
        box = [{name = "flag", parent = "cart.2", position = [1, 5, 3]}]
        grid = [{name = "cart", base = [0, 0, 0], count = [1, 1, 2], spacing = [0, 0, 3], drive = [2, 0]}])")));
    stage.run(60);
    const EntityId cart = stage->world().relations().named("cart.2");
    CHECK(stage.at(cart, axis_x) == Approx(2).margin(0.01));
    CHECK(stage[stage->world().relations().named("flag")].position() ==
          stage[cart].position() + point(1, 4.5, 0));
}

TEST_CASE("each mistake is one error, which says where it is and what to do") {
    const auto [tables, expected] = GENERATE(table<std::string, std::string>({
        {"[[box]]\npostion = [5, 0, 0]", ":3: [[box]] takes no key 'postion' (did you mean 'position'?)"},
        {"[[box]]\nbase = [5, 0, 0]\nmass = 1", ":4: [[box]] takes no key 'mass'"},
        {"[[boxes]]", ":2: the top of a scene file takes no key 'boxes' (did you mean 'box'?)"},
        {"[box]", ":2: 'box' must be a list of tables (write [[box]]"},
        {"[[body]]", ":2: [[body]] needs 'position'"},
        {"[[body]\n", ":2: syntax error"},
        {"body = [{position = [0, nan, 0]}]", "'position.y' must be a number from -8000 to 16000 m, not nan"},
        {"body = [{position = [-inf, 0, 0]}]", "not -inf"},
        {"body = [{position = [0, 0, 2e7]}]", "'position.z' must be a number from -16000000 to 16000000 m"},
        {"body = [{position = [16e6, 0, 0]}]", "past the world's edge"},
        {"body = [{position = [0, 0]}]", "must be three numbers, [x, y, z], not a list of 2"},
        {"body = [{position = [0, 0, 0], base = [0, 0, 0]}]", "both place the body"},
        {"body = [{base = [0, 0, 0], size = [1, 0, 1]}]", "'size.y' must be a number from 0.05 to 1024 m"},
        {"box = [{base = [0, 0, 0], size = [-1, 1, 1]}]", "from 0.05 to 8192 m, not -1"},
        {"body = [{base = [0, 0, 0], velocity = [1e300, 0, 0]}]", "from -1000 to 1000 m/s"},
        {"body = [{base = [0, 0, 0], mass = '2'}]", "not the string \"2\""},
        {"body = [{base = [0, 0, 0], layers = [16]}]", "an integer from 0 to 15, not 16"},
        {"body = [{base = [0, 0, 0], layers = 3}]", "a list of layers"},
        {"body = [{base = [0, 0, 0], name = \"a\\nb\"}]", "no control characters"},
        {"body = [{base = [0, 0, 0], \"a\\u001bb\" = 1}]", "'a\\x1bb'"},
        {"body = [{base = [0, 0, 0], name = 'a\u00a0b'}]", "no-break space"},
        {"platform = [{waypoints = [[0, 0, 0]]}]", "a list of 2 to 1024 points"},
        {"platform = [{base = [0, 0, 0], speed = 1}]", "needs 'waypoints'"},
        {"platform = [{waypoints = [[0, 0, 0], [16e6, 0, 0]]}]", "past the world's edge"},
        {"platform = [{waypoints = [[0, 0, 0], [1, 0, 0]], parent = 'a'}]\nbody = [{name = 'a', base = [0, "
         "0, 0]}]",
         "cannot go with 'waypoints'"},
        {"grid = [{of = 'crate', base = [0, 0, 0], count = [1, 1, 1]}]", "one of \"box\", \"body\""},
        {"grid = [{base = [0, 0, 0], count = [16777215, 16777215, 16777215]}]", "past world.max_entities"},
        {"stack = [{base = [0, 0, 0], count = 9223372036854775807}]", "an integer from 1 to 16777215"},
        {"stack = [{base = [0, 0, 0], count = 20000}]", "body 16001 of this [[stack]] is refused"},
        {"stairs = [{base = [5, 0, 0], direction = '+x', steps = 9, rise = 8000}]", "at most 8,192 m"},
        {"scatter = [{of = 'box', base = [9, 0, 0], spread = [2, 0, 2], count = 50}]", "finds no room"},
        {"box = [{base = [0, 0, 0]}]", ":2: players appear at the origin"},
        {"box = [{base = [5, 0, 0]}]\nspawn = [{base = [0, 0, 0], size = [8.5, 1]}]",
         ":3: a player could appear inside the [[box]] of line 2"},
        {"spawn = [{base = [0, -1, 0]}]", "under the ground"},
        {"anchor = [{name = 'a', position = [0, 0, 0]},\n{name = 'a', position = [1, 0, 0]}]",
         ":3: the anchor of line 2 is named 'a' too"},
        {"body = [{name = 'a', base = [0, 0, 0]}]\nnpc = [{name = 'a', base = [0, 0, 0]}]",
         ":3: the name 'a' is given on line 2 too"},
        {"body = [{name = 'a.2', base = [0, 0, 0]}]\nstack = [{name = 'a', base = [0, 0, 0], count = 2}]",
         ":3: the name 'a.2' is taken"},
        {"body = [{name = 'cart', base = [0, 0, 0]}, {parent = 'crat', base = [0, 0, 0]}]",
         "no body is named 'crat' (did you mean 'cart'?)"},
        {"stack = [{name = 'a', base = [0, 0, 0], count = 3}]\nbody = [{parent = 'a', base = [0, 0, 0]}]",
         "are 'a.1' to 'a.3'"},
        {"body = [{name = 'a', base = 0}, {parent = 'a', base = [0, 0, 0]}]", "'base' must be three"},
        {"body = [{name = 'a', parent = 'a', base = [0, 0, 0]}]", "closes a cycle"},
        {"body = [{name = 'a', parent = 'b', base = [0, 0, 0]},\n{name = 'b', parent = 'a', base = [0, 0, "
         "0]}]",
         ":3: the parent 'a' closes a cycle"},
        {"body = [{name = 'a', base = [1e6, 0, 0]}, {parent = 'a', base = [0, 0, 0]}]", "16,000 m away"},
    }));
    const std::string errors = errors_of(parse(tables));
    INFO(tables << "\n" << errors);
    CHECK_THAT(errors, Catch::StartsWith("s.toml:") && Contains(expected));
    CHECK(std::ranges::count(errors, '\n') == 1);
}

TEST_CASE("a chain of parents is as deep as the world allows, and no deeper") {
    std::string tables = "[[body]]\nname = '0'\nbase = [0, 0, 0]\n";
    const auto link = [](int n) {
        return fmt::format("[[body]]\nname = '{0}'\nparent = '{1}'\nbase = [0, {0}, 0]\n", n, n - 1);
    };
    for (int n = 1; n <= Relations::max_depth; ++n) {
        tables += link(n);
    }
    CHECK(Stage(accepted(parse(tables)))->counters().entities == Relations::max_depth + 1);
    CHECK_THAT(errors_of(parse(tables + link(Relations::max_depth + 1))), Contains("more than 16 links"));
}

TEST_CASE("a file states a format that this server reads") {
    CHECK_THAT(errors_of(parse_scene("", "s.toml", {})),
               Contains(":1: the top of a scene file needs 'format'"));
    CHECK(errors_of(parse_scene("format = 3\n[[sphere]]", "s.toml", {})) ==
          "s.toml:1: 'format' is 3, and this server reads only up to format 2 (use a newer server)\n");
}

TEST_CASE("errors come all at once, in the order of the file, up to a limit") {
    const SceneResult three =
        parse_scene("format = 1\n\n[[box]]\nname = 'wall'\nszie = [1, 1, 1]\n"
                    "base = [5, 0, 0]\n[[body]]\nbase = [0, 0, 0]\nmass = nan\nparent = 'wal'",
                    "yard.toml", {});
    REQUIRE(three.error().size() == 3);
    CHECK_THAT(document("docs/scenes.md"), Contains(errors_of(three)));

    std::string tables;
    for (int index = 0; index < 130; ++index) {
        tables += "[[body]]\n";
    }
    const SceneResult many = parse(tables);
    REQUIRE(many.error().size() == 101);
    CHECK(many.error().back().message == "s.toml: and 30 more errors");
}

TEST_CASE("every example in the reference loads and runs") {
    const std::string page = document("docs/scenes.md");
    constexpr std::string_view fence = "```toml\n";
    int examples = 0;
    for (size_t start = page.find(fence); start != std::string::npos; start = page.find(fence, start)) {
        start += fence.size();
        const std::string text = page.substr(start, page.find("```", start) - start);
        INFO(text);
        Stage stage(accepted(parse_scene(text, "scenes.md", {})));
        stage.frame.joins.push_back(PlayerId{1});
        stage.run(60);
        CHECK(stage->counters().entities > 1);
        CHECK(stage->counters().world.refused_invalid == 0);
        ++examples;
    }
    CHECK(examples == 6);
}

TEST_CASE("a scene file is held to the limits on rewindable bodies and on anchors") {
    SimulationSettings settings = plain_settings();
    settings.max_rewindable = 3;
    const auto stack = [](int count) {
        return fmt::format("[[stack]]\nbase = [9, 0, 0]\nrewindable = true\ncount = {}\n", count);
    };
    CHECK(errors_of(parse(stack(3), settings)).empty());
    CHECK_THAT(errors_of(parse(stack(2) + stack(2), settings)),
               Contains("s.toml:6: ") && Contains("sim.max_rewindable"));

    std::string anchors;
    const auto add_anchor = [&] {
        anchors += fmt::format("[[anchor]]\nname = \"{}\"\nposition = [0, 0, 0]\n", anchors.size());
    };
    for (int count = 0; count < 4096; ++count) {
        add_anchor();
    }
    CHECK(errors_of(parse(anchors)).empty());
    add_anchor();
    CHECK_THAT(errors_of(parse(anchors)), Contains("at most 4096 anchors"));
}
