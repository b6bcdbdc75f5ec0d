#include "lpl/fields.h"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

struct Game {
    Game() {
        Schema& schema = world.schema;
        const ColumnGroup group = schema.add_group().value();
        team = schema.add<uint8_t>("team", group).value();
        heat = schema.add<int32_t>("heat", group).value();
        mood = schema.add<int16_t>("mood", group).value();
        gold = schema.add<uint64_t>("gold", schema.add_group().value()).value();
        plan = schema.add<uint32_t>("plan", group).value();
        LPL_CHECK(schema.share("team", {Visibility::everyone}));
        LPL_CHECK(schema.share("heat", {Visibility::everyone, ValueType::fixed_point, 12}));
        LPL_CHECK(schema.share("mood", {Visibility::everyone, ValueType::signed_integer}));
        LPL_CHECK(schema.share("gold", {Visibility::owner}));
    }

    SimulationSettings world = scene("empty", 0);
    Column<uint8_t> team;
    Column<int32_t> heat;
    Column<int16_t> mood;
    Column<uint64_t> gold;
    Column<uint32_t> plan;
};

int64_t read(const VirtualClient& client, EntityId id, const char* name) {
    uint32_t handle = 0;
    int64_t value = 0;
    REQUIRE(lpl_client_find_field(client.handle, name, &handle) == LPL_OK);
    REQUIRE(lpl_client_read_field(client.handle, static_cast<uint64_t>(id), handle, &value) == LPL_OK);
    return value;
}

} // namespace

TEST_CASE_METHOD(Game, "a client learns the shared fields, and reads each as it was quantised") {
    ServerRig rig(world);
    const VirtualClient& client = rig.admit(1);
    const EntityId avatar = rig.avatar_of(1);
    CHECK(read(client, avatar, "team") == 0);
    rig.command(avatar, edit::SetValue(team, uint8_t{255}));
    rig.command(avatar, edit::SetValue(mood, int16_t{INT16_MIN}));
    rig.command(avatar, edit::SetValue(gold, UINT64_MAX));
    const auto [given, expected] = GENERATE(table<int32_t, int64_t>(
        {{2047, 0}, {2048, 4096}, {-6145, -8192}, {INT32_MAX, INT32_MAX - 4095}, {INT32_MIN, INT32_MIN}}));
    rig.command(avatar, edit::SetValue(heat, given));
    rig.run(4);
    CHECK(read(client, avatar, "team") == 255);
    CHECK(read(client, avatar, "mood") == INT16_MIN);
    CHECK(read(client, avatar, "gold") == -1);
    CHECK(read(client, avatar, "heat") == expected);
    CHECK(read(client, avatar, "health") == 100);
    float rotation[4];
    lpl_unpack_rotation(read(client, avatar, "rotation"), rotation);
    CHECK(rotation[3] == 1);

    uint32_t handle = 0;
    int64_t value = 0;
    lpl_field field = lpl_field_default();
    CHECK(lpl_client_find_field(client.handle, "plan", &handle) == LPL_ERROR_NOT_FOUND);
    REQUIRE(lpl_client_find_field(client.handle, "heat", &handle) == LPL_OK);
    REQUIRE(lpl_client_field(client.handle, handle, &field));
    CHECK((field.type == LPL_FIELD_TYPE_FIXED && field.name == std::string("heat")));
    CHECK(lpl_client_read_field(client.handle, 12345, handle, &value) == LPL_ERROR_NOT_FOUND);
    CHECK(lpl_client_read_field(client.handle, client.avatar().id, 99, &value) == LPL_ERROR_NOT_FOUND);
}

TEST_CASE_METHOD(Game, "what a client may not know, or could not tell, costs it nothing") {
    ServerRig rig(world);
    const VirtualClient& owner = rig.admit(1);
    const VirtualClient& other = rig.admit(2);
    const EntityId avatar = rig.avatar_of(1);
    rig.command(avatar, edit::SetValue(gold, uint64_t{1}));
    rig.command(avatar, edit::SetValue(plan, 1U));
    rig.run(tick_rate);
    // Written in place, as a game's system would.
    rig.game = [&] {
        World& live = rig.simulation->world();
        const EntityRow row = live.at(live.registry().slot_of(avatar));
        row[gold] += 7;
        row[plan] += 1;
        row[heat] = (row[heat] + 100) % 2000;
    };
    const uint64_t before = other.stats().entity_updates;
    rig.run(tick_rate);
    rig.run_to_snapshot(owner);
    CHECK(other.stats().entity_updates == before);
    CHECK(read(other, avatar, "gold") == 0);
    CHECK(static_cast<uint64_t>(read(owner, avatar, "gold")) == rig[avatar][gold]);

    const VirtualClient& latecomer = rig.admit(3);
    CHECK(read(latecomer, avatar, "gold") == 0);
}

TEST_CASE_METHOD(Game, "an owner's field follows what is attached to an avatar") {
    Scene bodies;
    const EntityId purse = bodies.add(box(point(0, 0.5, 12)));
    ServerRig rig(bodies, world);
    const VirtualClient& first = rig.admit(1);
    const VirtualClient& second = rig.admit(2);
    rig.command(purse, edit::SetValue(gold, uint64_t{50}));
    rig.command(rig.avatar_of(2), edit::SetValue(gold, uint64_t{9}));
    const auto after = [&](EntityId target, const Edit& change) {
        rig.command(target, change);
        rig.run(12);
        return std::pair(read(first, target, "gold"), read(second, target, "gold"));
    };
    CHECK(after(purse, edit::Attach{{rig.avatar_of(1), vec(0, 2, 0)}}) == std::pair<int64_t, int64_t>(50, 0));
    CHECK(after(purse, edit::Attach{{rig.avatar_of(2), vec(0, 2, 0)}}) == std::pair<int64_t, int64_t>(0, 50));
    CHECK(after(purse, edit::Detach{}) == std::pair<int64_t, int64_t>(0, 0));
    CHECK(after(rig.avatar_of(2), edit::Attach{{rig.avatar_of(1), vec(0, 2, 0)}}) ==
          std::pair<int64_t, int64_t>(0, 9));
}

TEST_CASE_METHOD(Game, "a column that cannot be shared is refused by name") {
    using Catch::Contains;
    CHECK_THAT(world.schema.share("nothing", {}).error().message, Contains("'nothing': there is none"));
    CHECK_THAT(world.schema.share("health", {Visibility::owner}).error().message, Contains("shared already"));
    CHECK_THAT(world.schema.share("plan", {Visibility::owner, ValueType::rotation}).error().message,
               Contains("'plan'"));
    for (int index = 0; index < 2037; ++index) {
        const std::string name = fmt::format("extra{}", index);
        REQUIRE(world.schema.add<uint8_t>(name, team.group));
        REQUIRE(world.schema.share(name, {Visibility::everyone}));
    }
    VirtualNetwork network;
    WorkerPool pool(1);
    const auto simulation = Simulation::create(world, pool).value();
    const auto server = Server::create({}, network.clock, *network.server_endpoint, *simulation);
    REQUIRE(!server);
    CHECK_THAT(server.error().message, Contains("at most 2040"));
}
