#include "sim/frame_codec.hpp"
#include "sim/state/difference.hpp"
#include "support/mischief.hpp"
#include "support/seeds.hpp"
#include "tick/timeline.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

std::string difference(Simulation& left, Simulation& right) {
    const auto found = first_difference(left, right);
    return found ? fmt::format("tick {}, entity {}, {}: {} and {}", left.tick(),
                               static_cast<uint64_t>(found->entity), found->field, found->left, found->right)
                 : "";
}

std::string error_of(const Result<>& result) {
    return result ? "" : result.error().message;
}

using Said = std::vector<std::tuple<uint64_t, int64_t, Bytes>>;

void release(Simulation& simulation, Tick tick, Said& said) {
    simulation.effects().release(tick, [&](const Effect& effect, ByteView bytes) {
        said.emplace_back(static_cast<uint64_t>(effect.player), effect.value,
                          Bytes(bytes.begin(), bytes.end()));
    });
}

Bytes bytes_of(Frame frame) {
    std::ranges::sort(frame.inputs, {}, &PlayerInput::player);
    Bytes bytes;
    ByteWriter out(bytes);
    write_frame(out, frame);
    return bytes;
}

lpl_player_input moving(int16_t x) {
    lpl_player_input input{};
    input.move_x = x;
    return input;
}

SimulationSettings paged_settings() {
    SimulationSettings settings = busy_settings();
    settings.max_absent_players = 2;
    return settings;
}

constexpr TierMap::TileCoord far_tile{8, 0};

} // namespace

TEST_CASE(
    "a state that is saved and loaded goes on the same, with another chunk size, back end and thread count") {
    const uint64_t seed = GENERATE_SEEDS(3, 2, 1);
    const bool tiers = seed != 2;
    WorkerPool one(1);
    WorkerPool three(3);
    const auto original = busy_simulation(seed, busy_settings(tiers), one, busy_scene(seed));
    SimulationSettings other = busy_settings(tiers, seed == 1 ? 16 : 512);
    other.backend = seed == 3 ? BackendKind::cuda_host : BackendKind::cpu;
    const auto copy = busy_simulation(seed, other, three, {});
    for (Tick tick = 1; tick <= 240; ++tick) {
        // Over what the copy holds, and then not for a while.
        if (tick % 40 < 3 || tick == 1) {
            REQUIRE(error_of(copy_state(*original, *copy)).empty());
            REQUIRE(difference(*original, *copy).empty());
        }
        original->step(busy_frame(seed, tick));
        copy->step(busy_frame(seed, tick));
        REQUIRE(difference(*original, *copy) == "");
    }
    CHECK(original->counters().timers != 0);
    CHECK(original->counters().touches != 0);
    CHECK(original->counters().tiers == copy->counters().tiers);
    CHECK(std::ranges::equal(original->players().connected(), copy->players().connected()));
}

TEST_CASE("a world that was saved with tiers on runs with them off, and back, at another tick rate") {
    WorkerPool pool(1);
    const auto with = busy_simulation(1, busy_settings(), pool, busy_scene(1));
    SimulationSettings settings = busy_settings(false);
    settings.world.tick_rate_hz = 30;
    const auto without = busy_simulation(1, settings, pool, {});
    with->step(busy_frame(1, 1));
    REQUIRE(with->counters().tiers.hibernated > 500);
    REQUIRE(copy_state(*with, *without));
    without->world().for_each_chunk([](const Chunk& chunk) {
        CHECK(std::ranges::none_of(std::span(chunk[column::traits], chunk.size()),
                                   [](uint32_t traits) { return (traits & trait::hibernated) != 0; }));
    });
    without->step({});
    REQUIRE(copy_state(*without, *with));
    with->step({});
    CHECK(with->counters().tiers.hibernated > 500);
    CHECK(with->counters().rewindable == without->counters().rewindable);
}

TEST_CASE("a difference names the lowest entity and its field, or else the section") {
    Scene scene;
    const EntityId first = scene.add(box(point(0, 0.5, 0)));
    const EntityId second = scene.add(box(point(300, 0.5, 0)));
    Stage left(scene, busy_settings(false));
    Stage right(scene, busy_settings(false, 16));
    const auto step = [&] {
        left.run(1);
        right.run(1);
        return difference(*left.operator->(), *right.operator->());
    };
    CHECK(step().empty());
    left->timers().start(0, {first, 99});
    CHECK(step() == "tick 2, entity 0, timers:  and ");
    right.edit(second, edit::SetValue(column::health, -3));
    CHECK(step() == "tick 3, entity 2, health: 100 and -3");
    left.edit(first, edit::Despawn{});
    CHECK(step() == "tick 4, entity 1, existence: absent and present");
}

TEST_CASE("a frame reads back as it was written, and no part of one does") {
    for (Tick tick = 1; tick < 300; ++tick) {
        Frame frame = busy_frame(5, tick);
        frame.page_outs.push_back({-3, 4});
        frame.page_ins = {{{1, -2}, 9, std::make_shared<EntityBundle>()}, {{0, 0}, 8}};
        frame.player_ins.assign(tick % 3, {PlayerId{4}, 7, Bytes{1, 2}});
        frame.deleted_players.assign(tick % 2, PlayerId{5});
        frame.player_outs.assign(tick % 5, PlayerId{6});
        const Bytes bytes = bytes_of(frame);
        Frame read;
        ByteReader whole(bytes);
        read_frame(whole, read, std::make_shared<EntityBundle>());
        REQUIRE((whole.finished() && bytes_of(read) == bytes));
        ByteReader part(ByteView(bytes).first(tick % bytes.size()));
        read_frame(part, read, nullptr);
        REQUIRE(!part.ok());
    }
}

TEST_CASE("late inputs under rollback give the hashes, frames and messages of punctual ones") {
    const uint64_t seed = GENERATE_SEEDS(3, 2, 1);
    WorkerPool one(1);
    WorkerPool two(2);
    SimulationSettings settings = busy_settings(seed != 2, 32);
    const auto punctual = busy_simulation(seed, settings, one, busy_scene(seed));
    settings.backend = seed == 3 ? BackendKind::cuda_host : BackendKind::cpu;
    const auto late = busy_simulation(seed, settings, two, busy_scene(seed));
    constexpr Tick ticks = 150;
    std::vector<std::pair<uint64_t, Bytes>> expected;
    Said said_punctually;
    for (Tick tick = 1; tick <= ticks; ++tick) {
        punctual->step(busy_frame(seed, tick));
        expected.emplace_back(punctual->hash(), bytes_of(busy_frame(seed, tick)));
        release(*punctual, tick, said_punctually);
    }

    const SimulatedClock clock;
    Timeline timeline(*late, {true, 8, 8}, clock);
    std::vector<std::pair<uint64_t, Bytes>> journal;
    timeline.set_storage(
        {[](Frame&) {}, [&](TickRecord& record) { record.hash = late->hash(); },
         [&](const TickRecord& record) { journal.emplace_back(*record.hash, bytes_of(*record.frame)); },
         [](Tick final_tick, bool) { return final_tick; }});
    Said said;
    Random random(seed);
    // For each player, the first tick whose input has not arrived.
    std::array<Tick, 8> missing;
    missing.fill(1);
    for (Tick tick = 1; tick <= ticks + 1; ++tick) {
        Frame frame = busy_frame(seed, tick);
        for (PlayerInput& given : frame.inputs) {
            Tick& next = missing[static_cast<size_t>(given.player)];
            const bool arrives = tick > ticks || tick - next == 8 || random.below(8) == 0 ||
                                 (given.player > PlayerId{2} && next == tick && random.below(30) != 0);
            for (; arrives && next < tick; ++next) {
                REQUIRE(timeline.amend(next,
                                       busy_frame(seed, next).inputs[7 - static_cast<size_t>(given.player)]));
            }
            next += arrives ? 1 : 0;
            given.input = arrives ? given.input : lpl_player_input{};
        }
        if (tick <= ticks) {
            timeline.step(frame);
        } else {
            timeline.settle();
        }
        release(*late, timeline.between_ticks(false), said);
    }
    CHECK(timeline.counters().repeated_ticks > ticks);
    CHECK(difference(*punctual, *late) == "");
    CHECK(journal == expected);
    CHECK(said.size() > 50);
    CHECK(said == said_punctually);
}

TEST_CASE("a player who is always late gets no more than a share of the budget") {
    Stage stage({}, busy_settings(false));
    SimulatedClock clock;
    LPL_CHECK(stage->add_system({.name = "slow", .run = [&](SystemId) { clock.advance(ns_per_ms); }}));
    Timeline timeline(*stage.operator->(), {true, 8, 2}, clock);
    const auto step = [&] {
        Frame frame;
        frame.joins = {PlayerId{1}, PlayerId{2}};
        frame.inputs = {{PlayerId{1}, {}}, {PlayerId{2}, {}}};
        timeline.step(frame);
    };
    int others_taken = 0;
    for (int16_t count = 1; count <= 400; ++count) {
        step();
        const Tick now = stage->tick();
        (void)timeline.amend(now - 7, {PlayerId{1}, moving(count)});
        others_taken += count % 20 == 0 && timeline.amend(now - 1, {PlayerId{2}, moving(count)});
    }
    CHECK(timeline.counters().repeated_ticks <= 2 * 400 + 8);
    CHECK(timeline.counters().rollbacks > 40);
    CHECK(timeline.counters().unaffordable_inputs > 300);
    CHECK(others_taken >= 15);

    for (int count = 0; count < 20; ++count) {
        step();
    }
    const Tick now = stage->tick();
    CHECK(!timeline.amend(now - 8, {PlayerId{1}, moving(1)}));
    CHECK(!timeline.amend(now, {PlayerId{3}, moving(1)}));
    timeline.limit_rollback(3 * ns_per_ms);
    CHECK(!timeline.amend(now - 3, {PlayerId{1}, moving(1)}));
    const uint64_t rollbacks = timeline.counters().rollbacks;
    CHECK(timeline.amend(now - 7, {PlayerId{2}, {}}));
    step();
    CHECK(timeline.counters().rollbacks == rollbacks);
    CHECK(timeline.amend(now - 1, {PlayerId{1}, moving(1)}));
}

TEST_CASE("a player who returns has the same avatar, with its child, name, columns and timers") {
    Scene scene;
    const EntityId hat = scene.add(box({}));
    const EntityId cart = scene.add(box(point(50, 0.5, 0)));
    Stage stage(scene, paged_settings());
    const Column<int16_t> mood{stage->world().schema().find("mood")->place};
    const EntityId avatar = stage.join(PlayerId{1}, point(900, 0.9, -70));
    const EntityId rider = stage.join(PlayerId{2}, point(0, 0.9, 0));
    stage.edit(hat, edit::Attach{{avatar, vec(0, 2, 0)}});
    stage.edit(rider, edit::Attach{{hat, vec(0, 2, 0)}});
    stage.edit(avatar, edit::Attach{{cart, vec(0, 2, 0)}});
    stage.edit(avatar, edit::SetValue(mood, int16_t{-7}));
    stage.edit(avatar, edit::Rename{*Name::from("ada")});
    stage.run(2);
    const WideVec3 place = stage[avatar].position();
    stage->timers().start(0, {hat, stage->tick() + 11, 5});
    stage.frame.leaves.push_back(PlayerId{1});
    stage.run(100);
    CHECK((!stage[avatar] && !stage[hat] && stage[rider] && stage[cart]));
    CHECK(stage->counters().timers == 0);

    // The rider has dropped into the avatar's place.
    stage.edit(rider, edit::Teleport{point(45, 0.9, 0)});
    stage.frame.joins.push_back(PlayerId{1});
    stage.run(1);
    REQUIRE(stage->avatar_of(PlayerId{1}) == avatar);
    CHECK(std::ranges::equal(stage->players().returned(), std::array{PlayerId{1}}));
    CHECK(stage.at(avatar, axis_x) == Approx(to_double(place.x)).margin(0.05));
    CHECK(stage[avatar].value(mood) == -7);
    CHECK(stage->world().relations().named("ada") == avatar);
    CHECK(stage->world().relations().root_of(hat) == avatar);
    CHECK(stage->counters().rewindable == 2);
    CHECK(stage->counters().absent_players == 0);
    Scratch<Timers::Timer> due;
    stage->timers().take_due(0, stage->tick() + 10, due);
    CHECK((due.size() == 1 && due[0].due == stage->tick() + 10));
}

TEST_CASE("with no store nobody is forgotten at the limit, and a full world keeps an avatar for later") {
    SimulationSettings settings = paged_settings();
    settings.world.max_entities = 1;
    Stage stage({}, settings);
    const auto visit = [&](uint64_t player, bool stays = false) {
        stage.frame.joins.push_back(PlayerId{player});
        stage.run(1);
        const EntityId avatar = stage->avatar_of(PlayerId{player});
        stage.frame.leaves.assign(stays ? 0 : 1, PlayerId{player});
        stage.run(1);
        return avatar;
    };
    const EntityId first = visit(9);
    const EntityId second = visit(8);
    const EntityId third = visit(7, true);
    CHECK(visit(8) == EntityId::none);
    stage.frame.leaves.push_back(PlayerId{7});
    CHECK(visit(8) == second);
    CHECK(visit(7) == third);
    CHECK(visit(9) == first);

    settings.max_absent_players = 0;
    Stage stricter({}, settings);
    REQUIRE(copy_state(*stage.operator->(), *stricter.operator->()));
    stricter.run(1);
    CHECK(stricter->counters().absent_players == 3);
}

TEST_CASE("more players than the queue has room for leave at once, and all come back") {
    SimulationSettings settings = paged_settings();
    settings.world.max_commands = 4;
    Stage stage({}, settings);
    std::vector<PlayerId> players;
    for (uint64_t player = 0; player < 11; ++player) {
        players.push_back(PlayerId{player});
        stage.join(players.back(), point(3.0 * static_cast<double>(player), 0.9, 0));
    }
    stage.frame.leaves = players;
    stage.run(1);
    CHECK(stage->world().entity_count() == 0);
    stage.frame.joins = players;
    stage.run(1);
    CHECK(std::ranges::equal(stage->players().returned(), players));
}

TEST_CASE("an avatar that cannot be decoded refuses its player, and is kept until they are deleted") {
    Stage stage({}, paged_settings());
    const EntityId avatar = stage.join(PlayerId{1}, point(0, 0.9, 0));
    stage.frame.leaves = {PlayerId{1}};
    stage.run(1);
    OfflinePlayer broken = *stage->offline_players().find(PlayerId{1});
    broken.avatar.resize(GENERATE_COPY(size_t{3}, broken.avatar.size() / 2, broken.avatar.size() - 1));
    stage.frame.player_outs = {PlayerId{1}};
    stage.run(1);
    stage.frame.player_ins = {broken};
    for (int attempt = 0; attempt < 2; ++attempt) {
        stage.frame.joins = {PlayerId{1}};
        stage.run(1);
        CHECK(stage->world().entity_count() == 0);
        CHECK(stage->offline_players().refusals().size() == 1);
        CHECK(stage->offline_players().find(PlayerId{1})->avatar == broken.avatar);
    }
    stage.frame.deleted_players = stage.frame.joins = {PlayerId{1}};
    stage.run(1);
    CHECK((stage->avatar_of(PlayerId{1}) > avatar && stage->counters().unreadable_avatars == 2));
}

TEST_CASE("what leaves with a tile, and what stays") {
    Scene scene;
    const auto add = [&](double x, uint32_t traits = 0, double side = 1) {
        return scene.add(box(point(1030 + x, 0.5, 60), vec(side, 1, side), traits));
    };
    const EntityId parent = add(0);
    const EntityId child = add(3);
    const std::array leaving = {parent, child, add(9, trait::rewindable)};
    const EntityId named = add(12);
    const EntityId timed = add(15);
    const EntityId pole = add(18);
    const EntityId flag = add(21);
    const std::array staying = {add(6, trait::fixed),
                                named,
                                timed,
                                pole,
                                flag,
                                add(24, trait::kinematic),
                                add(27, trait::always_visible),
                                add(50, trait::fixed, 20),
                                add(70, trait::reports),
                                add(200)};
    scene.attachments = {{child, {parent, vec(0, 2, 0)}}, {flag, {pole, vec(0, 2, -90)}}};
    scene.names.emplace_back(named, *Name::from("well"));
    scene.anchors.push_back({"here", point(1100, 0, 60)});
    Stage stage(scene, paged_settings());
    stage->timers().start(0, {timed, 9999});
    stage.frame.page_outs = {far_tile};
    stage.run(60);
    CHECK(stage->counters().pages == 0);
    stage.frame.anchors.push_back({"here", std::nullopt});
    stage.run(1);

    const uint64_t hash = stage->world().hash();
    stage.frame.page_outs = {far_tile, far_tile, {INT32_MIN, INT32_MAX}};
    stage.run(1);
    REQUIRE(stage->pages().moves().out.size() == 1);
    const Page page = stage->pages().moves().out.front();
    CHECK(std::ranges::none_of(leaving, [&](EntityId id) { return !!stage[id]; }));
    CHECK(std::ranges::all_of(staying, [&](EntityId id) { return !!stage[id]; }));
    CHECK(stage->counters().paged_entities == leaving.size());
    CHECK(stage->world().hash() + stage->pages().hash() == hash);

    stage.frame.page_ins = {{far_tile, page.tick - 1, page.bundle}};
    stage.run(1);
    CHECK(!stage[parent]);
    stage.frame.page_ins = {page, page};
    stage.run(1);
    CHECK(stage->world().hash() == hash);
    CHECK(stage->counters().rewindable == 1);
    CHECK(stage->world().relations().root_of(child) == parent);
}

TEST_CASE("an avatar that lands in a tile which is paged out waits there for it") {
    Scene scene;
    scene.add(box(point(1100, 5, 60), vec(4, 1, 4), trait::fixed));
    Stage stage(scene, paged_settings());
    stage.run(1);
    Page page{};
    stage->paging().page_out_scene(1, [&](const Page& left) { page = left; });
    const EntityId avatar = stage.join(PlayerId{1}, point(1100, 6.5, 60));
    stage.run(60);
    CHECK(stage.at(avatar, axis_y) == Approx(6.5));
    CHECK(std::ranges::count(stage->tiers()->awaited(), far_tile) != 0);
    stage.frame.page_ins = {page};
    stage.run(60);
    CHECK(stage.at(avatar, axis_y) == Approx(6.4).margin(0.01));
}
