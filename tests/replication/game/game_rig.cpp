#include "replication/game/game_rig.hpp"

#include "store/recovery/recovery.hpp"
#include "tick/live_driver.hpp"

#include <catch2/catch.hpp>

namespace lpl::test {

GameRig::GameRig(Script& script, Scene scene, const ReplicationSettings& replication, std::string folder)
    : scene_(std::move(scene)) {
    // By tick, so that a tick which is run again does the same.
    script.tick = [this](lpl_actor me) {
        if (const auto due = actions_.find(host->tick(me)); due != actions_.end()) {
            due->second(me);
        }
    };
    Plugins::Loaded loaded = set_up({&script});
    REQUIRE(refusal(loaded) == "");
    plugins_ = std::move(*loaded);
    settings_.replication = replication;
    storage_.folder = std::move(folder);
    storage_.threads = false;
    start();
}

GameRig::~GameRig() {
    network.set_tap(nullptr);
    CHECK(plugins_->all()[0]->mistakes == 0);
}

std::shared_ptr<Simulation> GameRig::make(Scene scene) {
    struct Installed {
        std::unique_ptr<Simulation> simulation;
        std::unique_ptr<Game> game;
    };
    SimulationSettings settings = with_plugins(small_world(), *plugins_);
    settings.max_absent_players = 100;
    const auto made = std::make_shared<Installed>();
    made->simulation = Simulation::create(settings, std::move(scene), workers_).value();
    made->game = Game::install(*plugins_, *made->simulation, false).value();
    return {made, made->simulation.get()};
}

void GameRig::open_store() {
    const uint32_t max_entities = small_world().world.max_entities;
    const StoreLog quiet;
    folder_ = WorldFolder::claim(storage_.folder).value();
    if (!folder_->has_world().value()) {
        const Result<> created = create_store(folder_->file(), [&](Store& empty) {
            return found(empty, *make(scene_), rules_, max_entities, 0);
        });
        REQUIRE(created);
    }
    store_ = WorldStore::open(*folder_, false, quiet).value();
    const auto maker = [this](const Rules&) -> Result<std::shared_ptr<Simulation>> { return make({}); };
    simulation_ = recover(*store_, {rules_, max_entities, maker, false, 0, quiet}).value();
    recorder_ = Recorder::start(*store_, *simulation_, rules_, storage_, clock, quiet).value();
}

void GameRig::start() {
    if (storage_.folder.empty()) {
        simulation_ = make(scene_);
    } else {
        open_store();
    }
    server_ = Server::create(settings_, clock, *server_endpoint, *simulation_).value();
    if (recorder_) {
        static_cast<LiveDriver&>(server_->driver()).set_storage(recorder_->hooks());
    }
}

void GameRig::restart() {
    server_->settle();
    server_->shut_down();
    REQUIRE(recorder_->finish());
    clients.clear();
    server_.reset();
    recorder_.reset();
    simulation_.reset();
    store_.reset();
    folder_.reset();
    start();
    run(2);
}

void GameRig::run(uint32_t ticks) {
    for (uint32_t tick = 0; tick < ticks; ++tick) {
        server_->tick();
        advance();
    }
}

void GameRig::act(Action action) {
    const Tick due = simulation_->tick() + 1;
    actions_[due] = std::move(action);
    run(1);
    REQUIRE(simulation_->tick() == due);
}

void GameRig::lose_packets() {
    is_lossy_ = true;
    network.set_conditions(
        {.delay_ns = 40 * ns_per_ms, .jitter_ns = 60 * ns_per_ms, .loss = 0.2, .duplication = 0.02});
}

testing::VirtualClient& GameRig::enter(uint64_t player, double x, double z) {
    testing::VirtualClient& client = join(player);
    place(client, player, x, z);
    return client;
}

void GameRig::place(const testing::VirtualClient& client, uint64_t player, double x, double z) {
    for (uint32_t tick = 0; tick < 5 * testing::tick_rate && (!client.connected() || avatar_of(player) == 0);
         ++tick) {
        run(1);
    }
    REQUIRE(client.connected());
    act([avatar = avatar_of(player), x, z](lpl_actor me) {
        CHECK(host->teleport(me, avatar, to_abi(point(x, 0.9, z))) == LPL_OK);
    });
}

uint64_t GameRig::avatar_of(uint64_t player) const {
    return static_cast<uint64_t>(simulation_->avatar_of(PlayerId{player}));
}

uint64_t GameRig::named(const char* name) {
    const auto id = std::make_shared<uint64_t>(0);
    act([id, name](lpl_actor me) { *id = host->named(me, name); });
    REQUIRE(*id != 0);
    return *id;
}

int64_t GameRig::cost_of(const testing::VirtualClient& client, Action action) {
    const auto in_a_second = [&](Action first) {
        const uint64_t before = client.stats().received_bytes;
        act(std::move(first));
        run(testing::tick_rate - 1);
        return static_cast<int64_t>(client.stats().received_bytes - before);
    };
    settle();
    const int64_t idle = in_a_second([](lpl_actor) {});
    return in_a_second(std::move(action)) - idle;
}

} // namespace lpl::test
